// What a recording holds, as plain rows. The daemon fills them, the stream carries them, and the
// client reads them. Times are Unix nanoseconds.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace perfd {

// Row numbers in `Tables`. Row 0 of every table is the empty row, and means "none" or "unknown".
enum class StringId : uint32_t {};
enum class ModuleId : uint32_t {};
enum class FrameId : uint32_t {};
enum class StackId : uint32_t {};
enum class ProcessId : uint32_t {};
enum class ThreadId : uint32_t {};
enum class SiteId : uint32_t {};

template <class Id>
constexpr size_t Index(Id id) {
  return static_cast<size_t>(id);
}

// The numbers of these enumerators are stored in recordings: add only at the end.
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
enum class FrameKind : uint8_t { kNative, kKernel, kJit, kPython, kPerl };
enum class FrameRole : uint8_t {
  kOrdinary,
  kSystemCall,   // "syscall:fdatasync", between the user's frames and the kernel's
  kInterpreter,  // an interpreter's own C code, shown only on request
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
// How much of a module could be named.
enum class Naming : uint8_t { kLines, kFunctionsOnly, kExportsOnly, kNothing };

// The words that JSON, filters and reports use, by enumerator.
inline constexpr std::string_view kStateNames[] = {"running", "runnable", "blocked", "lost"};
inline constexpr std::string_view kReasonNames[] = {
    "", "disk", "network", "lock", "pipe", "poll", "sleep", "child", "memory", "stopped", "other"};
inline constexpr std::string_view kFrameKindNames[] = {"native", "kernel", "jit", "python", "perl"};
inline constexpr std::string_view kCutNames[] = {
    "",           "unsampled", "lost",      "too-deep",   "unreadable", "no-unwind-info",
    "no-mapping", "no-file",   "bad-frame", "unsupported"};
inline constexpr std::string_view kWakerKindNames[] = {"",     "thread",  "out-of-scope", "timer",
                                                       "disk", "network", "interrupt"};
constexpr std::string_view Name(State value) { return kStateNames[Index(value)]; }
constexpr std::string_view Name(Reason value) { return kReasonNames[Index(value)]; }
constexpr std::string_view Name(FrameKind value) { return kFrameKindNames[Index(value)]; }
constexpr std::string_view Name(Cut value) { return kCutNames[Index(value)]; }
constexpr std::string_view Name(WakerKind value) { return kWakerKindNames[Index(value)]; }

// A file of code, or "[kernel]", "[vdso]", "[jit]".
struct Module {
  StringId path{};
  StringId build_id{};  // lower-case hexadecimal
  Naming naming{};
  StringId advice{};  // why names are missing, and the remedy
  bool operator==(const Module&) const = default;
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
  bool operator==(const Frame&) const = default;
};

// A stack is its innermost frame and the stack of its callers, which always has a smaller id.
// Stacks can be 100,000 deep: walk them in a loop.
struct Stack {
  StackId callers{};
  FrameId frame{};
  bool operator==(const Stack&) const = default;
};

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
  std::vector<std::pair<StringId, StringId>> labels;  // key and value, in the keys' text order
  bool operator==(const Process&) const = default;
};

// A thread that renames itself, or calls exec, has several rows with one tid.
struct Thread {
  ProcessId process{};
  int32_t tid = 0;
  StringId name{};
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
  bool operator==(const Site&) const = default;
};
inline constexpr std::string_view kThrottled = "cgroup throttled";

struct Sample {
  int64_t time_ns = 0;  // the start of the interval
  int64_t weight_ns = 0;
  ThreadId thread{};
  SiteId site{};
  bool operator==(const Sample&) const = default;
};

// What one thread did in one batch. Its samples share out the first four figures. The rest are
// the kernel's own counters.
struct Ledger {
  ThreadId thread{};
  int64_t running_ns = 0;
  int64_t runnable_ns = 0;
  int64_t blocked_ns = 0;
  int64_t lost_ns = 0;
  int64_t kernel_cpu_ns = 0;
  int64_t voluntary_switches = 0;
  int64_t involuntary_switches = 0;
  int64_t minor_faults = 0;
  int64_t major_faults = 0;
  int64_t read_bytes = 0;  // from and to storage
  int64_t written_bytes = 0;

  int64_t elapsed_ns() const { return running_ns + runnable_ns + blocked_ns + lost_ns; }
  bool operator==(const Ledger&) const = default;
};

// A process's resident memory from this time until its next reading. 0 at its exit.
struct MemoryReading {
  ProcessId process{};
  int64_t time_ns = 0;
  int64_t rss_bytes = 0;
  bool operator==(const MemoryReading&) const = default;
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

// What profiling gave up to stay within its budget. Each level includes those before it.
enum class Shedding : uint8_t { kNone, kLongerPeriod, kNoWakers, kNoScheduler };

// What one batch cost, and how far to trust it.
struct Health {
  int64_t period_ns = 0;
  int64_t cost_ns = 0;      // CPU time of probes, daemon and helpers
  int64_t capacity_ns = 0;  // the batch's length times the online CPUs
  Shedding shedding{};
  std::map<std::string, int64_t> losses;  // events dropped, by cause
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
  bool continuous = false;  // history, which has no last batch
  bool operator==(const Origin&) const = default;
};

}  // namespace perfd
