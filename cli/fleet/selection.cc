#include "cli/fleet/selection.h"

#include <map>

#include <fmt/format.h>

#include "base/text.h"
#include "cli/fleet/columns.h"
#include "cli/fleet/sql.h"
#include "cli/fleet/table_definitions.h"

namespace perfd {
namespace {

using Conditions = std::vector<std::string>;

// As ChooseNames does: the name itself if `names` has it, and otherwise a pattern.
absl::StatusOr<std::string> NameCondition(ClickHouse& server, std::string_view column,
                                          const std::vector<std::string>& wanted,
                                          const std::string& names) {
  Conditions any;
  for (const std::string& name : wanted) {
    const std::string equal = fmt::format("{} = {}", column, SqlText(name));
    bool exact = !Pattern::Compile(name).ok();
    const auto found = [&](RowReader& row) {
      std::string same;
      row.Get(same);
      exact = true;
    };
    PERFD_TRY(server.Select(fmt::format("SELECT {} FROM {} AND {} LIMIT 1", column, names, equal),
                            found));
    any.push_back(exact ? equal : SqlMatch(column, name));
  }
  return wanted.empty() ? "1" : SqlAny(any);
}

std::string CgroupCondition(std::string_view wanted) {
  constexpr std::string_view kMount = "/sys/fs/cgroup";
  const std::string name = SqlText(wanted);
  if (wanted.starts_with(kMount)) wanted.remove_prefix(kMount.size());
  std::string path = "/";
  for (const std::string_view part : Split(wanted, '/')) path += std::string(part) + "/";
  return fmt::format(
      "unit = {0} OR position(container, {0}) = 1 OR position(concat(cgroup, '/'), {1}) = 1", name,
      SqlText(path));
}

// As Pattern::MatchFrames does.
std::string StacksWith(const ClickHouse& server, const std::vector<Pattern>& patterns,
                       const TimeWindow& window) {
  Conditions any;
  for (const Pattern& pattern : patterns) {
    any.push_back(SqlMatch("function", pattern.text()));
    any.push_back(
        fmt::format("has([function, splitByChar('/', module)[-1], splitByChar('/', file)[-1], "
                    "concat(splitByChar('/', file)[-1], ':', toString(line))], {})",
                    SqlText(pattern.text())));
  }
  return fmt::format(
      "(SELECT id FROM {} ARRAY JOIN frames AS frame WHERE toUInt16(day) >= {} AND frame GLOBAL IN "
      "(SELECT id FROM {} WHERE {}))",
      server.Table(kStacksTable), window.begin_ns / kDay, server.Table(kFramesTable), SqlAny(any));
}

std::string StateCondition(const std::vector<State>& states) {
  Conditions any;
  for (const State state : states) any.push_back("state = " + SqlText(Name(state)));
  return states.empty() ? "1" : SqlAny(any);
}

// A later release's reason reads as "other", and so is selected by it.
std::string ReasonCondition(const std::vector<Reason>& reasons) {
  Conditions any;
  for (const Reason reason : reasons) {
    any.push_back("reason = " + SqlText(Name(reason)));
    if (reason != Enumeration(reason).unknown) continue;
    any.push_back(fmt::format("reason NOT IN ({})",
                              SqlTexts({std::begin(kReasonNames), std::end(kReasonNames)})));
  }
  return reasons.empty() ? "1" : SqlAny(any);
}

absl::StatusOr<TimeWindow> WholeIntervals(const Filters& filters) {
  const int64_t now_ns = UnixNs();
  PERFD_ASSIGN(TimeWindow window, ResolveWindow(filters.since, filters.until, {0, now_ns}));
  // A host's clock may be ahead of ours.
  window.end_ns = std::min(window.end_ns, now_ns + kDay);
  if (!filters.since) window.begin_ns = std::min(window.end_ns, now_ns) - kDefaultFleetWindowNs;
  const auto floor = [](int64_t ns) { return std::max<int64_t>(0, ns - ns % kFleetIntervalNs); };
  return TimeWindow{floor(window.begin_ns), floor(window.end_ns + kFleetIntervalNs - 1)};
}

absl::Status CheckSupported(const Filters& filters) {
  if (!filters.pids.empty() || !filters.threads.empty() || !filters.spans.empty() || filters.slow) {
    return absl::InvalidArgumentError(
        "the fleet keeps no pids, threads or spans; use --service or --process, or ask that "
        "host's history");
  }
  const auto is_offset = [](const std::optional<TimeSpec>& time) {
    return time && time->kind == TimeSpec::Kind::kFromStart;
  };
  if (is_offset(filters.since) || is_offset(filters.until)) {
    return absl::InvalidArgumentError(
        "the fleet has no start to count from; give an age or a time");
  }
  return absl::OkStatus();
}

}  // namespace

void DeclareServiceFilter(Flags& flags, Filters& filters) {
  const auto add = [&filters](const std::string& name) {
    filters.labels.emplace_back(kServiceLabel, name);
    return absl::OkStatus();
  };
  flags.Each("--service", "NAME", add,
             "Only this systemd service, workload of pods, or service label");
}

absl::Status ApplySelector(const std::string& selector, Filters& filters) {
  for (const std::string_view view : Split(selector, ',')) {
    const std::string term(view);
    const size_t equals = term.find('=');
    const size_t dots = term.find("..");
    if (term.starts_with("host=")) {
      filters.hosts.push_back(term.substr(equals + 1));
    } else if (equals != std::string::npos && equals != 0) {
      filters.labels.emplace_back(term.substr(0, equals), term.substr(equals + 1));
    } else if (dots != std::string::npos) {
      PERFD_ASSIGN(filters.since, ParseTimeSpec(term.substr(0, dots), UnixNs()));
      filters.until.reset();
      if (dots + 2 == term.size()) continue;
      PERFD_ASSIGN(filters.until, ParseTimeSpec(term.substr(dots + 2), UnixNs()));
    } else {
      return absl::InvalidArgumentError(fmt::format(
          "with --fleet, '{}' must be labels (version=41) or a period (2h..1h), not a file", term));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> HostCondition(ClickHouse& server, const Filters& filters) {
  PERFD_ASSIGN(const std::string hosts, NameCondition(server, "host", filters.hosts,
                                                      server.Table(kReportsTable) + " WHERE 1"));
  std::map<std::string, Conditions> by_key;
  for (const auto& [key, value] : filters.labels) {
    by_key[key].push_back(
        key == kServiceLabel
            ? "service = " + SqlText(value)
            : fmt::format("has(labels, {})", SqlText(fmt::format("{}={}", key, value))));
  }
  Conditions all = {hosts};
  for (const auto& [key, any] : by_key) all.push_back(SqlAny(any));
  return SqlAll(all);
}

absl::StatusOr<FleetSelection> SelectInFleet(ClickHouse& server, const Filters& filters) {
  PERFD_TRY(CheckSupported(filters));
  PERFD_ASSIGN(const TimeWindow window, WholeIntervals(filters));
  const std::string period = fmt::format("time >= toDateTime({}) AND time < toDateTime({})",
                                         window.begin_ns / kSecond, window.end_ns / kSecond);
  Conditions all = {period, StateCondition(filters.states), ReasonCondition(filters.reasons)};
  PERFD_ASSIGN(all.emplace_back(), HostCondition(server, filters));
  PERFD_ASSIGN(all.emplace_back(), NameCondition(server, "process", filters.processes,
                                                 server.Table(kSamplesTable) + " WHERE " + period));
  Conditions cgroups;
  for (const std::string& cgroup : filters.cgroups) cgroups.push_back(CgroupCondition(cgroup));
  if (!cgroups.empty()) all.push_back(SqlAny(cgroups));
  if (filters.on_cpu) all.push_back(StateCondition({State::kRunning}));
  if (filters.off_cpu) all.push_back(StateCondition({State::kRunnable, State::kBlocked}));
  if (filters.no_idle) all.emplace_back("idle = 0");
  if (!filters.focus.empty())
    all.push_back("stack GLOBAL IN " + StacksWith(server, filters.focus, window));
  if (!filters.ignore.empty()) {
    all.push_back("stack GLOBAL NOT IN " + StacksWith(server, filters.ignore, window));
  }
  std::erase(all, "1");
  return FleetSelection{window, SqlAll(all)};
}

std::string FleetSelection::Stacks(const ClickHouse& server) const {
  return fmt::format("id GLOBAL IN (SELECT DISTINCT stack FROM {} WHERE {})",
                     server.Table(kSamplesTable), samples);
}

Filters StackEditsOf(const Filters& filters) {
  return {.hide = filters.hide,
          .no_kernel = filters.no_kernel,
          .native = filters.native,
          .wallclock = filters.wallclock,
          .on_cpu = filters.on_cpu,
          .off_cpu = filters.off_cpu,
          .tasks = filters.tasks};
}

}  // namespace perfd
