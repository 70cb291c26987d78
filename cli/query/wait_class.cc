#include "cli/query/wait_class.h"

#include <algorithm>

#include "base/text.h"
#include "cli/query/stack_matcher.h"
#include "cli/query/thread_directory.h"
#include "cli/text/matching.h"

namespace perfd {
namespace {

// How far out from a wait its callers still describe it. Inlined calls do not count.
constexpr int kCallsThatDescribe = 8;
constexpr int kMostFramesLookedAt = 48;

bool IsParallelRuntime(std::string_view module) {
  return BeginsWithAny(BaseName(module), {"libgomp", "libomp", "libiomp", "libmpi", "libopen-pal",
                                          "libucp", "libuct", "libfabric", "mca_"});
}

StackId CallerOfKernel(const Tables& tables, StackId stack) {
  while (tables[tables[stack].frame].kind == FrameKind::kKernel) stack = tables[stack].callers;
  return stack;
}

WaitKind KindOfCall(const Site& site, std::string_view call, std::string_view detail) {
  const bool sends = BeginsWithAny(call, {"write", "send", "connect", "msgsnd", "mq_timedsend"});
  switch (site.reason) {
    case Reason::kDisk:
    case Reason::kLock:
    case Reason::kMemory:
    case Reason::kStopped:
      return WaitKind::kHeldUp;
    case Reason::kChild:
      return WaitKind::kForWorkers;
    case Reason::kSleep:
      return call == "pause" || call.starts_with("rt_sig") ? WaitKind::kForWork : WaitKind::kPause;
    case Reason::kNetwork:
      if (sends) return WaitKind::kHeldUp;
      if (call.starts_with("accept") || detail.starts_with("unix:[")) return WaitKind::kForWork;
      return site.wait_kind == WaitKind::kUnknown ? WaitKind::kHeldUp : site.wait_kind;
    case Reason::kPoll:
      return site.wait_kind == WaitKind::kUnknown ? WaitKind::kForWork : site.wait_kind;
    default:
      if (site.cut == Cut::kUnsampled) return WaitKind::kUnknown;
      return sends ? WaitKind::kHeldUp : WaitKind::kForWork;
  }
}

}  // namespace

FrameId SystemCallOf(const Tables& tables, StackId stack) {
  for (; tables[tables[stack].frame].kind == FrameKind::kKernel; stack = tables[stack].callers) {
    if (tables[tables[stack].frame].role == FrameRole::kSystemCall) return tables[stack].frame;
  }
  return {};
}

std::string_view SystemCallName(const Tables& tables, StackId stack) {
  const std::string_view name = tables[tables[SystemCallOf(tables, stack)].function];
  return name.substr(name.find(':') + 1);
}

const FrameClues& WaitClassifier::CluesOf(FrameId id) {
  std::optional<FrameClues>& known = GrowTo(by_frame_, Index(id));
  return known ? *known : known.emplace(CluesOfFrame(*tables_, (*tables_)[id]));
}

// A collector stops threads with locks and barriers of its own, and may be many calls further out.
bool WaitClassifier::AwaitsCollector(StackId stack) {
  const Tables& tables = *tables_;
  for (int frames = 0; stack != StackId{} && frames < kMostFramesLookedAt;
       stack = tables[stack].callers) {
    const FrameKind kind = tables[tables[stack].frame].kind;
    if (kind == FrameKind::kKernel) continue;
    if (kind != FrameKind::kNative) break;
    if (CluesOf(tables[stack].frame).waits_for == WaitsFor::kGc) return true;
    ++frames;
  }
  return false;
}

// Native primitives are built on the futex, so the innermost that is more than a queue decides.
// Python's and Ruby's are built on those, so there the outermost of the standard library's decides.
WaitClassifier::Clues WaitClassifier::Gather(StackId stack) {
  const Tables& tables = *tables_;
  Clues all;
  int calls = 0;
  int frames = 0;
  for (StackId at = stack; at != StackId{} && calls < kCallsThatDescribe; at = tables[at].callers) {
    const Frame& frame = tables[tables[at].frame];
    if (frame.kind == FrameKind::kKernel) continue;
    if (++frames > kMostFramesLookedAt) break;
    const FrameClues& clues = CluesOf(tables[at].frame);
    if (!frame.inlined && frame.role != FrameRole::kInterpreter && !clues.is_plumbing) ++calls;
    const bool says_more = clues.waits_for != WaitsFor::kSameAsReason;
    const bool ruby = frame.kind == FrameKind::kRuby;
    const bool script = ruby || frame.kind == FrameKind::kPython;
    if (script && !says_more) break;
    const bool open = all.waits_for == WaitsFor::kSameAsReason ||
                      all.waits_for == WaitsFor::kQueue ||
                      (script && all.waits_for == WaitsFor::kLock);
    if (says_more && open) all.waits_for = clues.waits_for;
    all.sleeps = (all.sleeps && !ruby) || clues.sleeps;  // its conditions wait by sleeping
    all.puts = all.puts || clues.puts;
    all.polls_for_it = all.polls_for_it || ruby;
  }
  return all;
}

const WaitClassifier::Clues& WaitClassifier::CluesOf(StackId stack) {
  if (const std::optional<Clues>& known = GrowTo(by_stack_, Index(stack))) return *known;
  Clues all = AwaitsCollector(stack) ? Clues{WaitsFor::kGc} : Gather(stack);
  if (all.waits_for == WaitsFor::kSameAsReason && IsSpinning(*tables_, stack)) {
    all.waits_for = WaitsFor::kBarrier;  // where a spinner goes once it tires
  }
  return by_stack_[Index(stack)].emplace(all);
}

// Its runtime has said what it waits for. But a request that reads a channel has work already.
Site WaitClassifier::OfTask(Site site) {
  const Tables& tables = *tables_;
  const auto is_under = [&](auto is_marked, std::vector<bool>& stacks) {
    MarkStacksContaining(
        tables, [&](FrameId frame) { return is_marked(tables, tables[frame]); }, stacks);
    return static_cast<bool>(stacks[Index(site.stack)]);
  };
  if (site.waits_for == WaitsFor::kQueue && is_under(ServesRequest, in_request_))
    site.wait_kind = WaitKind::kHeldUp;
  if (site.reason == Reason::kNetwork && is_under(ReadsForOthers, in_reader_))
    site.wait_kind = WaitKind::kForWork;
  return site;
}

Site WaitClassifier::Classified(Site site) {
  if (site.state != State::kBlocked) return site;
  const Tables& tables = *tables_;
  if (site.wait_kind != WaitKind::kUnknown &&
      tables[tables[site.stack].frame].kind != FrameKind::kKernel) {
    return OfTask(site);
  }
  const std::string_view call = SystemCallName(tables, site.stack);
  const std::string_view detail = tables[site.detail];
  site.wait_kind = KindOfCall(site, call, detail);
  if (IsGlobalLock(detail)) site.waits_for = WaitsFor::kLock;
  // A goroutine never sleeps on its thread, so that is the scheduler's own polling.
  if (site.reason == Reason::kSleep &&
      IsOfGoRuntime(tables, tables[tables[CallerOfKernel(tables, site.stack)].frame])) {
    site.wait_kind = WaitKind::kForWork;
  }
  if ((site.reason != Reason::kLock && site.reason != Reason::kPoll) || IsGlobalLock(detail))
    return site;

  const Clues& clues = CluesOf(site.stack);
  if (site.reason == Reason::kPoll) {
    if (clues.waits_for == WaitsFor::kLock || (clues.polls_for_it && !clues.sleeps))
      site.waits_for = clues.waits_for;
  } else if (clues.waits_for != WaitsFor::kSameAsReason) {
    site.waits_for = clues.waits_for;
  } else if (site.waits_for == WaitsFor::kSameAsReason) {
    site.waits_for = call.starts_with("futex") ? WaitsFor::kQueue : WaitsFor::kLock;
  }

  if (site.waits_for == WaitsFor::kLock || site.waits_for == WaitsFor::kGc) {
    site.wait_kind = WaitKind::kHeldUp;
  } else if (site.waits_for == WaitsFor::kJoin || site.waits_for == WaitsFor::kBarrier) {
    site.wait_kind = WaitKind::kForWorkers;
  } else if (clues.sleeps) {
    site.wait_kind = WaitKind::kPause;
  } else if (site.waits_for == WaitsFor::kQueue) {
    site.wait_kind = clues.puts ? WaitKind::kHeldUp : WaitKind::kForWork;
  }
  return site;
}

Site WaitClassifier::Classified(SiteId id) {
  Site site = (*tables_)[id];
  if (site.state != State::kBlocked) return site;
  std::optional<std::pair<WaitsFor, WaitKind>>& known = GrowTo(by_site_, Index(id));
  if (!known) {
    site = Classified(site);
    known = {site.waits_for, site.wait_kind};
  }
  std::tie(site.waits_for, site.wait_kind) = *known;
  return site;
}

bool IsSpinning(const Tables& tables, StackId stack) {
  if (SystemCallName(tables, stack) == "sched_yield") return true;
  for (int frames = 0; stack != StackId{} && frames < kMostFramesLookedAt;
       stack = tables[stack].callers, ++frames) {
    const Frame& frame = tables[tables[stack].frame];
    if (frame.kind == FrameKind::kKernel) continue;
    if (IsAnyOf(tables[frame.function], {"pthread_spin_lock", "sched_yield"})) return true;
    const std::string_view module = tables[tables[frame.module].path];
    if (!BeginsWithAny(BaseName(module), {"libc.so", "[vdso]"})) return IsParallelRuntime(module);
  }
  return false;
}

}  // namespace perfd
