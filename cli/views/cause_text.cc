#include "cli/views/cause_text.h"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "cli/query/wait_class.h"
#include "cli/text/columns.h"
#include "cli/text/command_label.h"
#include "cli/views/activity_text.h"
#include "cli/views/threads.h"

namespace perfd {
namespace {

constexpr size_t kCommandColumns = 44;
constexpr size_t kSubjectColumns = 48;

bool IsOpening(const Tables& tables, const Site& site) {
  const std::string_view call = SystemCallName(tables, site.stack);
  return call.starts_with("open") || call == "creat";
}

std::string_view AwaitedThing(const Tables& tables, const Site& site) {
  const bool held_up = site.wait_kind == WaitKind::kHeldUp;
  constexpr std::string_view kOfFutexes[] = {
      "", "a lock", "", "a thread to end", "a barrier", "the garbage collector"};
  if (site.waits_for == WaitsFor::kQueue)
    return held_up ? "room in a queue" : "a queue or condition";
  if (site.waits_for != WaitsFor::kSameAsReason) return kOfFutexes[Index(site.waits_for)];
  switch (site.reason) {
    case Reason::kDisk:
      return "the disk";
    case Reason::kNetwork:
      return held_up ? "the network" : "a request";
    case Reason::kLock:
      return "a lock";
    case Reason::kPipe:
      if (IsOpening(tables, site)) return "the other end of a pipe";
      return held_up ? "room in a pipe" : "input from a pipe";
    case Reason::kPoll:
      return held_up ? "the network" : "events";
    case Reason::kSleep:
      return "a signal";
    case Reason::kChild:
      return "a child";
    case Reason::kMemory:
      return "memory";
    default:
      return "something";
  }
}

std::string FramesText(const Tables& tables, std::span<const FrameId> frames, bool with_line) {
  std::vector<std::string> names;
  for (const FrameId frame : frames) names.push_back(ShortFunction(tables, frame));
  if (names.empty()) return {};
  const std::string location = LocationLabel(tables, tables[frames.front()]);
  if (with_line && !location.empty()) names.front() += " (" + KeepEnd(location, 32) + ")";
  return fmt::format("{}", fmt::join(names, " ← "));
}

std::string UnnamedCode(const Tables& tables, const Site& site) {
  if (site.cut == Cut::kLost) return "code whose stacks were lost";
  if (site.cut == Cut::kUnsampled) return "code that was not sampled";
  for (StackId stack = site.stack; stack != StackId{}; stack = tables[stack].callers) {
    const Frame& frame = tables[tables[stack].frame];
    if (frame.module == ModuleId{} || frame.function != StringId{}) continue;
    return "unnamed code in " + KeepStart(ModuleLabel(tables, frame), kSubjectColumns);
  }
  return {};
}

}  // namespace

CauseWords::CauseWords(const Report& report)
    : report_(report), tables_(report.tables()), tree_(report.profile()) {
  for (const ProcessTree::Node& node : tree_.nodes()) {
    processes_ += tables_[node.process].name != StringId{} ? 1 : 0;
    threads_ += node.threads;
  }
}

std::string CauseWords::Doing(const Site& site, bool with_subject) const {
  if (site.state == State::kRunning)
    return IsSpinning(tables_, site.stack) ? "spinning" : "running";
  if (site.state == State::kRunnable) return "waiting for a CPU";
  if (site.state == State::kLost) return "time that was not recorded";
  if (site.reason == Reason::kStopped) return "being stopped";
  if (site.wait_kind == WaitKind::kPause) return "sleeping";
  if (IsGlobalLock(tables_[site.detail])) return "waiting for the " + tables_[site.detail];
  const bool timed_out = site.waker == WakerKind::kTimer && site.reason != Reason::kDisk &&
                         site.waits_for != WaitsFor::kLock;
  const std::string subject = with_subject ? SubjectLabel(tables_, site) : "";
  return fmt::format("waiting for {}{}", timed_out ? "a timeout" : AwaitedThing(tables_, site),
                     subject.empty() ? "" : " (" + KeepEnd(subject, kSubjectColumns) + ")");
}

std::string CauseWords::Doing(const Cause& cause) const {
  if (cause.collects) return "garbage collection";
  Site site = tables_[cause.site];
  site.state = cause.state;
  if (cause.state != State::kBlocked) return Doing(site);

  TimeByKey<StringId> details;
  for (const Charge& charge : cause.charges) {
    if (charge.state != State::kBlocked) continue;
    details.Add(tables_[charge.site].detail, charge.own_ns + charge.others_ns);
  }
  const auto [detail, share] = details.Top();
  return Doing(site, detail == site.detail && share > 0.5);
}

std::string CauseWords::Where(const Cause& cause, size_t functions) const {
  std::string frames =
      FramesText(tables_, std::span(cause.frames).first(std::min(functions, cause.frames.size())),
                 !cause.spread);
  if (cause.leaf == FrameId{} || functions == 0) return frames;
  std::string leaf = ShortFunction(tables_, cause.leaf);
  if (tables_[cause.leaf].role == FrameRole::kSystemCall) leaf.erase(0, leaf.find(':') + 1);
  if (leaf.ends_with("page_fault")) leaf = "page faults";
  // "sleeping in clock_nanosleep" says one thing twice.
  if (!frames.empty() && (functions == 1 || tables_[cause.site].wait_kind == WaitKind::kPause ||
                          leaf.starts_with("futex") || frames.starts_with(leaf))) {
    return frames;
  }
  return frames.empty() ? leaf : leaf + " under " + frames;
}

std::string CauseWords::Where(StackId stack, size_t functions) const {
  std::vector<FrameId> frames;
  const bool own = report_.IsOwn(tables_[report_.PlaceOf(stack)].frame);
  for (stack = report_.PlaceOf(stack); stack != StackId{} && frames.size() < functions;
       stack = NamedCaller(tables_, stack)) {
    const FrameId frame = tables_[stack].frame;
    if (IsWorthNaming(tables_, frame) && (!own || report_.IsOwn(frame))) frames.push_back(frame);
  }
  return FramesText(tables_, frames, /*with_line=*/true);
}

std::string CauseWords::CommandOf(ProcessId id) const {
  const size_t node = tree_.NodeOf(id);
  const Process& process =
      tables_[tables_[id].command != StringId{} ? id : tree_.nodes()[node].process];
  const Process& parent = tables_[tree_.nodes()[tree_.nodes()[node].parent].process];
  const std::string command =
      ShortCommand(tables_[process.command], tables_[parent.command], kCommandColumns);
  return command.empty() ? KeepStart(tables_[process.name], kCommandColumns) : command;
}

std::string CauseWords::Name(ThreadId thread) const {
  if (has_many_processes()) return CommandOf(tables_[thread].process);
  const bool is_main = tables_[thread].tid == tables_[tables_[thread].process].pid;
  const std::string label = KeepStart(ThreadLabel(tables_, thread), 32);
  if (tables_.IsTask(thread)) return "task " + label;
  if (is_main) return "the main thread";
  const bool unnamed = tables_[thread].name == tables_[tables_[thread].process].name;
  return "thread " + (unnamed ? std::to_string(tables_[thread].tid) : label);
}

std::string CauseWords::NameAndTid(ThreadId thread) const {
  return fmt::format("{} (tid {})", KeepStart(ThreadLabel(tables_, thread), 32),
                     tables_[thread].tid);
}

std::string CauseWords::Who(const Cause& cause) const {
  const Process& process = tables_[tables_[cause.thread].process];
  if (has_many_processes()) {
    if (cause.processes == 1 || (cause.one_command && process.command != StringId{})) {
      return "`" + Name(cause.thread) + "`";
    }
    return fmt::format("{} `{}` processes", FormatCount(cause.processes),
                       KeepStart(tables_[process.name], 32));
  }
  if (threads_ <= 1 || !report_.profile().timed) return {};
  if (cause.threads == 1) return Name(cause.thread);
  std::set<StringId> names;
  for (const Charge& charge : cause.charges) names.insert(tables_[charge.thread].name);
  const std::string family = ThreadFamily(ThreadLabel(tables_, cause.thread));
  const bool named = std::ranges::all_of(names, [&](StringId name) {
    return name != process.name && ThreadFamily(tables_[name]) == family;
  });
  return fmt::format("{} {}threads", cause.threads, named ? KeepStart(family, 32) + " " : "");
}

// The nearest, and the outermost, which is the step of the job that it belongs to.
std::string CauseWords::StartedBy(const Cause& cause) const {
  if (report_.answer().jobs == 0 && !report_.answer().clock && report_.answer().hangs.stuck.empty())
    return {};
  const std::vector<ProcessTree::Node>& nodes = tree_.nodes();
  const size_t own = tree_.NodeOf(tables_[cause.thread].process);
  std::vector<std::string> commands;
  std::string last = CommandOf(tables_[cause.thread].process);
  for (size_t node = nodes[own].parent; nodes[node].parent != 0; node = nodes[node].parent) {
    const std::string command = CommandOf(nodes[node].process);
    if (command != std::exchange(last, command)) commands.push_back("`" + command + "`");
  }
  constexpr size_t kMostAncestors = 3;
  if (commands.size() > kMostAncestors) commands.erase(commands.begin() + 1, commands.end() - 2);
  // Among many runs, only what they all share is true of them.
  if (!cause.one_command && commands.size() > 1)
    commands.erase(commands.begin(), commands.end() - 1);
  if (!cause.one_command && cause.processes > 1 && !SharesParent(cause)) return {};
  return fmt::format("{}", fmt::join(commands, " under "));
}

bool CauseWords::SharesParent(const Cause& cause) const {
  const std::vector<ProcessTree::Node>& nodes = tree_.nodes();
  const auto step_of = [&](ThreadId thread) {
    size_t node = tree_.NodeOf(tables_[thread].process);
    while (nodes[nodes[node].parent].parent != 0) node = nodes[node].parent;
    return tables_[nodes[node].process].command;
  };
  TimeByKey<StringId> steps;
  for (const Charge& charge : cause.charges) steps.Add(step_of(charge.thread), charge.own_ns);
  return steps.Top().key == step_of(cause.thread) && steps.Top().share > 0.5;
}

std::string CauseWords::Unnamed(const Cause& cause) const {
  if (cause.state != State::kRunning) return {};
  TimeByKey<std::string> kinds;
  for (const Charge& charge : cause.charges) {
    kinds.Add(UnnamedCode(tables_, tables_[charge.site]), charge.own_ns);
  }
  return kinds.Top().key;
}

std::string CauseWords::Phrase(const Cause& cause, int brevity) const {
  std::string phrase = Doing(cause);
  const std::string where = Where(cause, 4 - std::min(brevity, 3));
  const std::string who = Who(cause);
  const bool own = !cause.frames.empty() && report_.IsOwn(cause.frames.front());
  if (cause.collects) {
    if (own) phrase += ", set off in " + Where(cause, 1);
    return has_many_processes() ? phrase + ", in " + who : phrase;
  }
  const bool runs = cause.state == State::kRunning;
  const std::string at = cause.spread && cause.leaf == FrameId{} ? "code under " : "";
  if (has_many_processes() && !own) {  // then the program says more than its function
    phrase += (runs ? " " : " in ") + who;
    if (!where.empty())
      phrase += fmt::format(" ({} {})", at.empty() ? "in" : "mostly under",
                            Where(cause, brevity > 0  ? 1
                                         : at.empty() ? 3
                                                      : 2));
  } else {
    if (!where.empty()) phrase += (runs ? " " : " in ") + at + where;
    if (where.empty() && !Unnamed(cause).empty()) phrase += " " + Unnamed(cause);
    if (!who.empty()) phrase += (has_many_processes() ? ", in " : ", on ") + who;
  }
  const std::string parents = brevity < 3 ? StartedBy(cause) : "";
  return parents.empty() ? phrase : phrase + ", started by " + parents;
}

std::string CauseWords::Phrase(const ShortProcesses& processes) const {
  constexpr size_t kMostPrograms = 3;
  std::vector<std::string> programs;
  for (const auto& [name, count] :
       std::span(processes.programs).first(std::min(kMostPrograms, processes.programs.size()))) {
    programs.push_back(fmt::format("{} `{}`", FormatCount(count), KeepStart(tables_[name], 32)));
  }
  if (processes.programs.size() > kMostPrograms) programs.emplace_back("…");
  return fmt::format(
      "starting and running {} short processes ({}){}", FormatCount(processes.count),
      fmt::join(programs, ", "),
      processes.starter == ThreadId{} ? "" : ", from `" + Name(processes.starter) + "`");
}

std::string CauseWords::Way(const Cause& cause) const {
  constexpr size_t kMostLinks = 4;
  const std::vector<Link>& links = report_.answer().links;
  const bool is_pool = cause.threads > 1 && !has_many_processes();
  std::vector<std::string> steps{is_pool ? "one of these" : Name(cause.thread)};
  size_t count = 0;
  for (uint32_t at = cause.link; at != 0; at = links[at].behind) {
    if (++count > kMostLinks && links[at].behind != 0) continue;
    if (count > kMostLinks + 1) steps.emplace_back("…");
    steps.push_back(
        fmt::format("{}, {}", Name(links[at].thread), Doing(tables_[links[at].site], false)));
  }
  return count == 0 ? "" : fmt::format("{}", fmt::join(steps.rbegin(), steps.rend(), " ▸ "));
}

std::string CauseWords::RivalsPhrase() const {
  constexpr double kLeastRivalShare = 0.15;
  std::vector<std::string> parts;
  const Rivals& rivals = report_.answer().rivals;
  for (const auto& [rival, share] : rivals) {
    if (share < kLeastRivalShare && !parts.empty()) break;
    const std::string_view names[] = {
        "the cgroup's CPU quota",
        has_many_processes() ? "others of the same program" : "the program's own threads", "",
        "other programs, not recorded"};
    const std::string name = rival.kind == Rival::Kind::kProgram
                                 ? "`" + KeepStart(tables_[rival.program], 32) + "`"
                                 : std::string(names[Index(rival.kind)]);
    parts.push_back(share >= 1 - kLeastRivalShare ? name
                                                  : fmt::format("{} ({})", name, Percent(share)));
  }
  return fmt::format("{}", fmt::join(parts, " and "));
}

}  // namespace perfd
