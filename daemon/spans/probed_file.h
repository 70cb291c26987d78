// Opens the very file that a process runs, for uprobes to be put in. Neither function waits for a
// file that has stalled.
#pragma once

#include <memory>
#include <string>

#include "daemon/object/background.h"
#include "daemon/process/address_space.h"

namespace perfd {

// A uprobe belongs to an inode, and the store may know the same contents by another.
struct ProbedFile {
  std::shared_ptr<ObjectFile> file;
  UniqueFd inode;
};

// A file that the process is about to run. Empty if there is none.
ProbedFile OpenExpected(Background& background, int32_t pid, const std::string& path);

// The inode behind a mapping whose code has a file. Empty unless it has the same contents: a wrong
// file would get breakpoints in the middle of its instructions.
UniqueFd OpenMapped(Background& background, int32_t pid, const Mapping& mapping);

// The same for two files with the same contents.
std::string ContentsKey(const ObjectFile& file);

}  // namespace perfd
