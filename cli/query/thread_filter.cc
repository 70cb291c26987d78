#include "cli/query/thread_filter.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/numbers.h"
#include "cli/query/service.h"
#include "fold/cgroups.h"

namespace perfd {
namespace {

constexpr std::string_view kProcessFlag = "--process";
constexpr std::string_view kThreadFlag = "--thread";

}  // namespace

ThreadFilter::ThreadFilter(const Filters& filters)
    : narrowest_{filters.pids, filters.processes, filters.cgroups} {
  for (const int32_t pid : filters.pids) {
    Add("--pid", {std::to_string(pid), [pid](const Tables& tables, const Thread& thread) {
                    return tables[thread.process].pid == pid;
                  }});
  }
  AddNames(kThreadFlag, filters.threads,
           [](const Tables&, const Thread& thread) { return thread.name; });
  AddNames(kProcessFlag, filters.processes,
           [](const Tables& tables, const Thread& thread) { return tables[thread.process].name; });
  AddNames("--host", filters.hosts,
           [](const Tables& tables, const Thread& thread) { return tables[thread.process].host; });
  for (const std::string& wanted : filters.cgroups) {
    Add("--cgroup",
        {wanted, [wanted](const Tables& tables, const Thread& thread) {
           const Process& process = tables[thread.process];
           return InCgroup(
               {tables[process.cgroup], tables[process.unit], tables[process.container]}, wanted);
         }});
  }
  AddLabels(filters.labels);
}

void ThreadFilter::Add(std::string_view flag, Value value) {
  if (flags_.empty() || flags_.back().name != flag) flags_.push_back({flag});
  flags_.back().values.push_back(std::move(value));
}

void ThreadFilter::AddNames(std::string_view flag, const std::vector<std::string>& names,
                            StringId (*name_of)(const Tables&, const Thread&)) {
  for (const std::string& name : names) {
    const std::optional<int32_t> tid = flag == kThreadFlag ? NumberIn<int32_t>(name) : std::nullopt;
    if (tid) narrowest_.tids.push_back(*tid);
    Value value{name, [=](const Tables& tables, const Thread& thread) {
                  return (tid && std::cmp_equal(*tid, tables.NumberOf(thread))) ||
                         tables[name_of(tables, thread)] == name;
                }};
    if (absl::StatusOr<Pattern> pattern = Pattern::Compile(name); pattern.ok() && !tid) {
      value.as_pattern = [name_of, pattern = *std::move(pattern)](const Tables& tables,
                                                                  const Thread& thread) {
        return pattern.Matches(tables[name_of(tables, thread)]);
      };
    }
    Add(flag, std::move(value));
  }
}

void ThreadFilter::AddLabels(const std::vector<std::pair<std::string, std::string>>& labels) {
  std::map<std::string, Flag> by_key;
  for (const auto& label : labels) {
    const auto has_it = [label](const Tables& tables, const Thread& thread) {
      if (label.first == kServiceLabel && ServiceOf(tables, tables[thread.process]) == label.second)
        return true;
      return std::ranges::any_of(tables.LabelsOf(thread), [&](const Label& own) {
        return tables[own.first] == label.first && tables[own.second] == label.second;
      });
    };
    Flag& flag = by_key.try_emplace(label.first, Flag{"--label"}).first->second;
    flag.values.push_back({label.first + "=" + label.second, has_it});
  }
  for (auto& [key, flag] : by_key) flags_.push_back(std::move(flag));
}

// Every value is tried, so that each learns whether it matches anything.
bool ThreadFilter::Judge(const Tables& tables, const Thread& thread) {
  bool taken = true;
  for (Flag& flag : flags_) {
    bool any = false;
    for (Value& value : flag.values) {
      if (value.test(tables, thread)) any = value.matched = true;
    }
    taken = taken && any;
  }
  return taken;
}

bool ThreadFilter::is_guessing() const {
  return std::ranges::any_of(flags_, [](const Flag& flag) {
    return std::ranges::any_of(
        flag.values, [](const Value& value) { return value.as_pattern && !value.matched; });
  });
}

bool ThreadFilter::Loosen() {
  bool changed = false;
  for (Flag& flag : flags_) {
    for (Value& value : flag.values) {
      if (value.matched || !value.as_pattern) continue;
      value.test = std::exchange(value.as_pattern, nullptr);
      if (flag.name == kProcessFlag) narrowest_.names.clear();
      changed = true;
    }
  }
  return changed;
}

void ThreadFilter::Narrow(ReadRequest& request) const {
  request.pids = narrowest_.pids;
  request.names = narrowest_.names;
  request.cgroups = narrowest_.cgroups;
  request.tids = narrowest_.tids;
}

void ThreadFilter::WarnOfUnmatched(Warnings& warnings) const {
  for (const Flag& flag : flags_) {
    for (const Value& value : flag.values) {
      if (!value.matched) warnings.push_back(MatchesNothing(flag.name, value.text));
    }
  }
}

}  // namespace perfd
