// The programs that each pid has run lately, and their mappings over time. Not thread-safe.
#pragma once

#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "daemon/process/code_finder.h"
#include "daemon/process/snapshot.h"

namespace perfd {

struct Interpreter;

// One program in one process, from a fork or an exec until the next exec.
struct Image {
  AddressSpace space;
  std::string executable;
  // Shared with the children that it forks, since it may become known only after they start.
  std::shared_ptr<Arguments> command = std::make_shared<Arguments>();
  int64_t from_ns = 0;
  int64_t used_ns = 0;
  // Where its main stack begins, which address randomisation makes a fingerprint of the exec.
  uint64_t start_stack = 0;
  int32_t parent_pid = 0;
  int32_t fork_depth = 0;
  bool known = false;  // seen from its beginning, or read from /proc since
  // While it is being read from /proc. Mappings that are reported from then on are kept.
  Pending<std::optional<ProcessSnapshot>> snapshot;
  int64_t snapshot_asked_ns = 0;
  // `space.files_added()`, less those that are still being opened.
  size_t files_opened = 0;
  // Kept by InterpreterFinder.
  std::shared_ptr<const Interpreter> interpreter;
  size_t files_examined = 0;
  size_t files_reported = 0;  // to Collector's watcher of programs
};

// A process as a probe saw it.
struct Seen {
  int32_t pid = 0;
  int32_t tid = 0;
  int32_t parent_pid = 0;
  int64_t time_ns = 0;
  uint64_t start_stack = 0;  // 0 if it had no user memory
  std::string_view name;
};

class ProcessTable {
 public:
  // The kernel reports on every process. With `everyone`, all are followed. Otherwise reports are
  // dropped unless Find has named the process, or it descends from one that it named.
  // `background` must outlive this.
  ProcessTable(Background& background, bool everyone, int32_t max_fork_depth, bool commands)
      : background_(background),
        finder_(background),
        everyone_(everyone),
        max_fork_depth_(max_fork_depth),
        commands_(commands) {}

  void Follow(int32_t pid) { At(pid, 0); }

  // Events must come in order of time, and before any Find for a later time.
  void Apply(const ProcessEvent& event);

  // The image that was running. If events do not account for it, it is read from /proc in the
  // background, provided that the same program is still running; else it has no mappings. The
  // reference lasts until the next Apply, Find or Forget.
  Image& Find(const Seen& seen);

  // Takes in the mappings and files that have been read by now.
  Readiness Update(Image& image);
  Readiness Update(Code& code) { return finder_.Update(code); }

  // For a process whose address space a probe found locked. It is among the workers' stalls for as
  // long as that lasts.
  void WatchLock(const Seen& seen);
  // For a stack that a probe found swapped out, so that a later one finds it whole.
  void BringInStack(const Seen& seen, uint64_t address, size_t bytes);

  // Drops whatever has been neither found nor changed since this time.
  void Forget(int64_t before_ns);

  size_t size() const { return images_.size(); }

 private:
  Image& At(int32_t pid, int64_t time_ns);
  void Fork(const ProcessEvent& event);
  void AddRange(Image& image, const MappedRange& range, int32_t tid, int64_t time_ns);
  void AskForSnapshot(Image& image, const Seen& seen);
  void ApplySnapshot(Image& image);

  Background& background_;
  CodeFinder finder_;
  absl::flat_hash_map<int32_t, Pending<bool>> lock_watches_;  // by pid
  absl::flat_hash_map<int32_t, Pending<bool>> swap_ins_;      // by tid
  bool everyone_;
  int32_t max_fork_depth_;
  bool commands_;                                            // are read from /proc
  absl::flat_hash_map<int32_t, std::vector<Image>> images_;  // by pid, oldest first
};

}  // namespace perfd
