#include "base/status.h"

#include <string>

namespace perfd {

absl::Status ErrnoError(std::string_view what, int error) {
  return absl::ErrnoToStatus(error, {what.data(), what.size()});
}

absl::Status Error(absl::StatusCode code, std::string_view message) {
  return {code, {message.data(), message.size()}};
}

absl::Status WithContext(const absl::Status& status, std::string_view context) {
  return Error(status.code(), std::string(context).append(": ").append(Message(status)));
}

absl::Status WithRemedy(const absl::Status& status, std::string_view remedy) {
  return Error(status.code(), std::string(Message(status)).append("; ").append(remedy));
}

}  // namespace perfd
