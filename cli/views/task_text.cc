#include "cli/views/task_text.h"

#include <cmath>
#include <set>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/text/columns.h"
#include "cli/text/matching.h"

namespace perfd {
namespace {

constexpr size_t kMostFilesSearched = 64;

bool CallsFunction(std::string_view line, const std::string& call) {
  const size_t at = line.find(call);
  if (at == line.npos || HasAny(line.substr(0, at), {"def ", "#"})) return false;
  return at == 0 || (!absl::ascii_isalnum(line[at - 1]) && line[at - 1] != '_');
}

}  // namespace

bool TaskWords::IsOfPython(const TaskActivity& activity) const {
  const Tables& tables = report_.tables();
  return std::ranges::any_of(tables.FramesOf(tables[activity.site].stack), [&](FrameId frame) {
    return tables[frame].kind == FrameKind::kPython;
  });
}

std::string_view TaskWords::Noun(const TaskActivity& activity) const {
  return IsOfPython(activity) ? "task" : "goroutine";
}

std::string TaskWords::Count(double tasks, const TaskActivity& activity) const {
  if (tasks >= 9.5 || std::abs(tasks - 1) < 0.1) return Plural(std::llround(tasks), Noun(activity));
  return fmt::format("{:.1f} {}s", tasks, Noun(activity));
}

std::string TaskWords::Function(ThreadId task) const {
  const Tables& tables = report_.tables();
  const std::string& function = tables[tables[tables[task].task].function];
  return function.empty() ? ThreadLabel(tables, task) : function;
}

// asyncio keeps no record of it. This is the one line of the user's files that starts a task with
// that function, whose call may be on the next line.
std::string TaskWords::FindInSource(ThreadId task) const {
  const Tables& tables = report_.tables();
  const std::string function = Function(task);
  const std::string call = function.substr(function.rfind('.') + 1) + "(";
  std::set<StringId> files;
  for (size_t id = 0; id < tables.frames.size() && files.size() < kMostFilesSearched; ++id) {
    if (tables.frames[id].kind == FrameKind::kPython && report_.own_frames()[id])
      files.insert(tables.frames[id].file);
  }
  std::vector<std::string> found;
  for (const StringId path : files) {
    const SourceFile* file = report_.sources().Find(tables[path]);
    for (size_t i = 0; file != nullptr && i < file->lines.size(); ++i) {
      const std::string& line = file->lines[i];
      if (!HasAny(line, {"create_task(", "ensure_future(", "gather(", "wait_for("})) continue;
      const bool goes_on = line.ends_with('(') && i + 1 < file->lines.size();
      if (CallsFunction(file->lines[goes_on ? i + 1 : i], call))
        found.push_back(fmt::format("{}:{}", BaseName(tables[path]), i + 1));
    }
  }
  return found.size() == 1 ? found.front() : "";
}

std::string TaskWords::MadeAt(const TaskActivity& activity) const {
  const StackId creator = std::get<StackId>(activity.kind);
  if (creator != StackId{}) return words_.Where(creator, 1);
  return IsOfPython(activity) ? FindInSource(activity.task) : "";
}

std::string TaskWords::Doing(const TaskActivity& activity) const {
  const Site& site = report_.tables()[activity.site];
  if (site.state == State::kRunnable) return "waiting for its turn";
  if (site.state == State::kBlocked && SystemCallOf(report_.tables(), site.stack) == FrameId{}) {
    if (site.reason == Reason::kSleep) return "sleeping";
    if (site.reason == Reason::kNetwork && site.wait_kind == WaitKind::kForWork)
      return "waiting for input";
    if (site.waits_for == WaitsFor::kJoin)
      return fmt::format("waiting for other {}s", Noun(activity));
    if (site.waits_for == WaitsFor::kQueue) {
      const std::string_view queue = IsOfPython(activity) ? "a queue or semaphore" : "a channel";
      if (site.detail != StringId{}) return fmt::format("waiting for room in {}", queue);
      if (site.wait_kind == WaitKind::kHeldUp) return "waiting for a result";
      if (!IsOfPython(activity)) return "waiting on a channel or condition";
    }
  }
  // A lock's address in the heap tells a reader nothing.
  const bool has_name = site.waits_for != WaitsFor::kLock || site.variable != StringId{};
  return words_.Doing(site, activity.one_peer && has_name);
}

std::string TaskWords::Where(const TaskActivity& activity, size_t functions) const {
  return words_.Where(report_.tables()[activity.site].stack, functions);
}

std::string TaskWords::Phrase(const TaskActivity& activity, int brevity) const {
  const Tables& tables = report_.tables();
  const std::string where = Where(activity, std::max(3 - brevity, 1));
  const bool runs = tables[activity.site].state == State::kRunning;
  std::string phrase = Doing(activity) + (where.empty() ? "" : runs ? " " : " in ") + where;
  if (!words_.has_many_processes()) return phrase;
  return fmt::format("{}, in `{}`", phrase, words_.Name(activity.task));
}

}  // namespace perfd
