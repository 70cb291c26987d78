// The filters that every command shares. docs/reports.md says what each means.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/flags.h"
#include "cli/filter/pattern.h"
#include "cli/filter/time_window.h"
#include "proto/model.h"

namespace perfd {

enum class TaskChoice : uint8_t {
  kThreads,
  kInPlaceOfThreads,  // of those that carry them
  kTasksAlone,
};

// A sample must pass every filter, and passes a list if any entry takes it. An empty list takes
// all.
struct Filters {
  std::vector<int32_t> pids;
  // Names, as ChooseNames reads them. A thread may also be given by its id.
  std::vector<std::string> threads;
  std::vector<std::string> processes;
  std::vector<std::string> hosts;
  std::vector<std::string> cgroups;  // a path and all beneath it, a unit, or a container id's start
  std::vector<std::pair<std::string, std::string>> labels;  // for each key, one of its values
  std::vector<State> states;
  std::vector<Reason> reasons;
  std::vector<Pattern> focus;
  std::vector<Pattern> ignore;
  std::vector<Pattern> hide;
  std::optional<TimeSpec> since;
  std::optional<TimeSpec> until;
  std::vector<std::string> spans;
  bool slow = false;
  bool no_idle = false;
  bool no_kernel = false;
  bool native = false;  // keeps interpreters' own frames
  // The measure: at most one.
  bool wallclock = false;
  bool on_cpu = false;
  bool off_cpu = false;
  TaskChoice tasks{};
};

void DeclareFilters(Flags& flags, Filters& filters);
// The warning for a filter's value that selects nothing.
std::string MatchesNothing(std::string_view flag, std::string_view value);
// The parser of --since and --until.
Flags::Parser TimeInto(std::optional<TimeSpec>& time);

}  // namespace perfd
