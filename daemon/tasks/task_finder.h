// Tells which processes can have tasks, and how to read them. Not thread-safe.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "daemon/process/process_table.h"
#include "daemon/tasks/task_process.h"

namespace perfd {

class TaskFinder {
 public:
  // Its `from_ns` is left to the caller.
  std::optional<TaskSource> Find(const perfd_header& header, const Image& image);

 private:
  struct GoFile;

  std::optional<TaskSource> FindGo(const Image& image);

  absl::flat_hash_map<uint64_t, std::shared_ptr<GoFile>> go_files_;  // by ObjectFile::id
};

}  // namespace perfd
