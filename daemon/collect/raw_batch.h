// What the probes have reported since the last batch: unwound, with the stacks' bytes dropped, but
// not yet named or weighed. Times are monotonic.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "bpf/records.h"
#include "daemon/capture/wakeup_reader.h"
#include "daemon/memory/page_change.h"
#include "daemon/process/address_space.h"
#include "proto/tables.h"

namespace perfd {

// Names a thread for the whole capture, through renames, exec and the reuse of its id.
enum class ThreadSerial : uint64_t {};

// A thread seen at a site. Unless the site is exact, the weight is only an estimate.
struct RawSample {
  ThreadSerial serial{};
  Sample sample;
};

// A thread's totals since it came into scope.
struct RawLedger {
  ThreadSerial serial{};
  ThreadId thread{};
  int64_t time_ns = 0;
  perfd_totals totals{};
  perfd_counters counters{};
  perfd_wait open_wait{};
  SiteId open_site{};           // where it is blocked, in the first ledger of that wait
  int64_t open_site_ns = 0;     // when it was seen there
  SiteId woken_by{};            // only a waker, if it has been woken and has yet to run
  bool open_site_sent = false;  // in this ledger or an earlier one
  bool exiting = false;
  bool gone = false;  // nothing more will be heard of it
  uint32_t creator_serial = 0;
  int32_t own_tid = 0;
};

// What is known of the lock that a site waits for, before its file and its process are looked at.
struct RawLock {
  Code code;            // the nearest file below it, in case it is a global of that
  uint64_t offset = 0;  // as if the file's mapping went on that far
  int32_t pid = 0;
  int32_t owner_tid = 0;  // in the process's own namespace; perhaps no thread's at all
};

// Where the memory that a process has at its first reading came from.
enum class MemoryOrigin : uint8_t { kThisCapture, kEarlier, kParent };

struct RawReading {
  MemoryReading row;
  uint64_t start_stack = 0;  // differs from one exec to the next
  MemoryOrigin origin{};
};

struct RawFault {
  FaultId id{};
  ThreadId thread{};
  SiteId site{};
};

// The caller is a stack of one frame, so that it is named with the others.
struct Calls {
  CallCount row;
  StackId caller{};
};

struct RawTables {
  TableBuilder builder;           // its native frames have no names yet
  std::map<ModuleId, Code> code;  // behind each module of those frames
};

// A task's time on a thread. Its site has no more of a stack than the task's own function.
struct TaskOnThread {
  Sample sample;
  int32_t own_tid = 0;  // or 0 if it is not known
};

// The first row of a RawTasks's modules, which is that of all its native frames.
inline constexpr auto kProgramModule = static_cast<ModuleId>(1);

// What the tasks of one process did. Their rows have no process yet.
struct RawTasks : RawTables {
  int32_t pid = 0;
  std::vector<Sample> samples;
  std::vector<TaskOnThread> on_threads;
  std::map<StringId, uint64_t> global_locks;  // by a site's detail, as RawLock::offset
  std::vector<std::string> notices;
};

struct RawBatch : RawTables {
  // Notes a file or process that has cost stacks or names by not answering.
  void NoteStall(const std::string& name) {
    constexpr size_t kMostNamed = 32;
    if (stalled.size() < kMostNamed) stalled.insert(name);
  }

  std::vector<RawSample> samples;
  std::vector<RawLedger> ledgers;
  std::map<SiteId, RawLock> locks;
  LoggedWakeups wakeups;
  std::vector<RawReading> memory;
  std::vector<RawFault> faults;
  PageChanges pages;
  std::vector<EventSample> events;
  std::vector<Span> spans;
  std::vector<Calls> calls;
  std::vector<LateName> late_names;
  std::vector<RawTasks> tasks;
  std::map<std::string, int64_t> losses;
  int64_t trap_ns = 0;  // of the running samples, in the traps of our uprobes
  std::vector<std::string> notices;
  std::set<std::string> stalled;
};

}  // namespace perfd
