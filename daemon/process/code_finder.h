// Finds the file behind a mapping, even after its process has gone. Files are opened in the
// background. Not thread-safe.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "daemon/object/background.h"
#include "daemon/process/address_space.h"
#include "daemon/process/events.h"

namespace perfd {

class CodeFinder {
 public:
  // `background` must outlive this.
  explicit CodeFinder(Background& background) : background_(background) {}

  // Never null, but its file may come later. `tid` mapped the range. `relative_pid` is a process
  // that probably shares its root directory and may outlive it.
  std::shared_ptr<Code> Find(const MappedRange& range, int32_t tid, int32_t relative_pid);

  // Gives the code its file, if that has been opened by now.
  Readiness Update(Code& code);

  // Forgets code that nothing maps and that has not been asked for since `before_ns`.
  void Forget(int64_t before_ns);

  // Where to look for a file.
  struct Lead {
    MappedRange range;
    int32_t tid = 0;
    int32_t relative_pid = 0;
  };

 private:
  struct Entry {
    std::shared_ptr<Code> code;
    int64_t used_ns = 0;
  };
  struct Opening {
    Pending<std::shared_ptr<ObjectFile>> file;
    std::optional<Lead> next;  // from a later process, in case the first has gone
  };

  void Open(const Code& code, Lead lead);

  Background& background_;
  std::map<std::pair<FileIdentity, std::string>, Entry> known_;
  absl::flat_hash_map<uint64_t, Opening> openings_;  // by the code's serial
  uint64_t last_serial_ = 0;
};

}  // namespace perfd
