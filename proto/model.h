// What a recording holds, as plain rows. The daemon fills them, the stream carries them, and the
// client reads them. Times are Unix nanoseconds.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/naming.h"

namespace perfd {

// Row numbers in `Tables`. Row 0 of every table is the empty row, and means "none" or "unknown".
enum class StringId : uint32_t {};
enum class ModuleId : uint32_t {};
enum class FrameId : uint32_t {};
enum class StackId : uint32_t {};
enum class ProcessId : uint32_t {};
enum class ThreadId : uint32_t {};
enum class SiteId : uint32_t {};
enum class JitAddressId : uint32_t {};
enum class TaskId : uint32_t {};
enum class EventTypeId : uint32_t {};

template <class Id>
constexpr size_t Index(Id id) {
  return static_cast<size_t>(id);
}

// A sum of times over many threads. 64 bits hold 292 years, which is a week of 15,000 threads.
using TotalNs = __int128_t;

// The numbers of these enumerators are stored in recordings: add only at the end. All but State are
// open: a reader takes a value that it does not know as the one that `Enumeration` names.
enum class State : uint8_t { kRunning, kRunnable, kBlocked, kLost };
enum class Reason : uint8_t {
  kNone,
  kDisk,
  kNetwork,
  kLock,
  kPipe,
  kPoll,
  kSleep,
  kChild,
  kMemory,
  kStopped,
  kOther,
};
// What a wait is for, where that says more than its reason.
enum class WaitsFor : uint8_t { kSameAsReason, kLock, kQueue, kJoin, kBarrier, kGc };
// What a wait says of its thread.
enum class WaitKind : uint8_t {
  kUnknown,
  kForWork,     // it has nothing to do: an empty queue, a listener, an event loop
  kForWorkers,  // others are doing its work: a child, a join, a barrier
  kPause,       // it asked to sleep
  kHeldUp,      // it has work and cannot go on: a lock, the disk, a full queue, a reply
};
enum class FrameKind : uint8_t {
  kNative,
  kKernel,
  kJit,
  kPython,
  kPerl,
  kOther,
  kJava,
  kJavaScript,
  kRuby,
  kPhp,
};
enum class FrameRole : uint8_t {
  kOrdinary,
  kSystemCall,   // "syscall:fdatasync", between the user's frames and the kernel's
  kInterpreter,  // an interpreter's own C code, shown only on request
  kMarker,       // not code: "[cut]" or "[lost]", which a query puts where frames are missing
};
// Why a stack stops short of its root.
enum class Cut : uint8_t {
  kNone,          // it is whole
  kUnsampled,     // ledger time that no sample fell in
  kLost,          // the kernel or a full buffer dropped the event
  kTooDeep,       // the stack is larger than the copy
  kUnreadable,    // its memory could not be read
  kNoUnwindInfo,  // no rule, and no usable frame pointer
  kNoMapping,     // an address in no known code
  kNoFile,        // the code's file could not be opened or parsed
  kBadFrame,      // a rule gave an impossible result
  kUnsupported,   // a 32-bit process
  kStalled,       // its file or its memory did not answer in time
  kOther,
  kInHeap,  // the outer frames of a virtual thread, which the JVM has yet to bring back
};
enum class WakerKind : uint8_t {
  kUnknown,
  kThread,
  kOutOfScope,
  kTimer,
  kDisk,
  kNetwork,
  kInterrupt,
};

// Tasks that are too many to follow one by one are summed by their function.
enum class Crowd : uint8_t { kOneTask, kBusy, kAwaitingWork };

// What profiling gave up to stay within its budget. Each level includes those before it. The last
// two are only in older recordings: the hooks now work part-time instead.
enum class Shedding : uint8_t { kNone, kLongerPeriod, kNoWakers, kNoScheduler };

// The words that JSON, filters, reports and the fleet use, by enumerator.
inline constexpr std::string_view kStateNames[] = {"running", "runnable", "blocked", "lost"};
inline constexpr std::string_view kReasonNames[] = {
    "", "disk", "network", "lock", "pipe", "poll", "sleep", "child", "memory", "stopped", "other"};
inline constexpr std::string_view kWaitsForNames[] = {"", "lock", "queue", "join", "barrier", "gc"};
inline constexpr std::string_view kWaitKindNames[] = {"", "for-work", "for-workers", "pause",
                                                      "held-up"};
inline constexpr std::string_view kFrameKindNames[] = {
    "native", "kernel", "jit", "python", "perl", "other", "java", "javascript", "ruby", "php"};
inline constexpr std::string_view kCutNames[] = {
    "",        "unsampled", "lost",        "too-deep", "unreadable", "no-unwind-info", "no-mapping",
    "no-file", "bad-frame", "unsupported", "stalled",  "other",      "in-heap"};
inline constexpr std::string_view kWakerKindNames[] = {"",     "thread",  "out-of-scope", "timer",
                                                       "disk", "network", "interrupt"};
constexpr std::string_view Name(State value) { return kStateNames[Index(value)]; }
constexpr std::string_view Name(Reason value) { return kReasonNames[Index(value)]; }
constexpr std::string_view Name(WaitsFor value) { return kWaitsForNames[Index(value)]; }
constexpr std::string_view Name(WaitKind value) { return kWaitKindNames[Index(value)]; }
constexpr std::string_view Name(FrameKind value) { return kFrameKindNames[Index(value)]; }
constexpr std::string_view Name(Cut value) { return kCutNames[Index(value)]; }
constexpr std::string_view Name(WakerKind value) { return kWakerKindNames[Index(value)]; }

// An open enumeration: how many values this release knows, and what stands for a later release's.
template <class Enum>
struct OpenEnum {
  size_t known;
  Enum unknown;
};
constexpr OpenEnum<Reason> Enumeration(Reason) { return {std::size(kReasonNames), Reason::kOther}; }
constexpr OpenEnum<WaitsFor> Enumeration(WaitsFor) {
  return {std::size(kWaitsForNames), WaitsFor::kSameAsReason};
}
constexpr OpenEnum<WaitKind> Enumeration(WaitKind) {
  return {std::size(kWaitKindNames), WaitKind::kUnknown};
}
constexpr OpenEnum<FrameKind> Enumeration(FrameKind) {
  return {std::size(kFrameKindNames), FrameKind::kOther};
}
constexpr OpenEnum<FrameRole> Enumeration(FrameRole) {
  return {Index(FrameRole::kMarker) + 1, FrameRole::kOrdinary};
}
constexpr OpenEnum<Cut> Enumeration(Cut) { return {std::size(kCutNames), Cut::kOther}; }
constexpr OpenEnum<WakerKind> Enumeration(WakerKind) {
  return {std::size(kWakerKindNames), WakerKind::kUnknown};
}
constexpr OpenEnum<Naming> Enumeration(Naming) {
  return {Index(Naming::kNothing) + 1, Naming::kNothing};
}
constexpr OpenEnum<Crowd> Enumeration(Crowd) {
  return {Index(Crowd::kAwaitingWork) + 1, Crowd::kBusy};
}
constexpr OpenEnum<Shedding> Enumeration(Shedding) {
  return {Index(Shedding::kNoScheduler) + 1, Shedding::kNoScheduler};
}

template <class Enum>
constexpr Enum FromNumber(uint64_t number) {
  constexpr OpenEnum<Enum> values = Enumeration(Enum{});
  return number < values.known ? static_cast<Enum>(number) : values.unknown;
}

template <class Enum>
constexpr Enum FromName(std::string_view name) {
  size_t number = 0;
  while (number < Enumeration(Enum{}).known && Name(static_cast<Enum>(number)) != name) ++number;
  return FromNumber<Enum>(number);
}

// A file of code, or "[kernel]", "[vdso]", "[jit]".
struct Module {
  StringId path{};
  StringId build_id{};  // lower-case hexadecimal
  Naming naming{};
  StringId advice{};  // why names are missing, and the remedy
  bool operator==(const Module&) const = default;
};

// A place in generated code whose name may come later, since a JVM writes its map after the fact.
struct JitAddress {
  uint64_t process = 0;  // a random number that tells one process's addresses from another's
  uint64_t address = 0;
  bool operator==(const JitAddress&) const = default;
};

// One function in a stack. Inlined calls are frames too: they follow the frame that they were
// inlined into, and share its module and offset.
struct Frame {
  StringId function{};  // demangled; none unless it is certain
  StringId file{};
  uint32_t line = 0;
  ModuleId module{};
  uint64_t offset = 0;  // in the module's file; in a caller, inside the call. 0 unless native.
  uint64_t entry = 0;   // where an unnamed function's unwind entry starts, to group its samples
  FrameKind kind{};
  FrameRole role{};
  bool inlined = false;
  JitAddressId awaits_name{};  // see LateName
  bool operator==(const Frame&) const = default;
};

// A stack is its innermost frame and the stack of its callers, which always has a smaller id.
// Stacks can be 100,000 deep: walk them in a loop.
struct Stack {
  StackId callers{};
  FrameId frame{};
  bool operator==(const Stack&) const = default;
};

using Label = std::pair<StringId, StringId>;  // key and value
inline constexpr std::string_view kServiceLabel = "service";

// One program in one process: exec starts another row with the same pid and start.
struct Process {
  StringId host{};
  int32_t pid = 0;
  int32_t parent_pid = 0;
  int64_t start_ns = 0;  // since the host's boot; tells apart two uses of a pid
  StringId name{};
  StringId executable{};
  StringId cgroup{};
  StringId unit{};
  StringId container{};
  std::vector<Label> labels;  // in the keys' text order
  StringId command{};         // its command line, quoted as for a shell; none unless it was kept
  bool operator==(const Process&) const = default;
};

// A goroutine or coroutine, which its runtime schedules on threads.
struct Task {
  uint64_t id = 0;  // the runtime's own, if it has those; 0 for a crowd
  TaskId parent{};  // the task that made or awaits it, which always has a smaller row number
  StackId created_at{};
  std::vector<Label> labels;
  StringId function{};  // that it was started with
  // A crowd's sample is the time of all its tasks around one instant, and not an interval.
  Crowd crowd{};
  bool operator==(const Task&) const = default;
};

// A thread that renames itself, or calls exec, has several rows with one tid. A task has a row too,
// with no tid, so that it can have samples and be a waker.
struct Thread {
  ProcessId process{};
  int32_t tid = 0;
  StringId name{};
  TaskId task{};
  bool operator==(const Thread&) const = default;
};

// Where a thread was and why: all that a sample says besides who, when and how long.
struct Site {
  StackId stack{};
  StringId detail{};  // blocked: the file, peer or lock. Runnable: kThrottled or nothing.
  ThreadId waker_thread{};
  StackId waker_stack{};
  State state{};
  Reason reason{};
  Cut cut{};
  WakerKind waker{};
  Cut waker_cut{};
  bool exact = false;  // the weight is a measured length, with no sampling error
  // The wait outlasted the batch. It goes on in the thread's sample that starts where this ends.
  bool unfinished = false;
  // The daemon fills in these two from a system call's arguments. A query completes them from the
  // stack's names (cli/query/wait_class.h).
  WaitsFor waits_for{};
  WaitKind wait_kind{};
  StringId variable{};  // the global that holds the lock: "accounts" or "accounts+0x28"
  ThreadId owner{};     // of the lock, as seen during a long wait
  // Of a task's wait for a lock or a queue: the crowd of other tasks that were found to use it.
  ThreadId counterpart{};
  bool operator==(const Site&) const = default;
};
// The same wait, ended as `ending` was.
constexpr Site WithEndingOf(Site wait, const Site& ending) {
  wait.waker = ending.waker;
  wait.waker_thread = ending.waker_thread;
  wait.waker_stack = ending.waker_stack;
  wait.waker_cut = ending.waker_cut;
  wait.unfinished = ending.unfinished;
  return wait;
}
constexpr std::string_view WaitsForName(const Site& site) {
  return site.waits_for == WaitsFor::kSameAsReason ? Name(site.reason) : Name(site.waits_for);
}
inline constexpr std::string_view kThrottled = "cgroup throttled";
// The details of a wait for an interpreter's global lock: Python's and Ruby's.
inline constexpr std::string_view kGil = "GIL";
inline constexpr std::string_view kGvl = "GVL";
constexpr bool IsGlobalLock(std::string_view detail) { return detail == kGil || detail == kGvl; }

struct Sample {
  int64_t time_ns = 0;  // the start of the interval
  int64_t weight_ns = 0;
  ThreadId thread{};
  SiteId site{};
  bool operator==(const Sample&) const = default;
};

// Samples summed, without their instants: in history's roll-ups, the fleet, and other tools' files.
struct Total {
  ThreadId thread{};
  SiteId site{};
  TotalNs weight_ns = 0;
  int64_t samples = 0;     // how many it stands for
  int64_t longest_ns = 0;  // the heaviest of them, or 0 if that is unknown
  double variance = 0;     // of the weight, from sampling, in ns squared. Measured waits add none.
  double squares = 0;      // the sum of the samples' squared weights, or 0 if that is unknown
  bool operator==(const Total&) const = default;
};

// What one thread did. Its samples share out the first four figures. The rest are the kernel's own
// counters.
template <class Ns>
struct BasicLedger {
  ThreadId thread{};
  Ns running_ns = 0;
  Ns runnable_ns = 0;
  Ns blocked_ns = 0;
  Ns lost_ns = 0;
  int64_t kernel_cpu_ns = 0;
  int64_t voluntary_switches = 0;
  int64_t involuntary_switches = 0;
  int64_t minor_faults = 0;
  int64_t major_faults = 0;
  int64_t read_bytes = 0;  // from and to storage
  int64_t written_bytes = 0;

  Ns elapsed_ns() const { return running_ns + runnable_ns + blocked_ns + lost_ns; }
  bool operator==(const BasicLedger&) const = default;
};
using Ledger = BasicLedger<int64_t>;  // of one batch

// A thread's time off the CPU, without a stack: blocked until `time_ns`, and then runnable. A
// thread that was preempted has no blocked time and no waker.
struct Wakeup {
  int64_t time_ns = 0;
  ThreadId woken{};
  ThreadId waker_thread{};  // none unless `waker` is kThread
  WakerKind waker{};
  // No wait, but the start of the thread's ledger. The waker, if there is one, created it.
  bool birth = false;
  int64_t blocked_ns = 0;
  int64_t runnable_ns = 0;
  uint32_t cpu = 0;  // where it then ran
  bool operator==(const Wakeup&) const = default;
};

// Something other than time that is sampled: "cache-misses" by "count", "inuse_space" by "bytes".
struct EventType {
  StringId name{};
  StringId unit{};
  bool operator==(const EventType&) const = default;
};

struct EventSample {
  EventTypeId type{};
  ThreadId thread{};
  SiteId site{};
  int64_t time_ns = 0;
  int64_t amount = 0;   // what the sample stands for, in its type's unit
  uint64_t object = 0;  // if not 0, shared by the events of one thing, such as a page's first touch
                        // and its release
  bool operator==(const EventSample&) const = default;
};

// The frame that takes the place of each one that awaits this address's name, in any batch.
struct LateName {
  JitAddressId address{};
  FrameId frame{};
  bool operator==(const LateName&) const = default;
};

// A process's resident memory from this time until its next reading. 0 at its exit.
struct MemoryReading {
  ProcessId process{};
  int64_t time_ns = 0;
  int64_t rss_bytes = 0;
  int64_t file_bytes = 0;  // the part that is pages of files
  // Of the rest: what it had when the capture first saw it, or at its fork; and all its Holdings.
  int64_t earlier_bytes = 0;
  int64_t inherited_bytes = 0;
  int64_t sampled_bytes = 0;
  // Its pages are followed, and its Holdings start from nothing at this time. So they do in each
  // segment, which then gives all that is held again.
  bool restarts = false;
  bool rough = false;       // some of its faults came while none were sampled
  bool oom_killed = false;  // at its exit

  int64_t own_bytes() const { return rss_bytes - file_bytes; }
  int64_t unsampled_bytes() const {
    return own_bytes() - sampled_bytes - earlier_bytes - inherited_bytes;
  }
  bool operator==(const MemoryReading&) const = default;
};

// A change in the resident memory that a thread first touched at a site.
struct Holding {
  ThreadId thread{};
  SiteId site{};
  int64_t time_ns = 0;
  int64_t added_bytes = 0;  // one of these two is 0
  int64_t removed_bytes = 0;
  int64_t touched_bytes = 0;  // since its last row, whether or not that is still held

  void Change(int64_t bytes) {
    bytes += added_bytes - removed_bytes;
    added_bytes = bytes > 0 ? bytes : 0;
    removed_bytes = added_bytes - bytes;
  }
  bool operator==(const Holding&) const = default;
};

// One finished operation.
struct Span {
  StringId name{};
  uint64_t id = 0;
  ThreadId thread{};
  ThreadId end_thread{};
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  bool whole_process_tree = false;  // a run of a command: its children's samples belong to it too
  bool operator==(const Span&) const = default;
};

struct CallCount {
  StringId function{};
  FrameId caller{};
  int64_t count = 0;
  bool operator==(const CallCount&) const = default;
};

// What one batch cost, and how far to trust it.
struct Health {
  int64_t period_ns = 0;
  int64_t cost_ns = 0;      // CPU time of probes, daemon and helpers
  int64_t capacity_ns = 0;  // the batch's length times the online CPUs
  Shedding shedding{};
  std::map<std::string, int64_t> losses;  // events dropped, by cause
  bool wakeups_logged = false;            // Batch::wakeups has every one, and not only births
  // How totals were kept small (fold/thinning.h).
  bool thinned = false;        // rare stacks are sampled, and stand for those that were left out
  int64_t merged_threads = 0;  // short-lived threads that are summed by name
  int64_t trap_ns = 0;         // the part of cost_ns that targets spent in the traps of uprobes
  int64_t missing_ns = 0;      // of the time that was asked of history, what it does not have
  int64_t part_time_ns = 0;    // how long the scheduler was watched only in windows and looks
  // What cost_ns would be if every CPU bore as much as the busiest. 0 in older recordings.
  int64_t busiest_cost_ns = 0;
  bool operator==(const Health&) const = default;
};

// What happened in one window of time. Its ids refer to its segment's `Tables`. A sample may
// begin before the window, but is in one batch only.
struct Batch {
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  std::vector<Sample> samples;
  std::vector<Ledger> ledgers;
  std::vector<MemoryReading> memory;
  std::vector<Span> spans;
  std::vector<CallCount> calls;
  std::vector<Total> totals;  // time that is not among the samples
  std::vector<LateName> late_names;
  std::vector<Wakeup> wakeups;
  std::vector<EventSample> events;
  // Tasks' time is also that of the threads that carry them, so it is kept apart.
  std::vector<Sample> task_samples;
  std::vector<Ledger> task_ledgers;
  std::vector<Total> task_totals;
  std::vector<Holding> holdings;
  Health health;
  std::vector<std::string> notices;  // warnings for whoever reads the recording
  bool last = false;                 // the capture ended cleanly here
  bool operator==(const Batch&) const = default;
};

// Where a segment came from.
struct Origin {
  std::string perfd_version;
  std::string host;
  std::string target;  // for people: "sqlite3 shop.db", "pid 41", "all processes"
  int32_t frequency_hz = 0;
  int32_t cpus = 0;
  bool continuous = false;   // history, which has no last batch
  std::string architecture;  // as `uname -m` gives it
  bool operator==(const Origin&) const = default;
};
inline constexpr std::string_view kAllProcesses = "all processes";  // as a target

}  // namespace perfd
