#include "cli/ship/state_directory.h"

#include <cstdlib>
#include <filesystem>

#include <fmt/format.h>

#include "cli/fleet/row_binary.h"
#include "proto/channel.h"

namespace perfd {

absl::StatusOr<std::string> StateDirectory(std::string root, const std::string& socket,
                                           const std::string& destination) {
  constexpr std::pair<const char*, const char*> kDefaults[] = {
      {"STATE_DIRECTORY", ""}, {"XDG_STATE_HOME", "/perfd"}, {"HOME", "/.local/state/perfd"}};
  for (const auto& [variable, suffix] : kDefaults) {
    const char* value = std::getenv(variable);
    if (root.empty() && value != nullptr && value[0] != '\0') root = std::string(value) + suffix;
  }
  if (root.empty()) return absl::InvalidArgumentError("$HOME is not set; give --state-dir");
  const std::string source = socket.empty() ? kDefaultSocket : socket;
  return fmt::format("{}/ship-{:016x}", root, RowWriter().Add(source, destination).Hash());
}

absl::Status MakeDirectories(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (!error) return absl::OkStatus();
  return WithRemedy(ErrnoError(path, error.value()), "choose another --state-dir");
}

}  // namespace perfd
