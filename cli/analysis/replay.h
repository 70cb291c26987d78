// Runs a recorded job again on paper, with some of its time shortened. docs/whatif.md has the
// model.
#pragma once

#include <functional>
#include <vector>

#include "cli/analysis/path.h"

namespace perfd {

// One step of a thread.
struct ReplayStep {
  enum class Kind : uint8_t {
    kWork,    // needs a CPU for `ns`
    kDelay,   // takes `ns`, whatever else happens
    kSignal,  // counts `event` up
    kAwait,   // until `event` has been counted up `ns` times
  };
  Kind kind{};
  uint32_t event = 0;
  const Sample* sample = nullptr;  // of work or a delay, if there is one
  int64_t ns = 0;
};

// A job as steps, which depend on one another only through events.
struct Script {
  std::vector<std::vector<ReplayStep>> threads;
  uint32_t events = 0;
  size_t last_thread = 0;  // whose end is the job's
  int cpus = 1;
};
Script ScriptOf(const Schedule& schedule, const TimedJob& job);

// What is left of a sample's time, from 0 to 1.
using Shortening = std::function<double(const Sample&)>;

// The elapsed time, beside `outsiders` threads that always want a CPU. Negative if it never ends.
double ReplayNs(const Script& script, const Shortening& left_of, double outsiders);

}  // namespace perfd
