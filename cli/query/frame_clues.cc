#include "cli/query/frame_clues.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "cli/text/matching.h"

namespace perfd {
namespace {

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
  // Not runtime.gcstopm: a thread stays parked there as a spare, long after the collection.
  if (HasAny(name, {"CollectGarbage", "runtime.stopTheWorld"})) return WaitsFor::kGc;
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

// Only Ruby's own methods count. They have no file, or one such as "<internal:thread_sync>".
WaitsFor WaitsForOfRuby(std::string_view file, std::string_view name) {
  if (!file.empty() && !file.starts_with("<internal:")) return WaitsFor::kSameAsReason;
  const std::string_view method = name.substr(name.rfind('#') + 1);
  if (IsAnyOf(method, {"lock", "synchronize", "enter", "mon_enter", "mon_synchronize"})) {
    return WaitsFor::kLock;
  }
  if (IsAnyOf(method, {"join", "value"})) return WaitsFor::kJoin;
  const bool queues = IsAnyOf(
      method, {"pop", "shift", "deq", "push", "<<", "enq", "wait", "wait_for_cond", "sleep"});
  return queues ? WaitsFor::kQueue : WaitsFor::kSameAsReason;
}

WaitsFor WaitsForOfJava(std::string_view name) {
  if (!name.starts_with("java.")) return WaitsFor::kSameAsReason;
  if (HasAny(name, {"ReentrantLock", "ReentrantReadWriteLock", "StampedLock"}))
    return WaitsFor::kLock;
  if (HasAny(name, {"Thread.join", "ForkJoinTask.awaitDone", "ForkJoinTask.externalAwaitDone",
                    "ForkJoinPool.awaitJoin", ".awaitTermination"})) {
    return WaitsFor::kJoin;
  }
  return HasAny(name, {"CyclicBarrier", "Phaser"}) ? WaitsFor::kBarrier : WaitsFor::kSameAsReason;
}

bool IsOfJvm(const Tables& tables, const Frame& frame) {
  return BaseName(tables[tables[frame.module].path]) == "libjvm.so";
}

bool StartsCollectorThread(const Tables& tables, const Frame& frame) {
  return IsOfJvm(tables, frame) &&
         BeginsWithAny(tables[frame.function],
                       {"GangWorker::", "AbstractGangWorker::", "WorkerThread::run",
                        "GCTaskThread::run", "ConcurrentGCThread::run"});
}

}  // namespace

FrameClues CluesOfFrame(const Tables& tables, const Frame& frame) {
  const std::string& function = tables[frame.function];
  const std::string name = Unadorned(function);
  const std::string method = absl::AsciiStrToLower(name.substr(name.find_last_of(":.") + 1));
  FrameClues clues{
      .sleeps = method == "sleep" || method.ends_with("_sleep") || name == "JVM_SleepNanos",
      .puts = BeginsWithAny(method, {"put", "push", "send", "enqueue"}) ||
              HasAny(method, {"_put", "_push", "_send", "_enqueue"})};
  switch (frame.kind) {
    case FrameKind::kPython:
      clues.waits_for = WaitsForOfPython(tables[frame.file], name, method);
      break;
    case FrameKind::kRuby:
      clues.waits_for = WaitsForOfRuby(tables[frame.file], function);
      clues.puts = clues.puts || IsAnyOf(function, {"<<", "enq"});
      break;
    case FrameKind::kJava:
      clues.waits_for = WaitsForOfJava(name);
      clues.is_plumbing =
          BeginsWithAny(name, {"java.util.concurrent.locks.", "jdk.internal.misc.",
                               "java.lang.Object.", "java.util.concurrent.ForkJoinPool."});
      break;
    default:
      clues.is_plumbing = IsOfJvm(tables, frame);
      clues.waits_for = IsOfCollector(tables, frame) ? WaitsFor::kGc : WaitsForOfPrimitive(name);
  }
  return clues;
}

bool IsOfCollector(const Tables& tables, const Frame& frame) {
  const std::string_view name = tables[frame.function];
  if (frame.kind != FrameKind::kNative) return false;
  if (constexpr std::string_view kV8 = "v8::internal::"; name.starts_with(kV8)) {
    return BeginsWithAny(
        name.substr(kV8.size()),
        {"Heap::CollectGarbage", "Heap::PerformGarbageCollection", "Scavenger",
         "MarkCompactCollector", "MinorMarkSweepCollector",
         "ConcurrentMarking::", "IncrementalMarking::", "Sweeper::", "PageEvacuationJob",
         "PointersUpdatingJob", "MemoryAllocator::Unmapper", "ArrayBufferSweeper"});
  }
  return BeginsWithAny(name, {"SafepointSynchronize::", "VMThread::execute",
                              "VM_Operation::evaluate", "VM_GC_", "VM_CollectFor",
                              "GCLocker::stall", "JVM_GC", "ZPageAllocator::alloc_page_stall"}) ||
         HasAny(name, {"::attempt_allocation_slow", "::do_collection_pause", "::mem_allocate_work",
                       "::handle_alloc_failure"});
}

bool IsOfGoRuntime(const Tables& tables, const Frame& frame) {
  return frame.kind == FrameKind::kNative && tables[frame.function].starts_with("runtime.");
}

bool RunsAsyncioLoop(const Tables& tables, const Frame& frame) {
  if (frame.kind == FrameKind::kNative)
    return HasAny(tables[tables[frame.module].path], {"/uvloop/"});
  const std::string_view function = tables[frame.function];
  return frame.kind == FrameKind::kPython &&
         (function.ends_with("run") || function.ends_with("run_forever")) &&
         HasAny(tables[frame.file], {"/asyncio/base_events.py", "/asyncio/runners.py"});
}

bool ServesRequest(const Tables& tables, const Frame& frame) {
  constexpr std::string_view kEndings[] = {".ServeHTTP", "(*Server).processUnaryRPC",
                                           "sql.(*DB).conn", "RequestHandler._handle_request",
                                           "Cycle.run_asgi"};
  return std::ranges::any_of(kEndings,
                             [&](auto it) { return tables[frame.function].ends_with(it); });
}

bool ReadsForOthers(const Tables& tables, const Frame& frame) {
  return IsAnyOf(tables[frame.function],
                 {"net/http.(*persistConn).readLoop", "net/http.(*http2ClientConn).readLoop"});
}

std::vector<Collecting> FindCollecting(const Tables& tables) {
  std::vector<Collecting> frames;
  frames.reserve(tables.frames.size());
  for (const Frame& frame : tables.frames) {
    frames.push_back(IsOfCollector(tables, frame)           ? Collecting::kYes
                     : StartsCollectorThread(tables, frame) ? Collecting::kUnlessBlocked
                                                            : Collecting::kNo);
  }
  std::vector<Collecting> stacks(tables.stacks.size());
  for (size_t id = 1; id < stacks.size(); ++id) {
    const Stack& row = tables.stacks[id];
    stacks[id] = std::max(stacks[Index(row.callers)], frames[Index(row.frame)]);
  }
  return stacks;
}

}  // namespace perfd
