// Names a recorded module from whatever files of the same build can be found now.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/symbolize/debuginfod.h"
#include "object/client/helper_process.h"

namespace perfd {

struct RecordedModule {
  std::string path;
  std::string build_id;
  std::vector<uint64_t> offsets;
  std::vector<uint64_t> entries;  // the offsets at which its unnamed functions start
};

class ModuleNamer {
 public:
  using Warn = std::function<void(std::string_view)>;

  // `servers` may be null.
  ModuleNamer(std::string helper_program, std::vector<std::string> debug_dirs,
              std::unique_ptr<Debuginfod> servers, Warn warn);

  // A location for each of its offsets.
  absl::StatusOr<ObjectNames> Name(const RecordedModule& module);

 private:
  struct MatchingFile {
    UniqueFd fd;
    uint64_t key = 0;
    bool has_code = false;
  };

  MatchingFile Check(UniqueFd fd, const std::string& build_id);
  MatchingFile FindFile(const RecordedModule& module);
  UniqueFd Downloaded(absl::StatusOr<UniqueFd> fetched);
  absl::Status CheckEntries(const HelperFile& file, const RecordedModule& module);
  absl::Status CheckLayout(const HelperFile& file, const RecordedModule& module);

  HelperProcess helper_;
  const std::vector<std::string> debug_dirs_;
  const std::unique_ptr<Debuginfod> servers_;
  const Warn warn_;
  bool warned_of_servers_ = false;
  uint64_t last_key_ = 0;
};

}  // namespace perfd
