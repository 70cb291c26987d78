// Finds the file behind a mapping, even after its process has gone.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "daemon/process/address_space.h"
#include "daemon/process/events.h"

namespace perfd {

class CodeFinder {
 public:
  explicit CodeFinder(ObjectStore& objects) : objects_(objects) {}

  // Never null. `tid` mapped the range. `relative_pid` is a process that probably shares its root
  // directory and may outlive it.
  std::shared_ptr<Code> Find(const MappedRange& range, int32_t tid, int32_t relative_pid);

  // Forgets code that nothing maps and that has not been asked for since `before_ns`.
  void Forget(int64_t before_ns);

 private:
  struct Entry {
    std::shared_ptr<Code> code;
    int64_t used_ns = 0;
  };

  std::shared_ptr<ObjectFile> OpenFile(const MappedRange& range, const std::string& path,
                                       int32_t tid, int32_t relative_pid);

  ObjectStore& objects_;
  std::map<std::pair<FileIdentity, std::string>, Entry> known_;
  uint64_t last_serial_ = 0;
};

}  // namespace perfd
