// Completes what a raw batch knows of its locks.
#pragma once

#include <map>
#include <string>

#include "daemon/collect/raw_batch.h"
#include "daemon/object/background.h"

namespace perfd {

struct NamedLock {
  std::string variable;  // empty unless it is a global
  ThreadId owner{};      // in the raw batch's tables
};

// By the raw batch's site. It waits for files to be read, but not for one that has stalled.
std::map<SiteId, NamedLock> NameLocks(const RawBatch& raw, Background& background);

// By a site's detail.
std::map<StringId, std::string> NameLocks(const RawTasks& tasks, Background& background);

}  // namespace perfd
