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
#include "daemon/process/mapped_file.h"

namespace perfd {

class CodeFinder {
 public:
  // `background` must outlive this.
  explicit CodeFinder(Background& background) : background_(background) {}

  // Never null, but its file may come later.
  std::shared_ptr<Code> Find(FileLead lead);

  // Gives the code its file, or finds it anonymous, if the file has been opened by now.
  Readiness Update(Code& code);

  // Forgets code that nothing maps and that has not been asked for since `before_ns`.
  void Forget(int64_t before_ns);

 private:
  struct Entry {
    std::shared_ptr<Code> code;
    int64_t used_ns = 0;
  };
  struct Opening {
    Pending<MappedFile> file;
    std::optional<FileLead> next;  // from a later process, in case the first has gone
  };

  void Open(const Code& code, FileLead lead);

  Background& background_;
  std::map<std::pair<FileIdentity, std::string>, Entry> known_;
  absl::flat_hash_map<uint64_t, Opening> openings_;  // by the code's serial
  uint64_t last_serial_ = 0;
};

}  // namespace perfd
