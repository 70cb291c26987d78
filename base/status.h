// The one error style. A message that reaches a user is one line: the cause, then the remedy.
#pragma once

#include <cerrno>
#include <string_view>
#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

namespace perfd {

// "WHAT: No such file or directory", with the matching code.
absl::Status ErrnoError(std::string_view what, int error = errno);

// An error of `code`. Debian's Abseil has a string_view type of its own, which this hides.
absl::Status Error(absl::StatusCode code, std::string_view message);

// The same code, as "CONTEXT: message" or "message; REMEDY". An OK status passes through.
absl::Status WithContext(const absl::Status& status, std::string_view context);
absl::Status WithRemedy(const absl::Status& status, std::string_view remedy);

inline std::string_view Message(const absl::Status& status) {
  return {status.message().data(), status.message().size()};
}

}  // namespace perfd

// Returns the status from the calling function unless it is OK.
#define PERFD_TRY(expression)                                                        \
  do {                                                                               \
    if (absl::Status try_status = (expression); !try_status.ok()) return try_status; \
  } while (false)

// PERFD_ASSIGN(auto x, F()) unwraps a StatusOr, or returns its error.
#define PERFD_ASSIGN(target, expression) \
  PERFD_ASSIGN_VIA(PERFD_JOIN(assigned_, __COUNTER__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define PERFD_ASSIGN_VIA(holder, target, expression)   \
  auto holder = (expression);                          \
  if (!holder.ok()) return std::move(holder).status(); \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)
#define PERFD_JOIN(a, b) PERFD_JOIN_EXPANDED(a, b)
#define PERFD_JOIN_EXPANDED(a, b) a##b
