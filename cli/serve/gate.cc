#include "cli/serve/gate.h"

#include <algorithm>
#include <cstdlib>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

namespace perfd {
namespace {

// A forwarded port need not be ours.
std::string WithoutPort(const std::string& authority) {
  const size_t colon = authority.rfind(':');
  const bool has_port = colon != std::string::npos &&
                        authority.find_first_not_of("0123456789", colon + 1) == std::string::npos;
  return absl::AsciiStrToLower(has_port ? authority.substr(0, colon) : authority);
}

// How long it takes says nothing of how much was right.
bool StartsWithSecret(std::string_view text, std::string_view secret) {
  if (text.size() < secret.size()) return false;
  unsigned difference = 0;
  for (size_t at = 0; at < secret.size(); ++at) difference |= text[at] ^ secret[at];
  return difference == 0;
}

}  // namespace

Gate::Gate(std::vector<std::string> names) : names_(std::move(names)) {
  names_.insert(names_.end(), {"localhost", "127.0.0.1", "[::1]"});
  for (std::string& name : names_) name = WithoutPort(name);
  for (int word = 0; word < 4; ++word) token_ += fmt::format("{:08x}", arc4random());
}

absl::StatusOr<std::string> Gate::Admit(const WebRequest& request) const {
  const std::string host = request.host.value_or("");
  const std::string name = WithoutPort(host);
  if (name != request.local_address && std::ranges::count(names_, name) == 0) {
    return absl::PermissionDeniedError(
        "this server is not known by that name; add it with --allow-host");
  }
  if (request.origin && request.origin != "http://" + host && request.origin != "https://" + host) {
    return absl::PermissionDeniedError("another site's page may not ask this server");
  }
  const std::string prefix = "/" + token_ + "/";
  if (!StartsWithSecret(request.path, prefix)) {
    return absl::PermissionDeniedError("open the whole address that `perfd-ctl serve` printed");
  }
  return request.path.substr(prefix.size());
}

}  // namespace perfd
