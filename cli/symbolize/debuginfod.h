// The servers in $DEBUGINFOD_URLS.
#pragma once

#include <memory>
#include <string>

#include "base/owner.h"
#include "base/status.h"

struct debuginfod_client;

namespace perfd {

// libdebuginfod brings curl and TLS with it, so it is loaded only here, and only if needed.
class Debuginfod {
 public:
  // Null if no server is named.
  static absl::StatusOr<std::unique_ptr<Debuginfod>> FromEnvironment();

  // From the library's cache, or else a server. kNotFound if none has it.
  absl::StatusOr<UniqueFd> DebugFile(const std::string& build_id) const;
  absl::StatusOr<UniqueFd> Executable(const std::string& build_id) const;

 private:
  using Find = int (*)(debuginfod_client*, const unsigned char*, int, char**);
  absl::StatusOr<UniqueFd> Fetch(Find find, const std::string& build_id) const;

  std::shared_ptr<debuginfod_client> client_;
  Find find_debug_file_ = nullptr;
  Find find_executable_ = nullptr;
};

}  // namespace perfd
