#include <algorithm>
#include <span>

#include <fmt/ranges.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/filter/filters.h"

namespace perfd {
namespace {

Flags::Parser PidsInto(std::vector<int32_t>& pids) {
  return [&pids](const std::string& list) {
    for (const std::string_view text : Split(list, ',')) {
      if (pids.emplace_back(NumberIn<int32_t>(text).value_or(-1)) < 0) {
        return absl::InvalidArgumentError(fmt::format("'{}' is not a process id", text));
      }
    }
    return absl::OkStatus();
  };
}

template <class Enum>
Flags::Parser WordsInto(std::vector<Enum>& values, std::span<const std::string_view> names) {
  return [&values, names](const std::string& list) {
    for (const std::string_view word : Split(list, ',')) {
      const auto found = std::ranges::find(names, word);
      if (found == names.end()) {
        return absl::InvalidArgumentError(
            fmt::format("'{}' is not one of {}", word,
                        fmt::join(names.subspan(names.front().empty() ? 1 : 0), ", ")));
      }
      values.push_back(static_cast<Enum>(found - names.begin()));
    }
    return absl::OkStatus();
  };
}

Flags::Parser LabelsInto(std::vector<std::pair<std::string, std::string>>& labels) {
  return [&labels](const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return absl::InvalidArgumentError(fmt::format("'{}' is not KEY=VALUE", text));
    }
    labels.emplace_back(text.substr(0, equals), text.substr(equals + 1));
    return absl::OkStatus();
  };
}

Flags::Parser PatternsInto(std::vector<Pattern>& patterns) {
  return [&patterns](const std::string& text) -> absl::Status {
    PERFD_ASSIGN(Pattern pattern, Pattern::Compile(text));
    patterns.push_back(std::move(pattern));
    return absl::OkStatus();
  };
}

}  // namespace

std::string MatchesNothing(std::string_view flag, std::string_view value) {
  return fmt::format("{} {} matches nothing", flag, value);
}

Flags::Parser TimeInto(std::optional<TimeSpec>& time) {
  return [&time](const std::string& text) -> absl::Status {
    PERFD_ASSIGN(time, ParseTimeSpec(text, UnixNs()));
    return absl::OkStatus();
  };
}

void DeclareFilters(Flags& flags, Filters& filters) {
  flags.Switch("--wallclock", &filters.wallclock, "Count all time (the default)");
  flags.Switch("--on-cpu", &filters.on_cpu, "Count only running time");
  flags.Switch("--off-cpu", &filters.off_cpu, "Count only runnable and blocked time");
  flags.Switch(
      "--tasks",
      [&filters](bool on) {
        filters.tasks = on ? TaskChoice::kInPlaceOfThreads : TaskChoice::kThreads;
      },
      "Take goroutines and asyncio tasks in place of the threads that carry them");
  flags.Each("--pid", "PID[,PID]", PidsInto(filters.pids), "Only these processes");
  flags.Texts("--thread", "NAME", &filters.threads, "Only threads of this id, name or pattern");
  flags.Texts("--process", "NAME", &filters.processes, "Only processes of this name or pattern");
  flags.Texts("--cgroup", "PATH", &filters.cgroups, "Only this cgroup, systemd unit or container");
  flags.Texts("--host", "NAME", &filters.hosts, "Only hosts of this name or pattern");
  flags.Each("--label", "K=V", LabelsInto(filters.labels),
             "Only processes or tasks with this label");
  flags.Each("--state", "STATE", WordsInto(filters.states, kStateNames),
             "Only running, runnable, blocked or lost time");
  flags.Each(
      "--reason", "REASON", WordsInto(filters.reasons, kReasonNames),
      fmt::format("Only waits for: {}", fmt::join(std::span(kReasonNames).subspan(1), ", ")));
  flags.Each("--focus", "REGEX", PatternsInto(filters.focus), "Only stacks with such a function");
  flags.Each("--ignore", "REGEX", PatternsInto(filters.ignore), "No stacks with such a function");
  flags.Each("--hide", "REGEX", PatternsInto(filters.hide), "Take such functions out of stacks");
  flags.One("--since", "TIME", TimeInto(filters.since),
            "From an age (10m), a clock time (03:10), a date, or an offset (+2s)");
  flags.One("--until", "TIME", TimeInto(filters.until), "Up to such a time");
  flags.Texts("--span", "NAME", &filters.spans, "Only time inside operations of this name");
  flags.Switch("--slow", &filters.slow, "Only time inside slow operations");
  flags.Switch("--no-idle", &filters.no_idle, "No threads that were idle throughout");
  flags.Switch("--no-kernel", &filters.no_kernel, "Take the kernel's frames out of stacks");
  flags.Switch("--native", &filters.native, "Keep an interpreter's own C frames");
}

}  // namespace perfd
