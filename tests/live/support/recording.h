// Records real programs with this build's perfd, and asks questions of the result.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cli/query/profile.h"
#include "tests/support/subprocess.h"

namespace perfd::test {

// One sample, with its rows looked up.
struct SampleView {
  const Tables& tables;
  const Sample& sample;
  const Site& site;
  const Thread& thread;
  const Process& process;

  // Outermost first; an empty name for a frame that has none.
  std::vector<std::string> Functions() const { return FunctionsOf(site.stack); }
  std::vector<std::string> FunctionsOf(StackId stack) const;
  // The innermost frame whose function's name contains `part`, or null.
  const Frame* Find(std::string_view part) const { return FindIn(site.stack, part); }
  const Frame* FindIn(StackId stack, std::string_view part) const;
  bool In(std::string_view part) const { return Find(part) != nullptr; }
  const std::string& detail() const { return tables[site.detail]; }
};

using SampleTest = std::function<bool(const SampleView&)>;

struct Recording {
  Profile profile;
  Outcome outcome;  // of `perfd-ctl record`, so with the command's output

  std::vector<SampleView> Samples(const SampleTest& wanted = nullptr) const;
  int64_t WeightNs(const SampleTest& wanted = nullptr) const;
  // Of the samples that have a stack, the fraction that reach the root.
  double WholeFraction(const SampleTest& wanted = nullptr) const;
  // Summed over the threads whose tid is this, or over all for 0.
  Ledger LedgerOf(int32_t tid = 0) const;
  // The workload's "NAME NUMBER" lines; those of one name are summed.
  std::map<std::string, int64_t> Clocks() const;
};

// These throw std::runtime_error, which fails the test, unless they get a recording.
Recording Load(const std::string& path, Outcome outcome = {});
// Runs `perfd-ctl record ARGUMENTS...` with a private daemon, at a fixed rate unless the arguments
// give --max-overhead.
Recording Record(const std::vector<std::string>& arguments);
// The history of a daemon that watches only a workload and its parent.
Recording RecordContinuously(const std::string& mode, int64_t number,
                             std::vector<std::string> flags = {},
                             const std::string& workload = "timing");

}  // namespace perfd::test
