// The programs that each pid has run lately, and their mappings over time. Not thread-safe.
#pragma once

#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "daemon/process/code_finder.h"

namespace perfd {

struct Interpreter;

// One program in one process, from a fork or an exec until the next exec.
struct Image {
  AddressSpace space;
  std::string executable;
  int64_t from_ns = 0;
  int64_t used_ns = 0;
  // Where its main stack begins, which address randomisation makes a fingerprint of the exec.
  uint64_t start_stack = 0;
  int32_t parent_pid = 0;
  int32_t fork_depth = 0;
  bool known = false;  // seen from its beginning, or read from /proc since
  // Kept by InterpreterFinder.
  std::shared_ptr<const Interpreter> interpreter;
  size_t files_examined = 0;
};

// A process as a probe saw it.
struct Seen {
  int32_t pid = 0;
  int32_t tid = 0;
  int32_t parent_pid = 0;
  int64_t time_ns = 0;
  uint64_t start_stack = 0;  // 0 if it had no user memory
};

class ProcessTable {
 public:
  // The kernel reports on every process. With `everyone`, all are followed. Otherwise reports are
  // dropped unless Find has named the process, or it descends from one that it named.
  ProcessTable(ObjectStore& objects, bool everyone, int32_t max_fork_depth)
      : finder_(objects), everyone_(everyone), max_fork_depth_(max_fork_depth) {}

  void Follow(int32_t pid) { At(pid, 0); }

  // Events must come in order of time, and before any Find for a later time.
  void Apply(const ProcessEvent& event);

  // The image that was running. If events do not account for it, it is read from /proc, provided
  // that the same program is still running; else it has no mappings. The reference lasts until
  // the next call.
  Image& Find(const Seen& seen);

  // Drops whatever has been neither found nor changed since this time.
  void Forget(int64_t before_ns);

  size_t size() const { return images_.size(); }

 private:
  Image& At(int32_t pid, int64_t time_ns);
  void Fork(const ProcessEvent& event);
  void AddRange(Image& image, const MappedRange& range, int32_t tid, int64_t time_ns);
  bool ReadFromProc(Image& image, int32_t tid);

  CodeFinder finder_;
  bool everyone_;
  int32_t max_fork_depth_;
  absl::flat_hash_map<int32_t, std::vector<Image>> images_;  // by pid, oldest first
};

}  // namespace perfd
