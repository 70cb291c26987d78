// What the kernel, or /proc, says about a process's code.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/object/object_store.h"

namespace perfd {

struct MappedRange {
  bool is_vdso() const { return path == "[vdso]"; }
  bool is_anonymous() const;
  std::string_view file_path() const;  // without " (deleted)"

  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t file_offset = 0;
  FileIdentity identity;
  std::string path;  // or "[vdso]", "//anon" and the like
  bool executable = true;
};

struct ProcessEvent {
  enum class Type { kFork, kExec, kMap, kRecordsLost };
  Type type = Type::kMap;
  int64_t time_ns = 0;  // monotonic
  int32_t pid = 0;
  int32_t tid = 0;
  int32_t parent_pid = 0;  // kFork
  MappedRange range;       // kMap
};

// The ranges of code and of files in the text of /proc/PID/maps.
std::vector<MappedRange> ParseMaps(std::string_view text);

// The field `startstack` of /proc/PID/stat, or 0.
uint64_t ParseStartStack(std::string_view stat);

}  // namespace perfd
