#include "cli/profile/filters.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/profile/clip.h"
#include "cli/profile/stack_edits.h"
#include "cli/profile/threads.h"

namespace perfd {
namespace {

using Marks = std::vector<bool>;
using Warnings = std::vector<std::string>;

template <class Value>
bool Allows(const std::vector<Value>& list, Value value) {
  return list.empty() || std::ranges::find(list, value) != list.end();
}

// What any of a flag's values marks, of `size` things. Warns of each value that marks nothing.
template <class Value, class Mark, class Spell>
Marks MarkAny(std::string_view flag, const std::vector<Value>& values, size_t size, Mark mark,
              Spell spell, Warnings& warnings) {
  Marks all(size);
  for (const Value& value : values) {
    const Marks marks = mark(value);
    if (std::find(marks.begin(), marks.end(), true) == marks.end()) {
      warnings.push_back(fmt::format("{} {} matches nothing", flag, std::invoke(spell, value)));
    }
    for (size_t i = 0; i < size; ++i) all[i] = all[i] || marks[i];
  }
  return all;
}

bool InCgroup(const Tables& tables, const Process& process, std::string_view wanted) {
  constexpr std::string_view kMount = "/sys/fs/cgroup";
  if (wanted.empty()) return true;
  if (wanted == tables[process.unit] || tables[process.container].starts_with(wanted)) return true;
  if (wanted.starts_with(kMount)) wanted.remove_prefix(kMount.size());
  const std::vector<std::string_view> prefix = Split(wanted, '/');
  const std::vector<std::string_view> path = Split(tables[process.cgroup], '/');
  return std::ranges::mismatch(prefix, path).in1 == prefix.end();
}

// Narrows the thread rows, one flag at a time.
class ThreadChooser {
 public:
  ThreadChooser(const Tables& tables, Warnings& warnings)
      : tables_(tables), warnings_(warnings), kept_(tables.threads.size(), true) {}

  const Marks& kept() const { return kept_; }

  void ByNames(std::string_view flag, const std::vector<std::string>& values,
               const std::function<StringId(const Thread&)>& name_of, bool or_tid = false) {
    if (values.empty()) return;
    std::vector<std::string_view> names;
    for (const Thread& thread : tables_.threads) names.emplace_back(tables_[name_of(thread)]);
    Narrow(flag, values, [&](const std::string& value) {
      if (or_tid && value.find_first_not_of("0123456789") == std::string::npos) {
        return Where([&](const Thread& thread) {
          return std::to_string(thread.tid) == value || tables_[thread.name] == value;
        });
      }
      return ChooseNames(names, value);
    });
  }

  void ByProcess(std::string_view flag, const std::vector<std::string>& values,
                 const std::function<bool(const Process&, const std::string&)>& accepts) {
    Narrow(flag, values, [&](const std::string& value) {
      return Where([&](const Thread& thread) { return accepts(tables_[thread.process], value); });
    });
  }

 private:
  Marks Where(const std::function<bool(const Thread&)>& accepts) const {
    Marks marks;
    for (const Thread& thread : tables_.threads) marks.push_back(accepts(thread));
    return marks;
  }

  void Narrow(std::string_view flag, const std::vector<std::string>& values,
              const std::function<Marks(const std::string&)>& mark) {
    if (values.empty()) return;
    const Marks marks = MarkAny(flag, values, kept_.size(), mark, std::identity(), warnings_);
    for (size_t i = 0; i < kept_.size(); ++i) kept_[i] = kept_[i] && marks[i];
  }

  const Tables& tables_;
  Warnings& warnings_;
  Marks kept_;
};

Marks ChooseThreads(const Filters& filters, const Tables& tables, Warnings& warnings) {
  ThreadChooser chooser(tables, warnings);
  std::vector<std::string> pids;
  pids.reserve(filters.pids.size());
  for (const int32_t pid : filters.pids) pids.push_back(std::to_string(pid));
  chooser.ByProcess("--pid", pids, [](const Process& process, const std::string& pid) {
    return std::to_string(process.pid) == pid;
  });
  chooser.ByNames("--thread", filters.threads, &Thread::name, /*or_tid=*/true);
  chooser.ByNames("--process", filters.processes,
                  [&](const Thread& thread) { return tables[thread.process].name; });
  chooser.ByNames("--host", filters.hosts,
                  [&](const Thread& thread) { return tables[thread.process].host; });
  chooser.ByProcess("--cgroup", filters.cgroups, [&](const Process& process, const auto& path) {
    return InCgroup(tables, process, path);
  });
  std::map<std::string, std::vector<std::string>> labels_by_key;
  for (const auto& [key, value] : filters.labels) {
    labels_by_key[key].push_back(fmt::format("{}={}", key, value));
  }
  for (const auto& [key, labels] : labels_by_key) {
    chooser.ByProcess("--label", labels, [&](const Process& process, const std::string& wanted) {
      return std::ranges::any_of(process.labels, [&](const auto& label) {
        return tables[label.first] + "=" + tables[label.second] == wanted;
      });
    });
  }
  return chooser.kept();
}

template <class Dropped>
void Unselect(Profile& profile, Dropped dropped) {
  std::ranges::copy_if(profile.samples, std::back_inserter(profile.unselected), dropped);
  std::erase_if(profile.samples, dropped);
}

void KeepThreads(Profile& profile, const Marks& kept) {
  const Tables& tables = profile.tables();
  const auto dropped = [&](const auto& row) { return !kept[Index(row.thread)]; };
  Unselect(profile, dropped);
  std::erase_if(profile.ledgers, dropped);
  std::erase_if(profile.spans, dropped);
  Marks processes(tables.processes.size());
  for (size_t row = 0; row < kept.size(); ++row) {
    if (kept[row]) processes[Index(tables.threads[row].process)] = true;
  }
  std::erase_if(profile.memory, [&](const auto& row) { return !processes[Index(row.process)]; });
}

Marks MarkFrames(std::string_view flag, const std::vector<Pattern>& patterns, const Tables& tables,
                 Warnings& warnings) {
  const auto mark = [&](const Pattern& pattern) { return pattern.MatchFrames(tables); };
  return MarkAny(flag, patterns, tables.frames.size(), mark, &Pattern::text, warnings);
}

void KeepSites(const Filters& filters, Profile& profile, Warnings& warnings) {
  const Tables& tables = profile.tables();
  const auto stacks_with = [&](std::string_view flag, const std::vector<Pattern>& patterns) {
    if (patterns.empty()) return Marks();
    return StacksContaining(tables, MarkFrames(flag, patterns, tables, warnings));
  };
  const Marks focused = stacks_with("--focus", filters.focus);
  const Marks ignored = stacks_with("--ignore", filters.ignore);
  Marks kept;
  for (const Site& site : tables.sites) {
    const bool waiting = site.state == State::kRunnable || site.state == State::kBlocked;
    kept.push_back((!filters.on_cpu || site.state == State::kRunning) &&
                   (!filters.off_cpu || waiting) && Allows(filters.states, site.state) &&
                   Allows(filters.reasons, site.reason) &&
                   (focused.empty() || focused[Index(site.stack)]) &&
                   (ignored.empty() || !ignored[Index(site.stack)]));
  }
  Unselect(profile, [&](const Sample& sample) { return !kept[Index(sample.site)]; });
}

void HideChosenFrames(const Filters& filters, Profile& profile, Warnings& warnings) {
  if (!filters.native) HideInterpreters(profile);
  if (filters.hide.empty() && !filters.no_kernel) return;
  const Tables& tables = profile.tables();
  Marks hidden = MarkFrames("--hide", filters.hide, tables, warnings);
  for (size_t id = 0; filters.no_kernel && id < hidden.size(); ++id) {
    if (tables.frames[id].kind == FrameKind::kKernel) hidden[id] = true;
  }
  HideFrames(profile, hidden);
}

absl::Status KeepWindow(const Filters& filters, Profile& profile, Warnings& warnings) {
  if (!filters.since && !filters.until) return absl::OkStatus();
  if (!profile.timed) {
    return absl::FailedPreconditionError(
        "this source has totals but no instants; --since and --until need a recording");
  }
  PERFD_ASSIGN(const TimeWindow window,
               ResolveWindow(filters.since, filters.until, {profile.begin_ns, profile.end_ns}));
  if (profile.end_ns != 0 &&
      (window.begin_ns >= profile.end_ns || window.end_ns <= profile.begin_ns)) {
    warnings.push_back(fmt::format("--since and --until match nothing: the data runs from {} to {}",
                                   FormatTime(profile.begin_ns), FormatTime(profile.end_ns)));
  }
  ClipToWindow(profile, window);
  return absl::OkStatus();
}

absl::Status KeepSpans(const Filters& filters, Profile& profile, Warnings& warnings) {
  if (filters.spans.empty() && !filters.slow) return absl::OkStatus();
  if (profile.spans.empty()) {
    return absl::FailedPreconditionError(
        "--span and --slow need operations, and there are none; record with --span-function, "
        "--repeat or marks in the program");
  }
  if (!filters.spans.empty()) {
    std::vector<std::string_view> names;
    for (const Span& span : profile.spans) names.emplace_back(profile.tables()[span.name]);
    const auto mark = [&](const std::string& name) { return ChooseNames(names, name); };
    const Marks chosen =
        MarkAny("--span", filters.spans, names.size(), mark, std::identity(), warnings);
    std::vector<Span> spans;
    for (size_t i = 0; i < chosen.size(); ++i) {
      if (chosen[i]) spans.push_back(profile.spans[i]);
    }
    profile.spans = std::move(spans);
  }
  if (filters.slow) KeepSlowSpans(profile.spans);
  ClipToSpans(profile);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Warnings> ApplyFilters(const Filters& filters, Profile& profile) {
  if (filters.wallclock + filters.on_cpu + filters.off_cpu > 1) {
    return absl::InvalidArgumentError("choose one of --wallclock, --on-cpu and --off-cpu");
  }
  Warnings warnings;
  PERFD_TRY(KeepWindow(filters, profile, warnings));
  profile.idle = FindIdleThreads(profile);
  PERFD_TRY(KeepSpans(filters, profile, warnings));
  Marks threads = ChooseThreads(filters, profile.tables(), warnings);
  for (size_t row = 0; filters.no_idle && row < threads.size(); ++row) {
    if (profile.idle[row]) threads[row] = false;
  }
  KeepThreads(profile, threads);
  KeepSites(filters, profile, warnings);
  HideChosenFrames(filters, profile, warnings);
  if (profile.samples.empty() && warnings.empty()) warnings.emplace_back("no samples are selected");
  return warnings;
}

}  // namespace perfd
