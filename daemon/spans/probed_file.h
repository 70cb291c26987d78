// The file that a process runs, for uprobes to be put in. A uprobe belongs to an inode.
#pragma once

#include <memory>
#include <string>

#include "daemon/object/background.h"

namespace perfd {

// A file that the process is about to run. Null if there is none, or it has stalled.
std::shared_ptr<ObjectFile> OpenExpected(Background& background, int32_t pid,
                                         const std::string& path);

// The same for every opening of one inode.
std::string InodeKey(const ObjectFile& file);

}  // namespace perfd
