#include "cli/query/wait_class.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "cli/query/thread_directory.h"

namespace perfd {
namespace {

using Words = std::initializer_list<std::string_view>;

// How far out from a wait its callers still describe it. Inlined calls do not count.
constexpr int kCallsThatDescribe = 8;
constexpr int kMostFramesLookedAt = 48;

bool HasAny(std::string_view text, Words parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

bool BeginsWithAny(std::string_view text, Words starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

bool IsAnyOf(std::string_view text, Words words) {
  return std::ranges::find(words, text) != words.end();
}

// The name without arguments: a template's may be a mutex, whatever the function does.
std::string Unadorned(std::string_view function) {
  std::string name;
  int depth = 0;
  for (const char c : function) {
    if (c == '<' || c == '(') ++depth;
    if (depth == 0) name += c;
    if ((c == '>' || c == ')') && depth > 0) --depth;
  }
  return name.find_first_of(":.") == 0 ? std::string(function) : name;  // Rust's <T>::f
}

bool IsParallelRuntime(std::string_view module) {
  return BeginsWithAny(BaseName(module), {"libgomp", "libomp", "libiomp", "libmpi", "libopen-pal",
                                          "libucp", "libuct", "libfabric", "mca_"});
}

// The primitives of C, C++, Rust, Go, Python, Perl, the JVM, OpenMP and PostgreSQL.
WaitsFor WaitsForOfPrimitive(std::string_view name) {
  if (HasAny(
          name,
          {"mutex_lock",      "mutex_timedlock",       "mutex_clocklock", "mutex_cond_lock",
           "lll_lock_wait",   "pthread_rwlock_",       "Mutex::lock",     "Mutex::Lock",
           "::lock_slow",     "lock_contended",        "read_contended",  "write_contended",
           "runtime.lock",    "PyThread_acquire_lock", "PyMutex_Lock",    "recursive_lock_acquire",
           "sharedsv_locksv", "ObjectMonitor::enter",  "Lock.lock",       "GOMP_critical",
           "omp_set_lock",    "LockAcquire",           "ProcSleep"})) {
    return WaitsFor::kLock;
  }
  if (HasAny(name, {"pthread_join", "pthread_clockjoin", "pthread_timedjoin", "thread::join",
                    "Thread::join", "Thread.join", "JoinHandle", "DestroyJavaVM"})) {
    return WaitsFor::kJoin;
  }
  if (HasAny(name, {"barrier", "Barrier"})) return WaitsFor::kBarrier;
  if (HasAny(name, {"SafepointSynchronize::block", "VM_CollectFor", "do_collection_pause",
                    "CollectGarbage", "runtime.gcstopm", "runtime.stopTheWorld"})) {
    return WaitsFor::kGc;
  }
  const bool parks =
      HasAny(name, {"pthread_cond_", "sem_wait", "sem_timedwait", "sem_clockwait",
                    "condition_variable", "Condvar::", "Parker::park", "runtime.note"});
  return parks ? WaitsFor::kQueue : WaitsFor::kSameAsReason;
}

// Python builds its queues, events and joins out of plain locks.
WaitsFor WaitsForOfPython(std::string_view file, std::string_view name, std::string_view method) {
  if (!HasAny(file, {"/lib/python3"})) return WaitsFor::kSameAsReason;
  if (IsAnyOf(method, {"join", "_wait_for_tstate_lock", "_shutdown"})) return WaitsFor::kJoin;
  if (name.starts_with("Barrier.")) return WaitsFor::kBarrier;
  if (file.ends_with("/threading.py")) {
    return IsAnyOf(method, {"wait", "wait_for"}) ? WaitsFor::kQueue : WaitsFor::kSameAsReason;
  }
  if (file.ends_with("/synchronize.py")) {
    return method == "wait" ? WaitsFor::kQueue : WaitsFor::kLock;
  }
  const bool queues = HasAny(file, {"/queue.py", "/queues.py", "/pool.py", "/concurrent/futures/"});
  return queues ? WaitsFor::kQueue : WaitsFor::kSameAsReason;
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

const WaitClassifier::Clues& WaitClassifier::CluesOf(FrameId id) {
  std::optional<Clues>& known = GrowTo(by_frame_, Index(id));
  if (known) return *known;
  const Tables& tables = *tables_;
  const Frame& frame = tables[id];
  const std::string name = Unadorned(tables[frame.function]);
  const std::string method = absl::AsciiStrToLower(name.substr(name.find_last_of(":.") + 1));
  Clues clues{.sleeps = method == "sleep" || method.ends_with("_sleep"),
              .puts = BeginsWithAny(method, {"put", "push", "send", "enqueue"}) ||
                      HasAny(method, {"_put", "_push", "_send", "_enqueue"})};
  clues.waits_for = frame.kind == FrameKind::kPython
                        ? WaitsForOfPython(tables[frame.file], name, method)
                        : WaitsForOfPrimitive(name);
  return known.emplace(clues);
}

// Native primitives are built on the futex, so the innermost that is more than a queue decides.
// Python's are built on those, so there the outermost of the standard library's decides.
const WaitClassifier::Clues& WaitClassifier::CluesOf(StackId stack) {
  if (const std::optional<Clues>& known = GrowTo(by_stack_, Index(stack))) return *known;
  const Tables& tables = *tables_;
  Clues all;
  int calls = 0;
  int frames = 0;
  for (StackId at = stack; at != StackId{} && calls < kCallsThatDescribe; at = tables[at].callers) {
    const Frame& frame = tables[tables[at].frame];
    if (frame.kind == FrameKind::kKernel) continue;
    if (++frames > kMostFramesLookedAt) break;
    if (!frame.inlined && frame.role != FrameRole::kInterpreter) ++calls;
    const Clues& clues = CluesOf(tables[at].frame);
    const bool says_more = clues.waits_for != WaitsFor::kSameAsReason;
    const bool python = frame.kind == FrameKind::kPython;
    if (python && !says_more) break;
    const bool open = all.waits_for == WaitsFor::kSameAsReason ||
                      all.waits_for == WaitsFor::kQueue ||
                      (python && all.waits_for == WaitsFor::kLock);
    if (says_more && open) all.waits_for = clues.waits_for;
    all.sleeps = all.sleeps || clues.sleeps;
    all.puts = all.puts || clues.puts;
  }
  if (all.waits_for == WaitsFor::kSameAsReason && IsSpinning(tables, stack)) {
    all.waits_for = WaitsFor::kBarrier;  // where a spinner goes once it tires
  }
  return by_stack_[Index(stack)].emplace(all);
}

Site WaitClassifier::Classified(Site site) {
  if (site.state != State::kBlocked) return site;
  const Tables& tables = *tables_;
  const std::string_view call = SystemCallName(tables, site.stack);
  const std::string_view detail = tables[site.detail];
  site.wait_kind = KindOfCall(site, call, detail);
  if (IsGlobalLock(detail)) site.waits_for = WaitsFor::kLock;
  if ((site.reason != Reason::kLock && site.reason != Reason::kPoll) || IsGlobalLock(detail)) return site;

  const Clues& clues = CluesOf(site.stack);
  if (site.reason == Reason::kPoll) {
    if (clues.waits_for == WaitsFor::kLock) site.waits_for = WaitsFor::kLock;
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
