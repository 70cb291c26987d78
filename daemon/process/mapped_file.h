// Opens the file behind a mapping. These wait for its file system, so only workers call them.
#pragma once

#include <memory>

#include "daemon/process/events.h"

namespace perfd {

// Where to look for a file.
struct FileLead {
  MappedRange range;
  int32_t tid = 0;           // that mapped it
  int32_t relative_pid = 0;  // probably shares its root directory, and may outlive it
  int64_t mapped_ns = 0;     // monotonic; 0 if unknown
};

struct MappedFile {
  std::shared_ptr<ObjectFile> file;  // null if it is gone, or generated
  bool generated = false;            // it holds a JIT's code, and no program
};

MappedFile OpenMappedFile(ObjectStore& objects, const FileLead& lead);

}  // namespace perfd
