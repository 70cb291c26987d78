#include "cli/symbolize/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include <cstdlib>

#include <fmt/format.h>

#include "object/client/debug_files.h"

#define PERFD_LOAD(library, function) \
  reinterpret_cast<decltype(&(function))>(dlsym(library, #function))

namespace perfd {

absl::StatusOr<std::unique_ptr<Debuginfod>> Debuginfod::FromEnvironment() {
  const char* urls = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
  if (urls == nullptr || *urls == '\0') return nullptr;
  void* library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
  if (library == nullptr) {
    return absl::UnavailableError(
        fmt::format("cannot use DEBUGINFOD_URLS: {}; install libdebuginfod1", dlerror()));
  }
  auto servers = std::make_unique<Debuginfod>();
  servers->client_.reset(PERFD_LOAD(library, debuginfod_begin)(),
                         PERFD_LOAD(library, debuginfod_end));
  servers->find_debug_file_ = PERFD_LOAD(library, debuginfod_find_debuginfo);
  servers->find_executable_ = PERFD_LOAD(library, debuginfod_find_executable);
  if (!servers->client_) return absl::UnavailableError("cannot start libdebuginfod");
  return servers;
}

absl::StatusOr<UniqueFd> Debuginfod::Fetch(Find find, const std::string& build_id) const {
  if (!IsBuildId(build_id)) return absl::NotFoundError("no build id");
  const int fd =
      find(client_.get(), reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, nullptr);
  if (fd < 0) return ErrnoError("cannot fetch from DEBUGINFOD_URLS", -fd);
  return UniqueFd(fd);
}

absl::StatusOr<UniqueFd> Debuginfod::DebugFile(const std::string& build_id) const {
  return Fetch(find_debug_file_, build_id);
}

absl::StatusOr<UniqueFd> Debuginfod::Executable(const std::string& build_id) const {
  return Fetch(find_executable_, build_id);
}

}  // namespace perfd
