#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "proto/tables.h"

namespace re2 {
class RE2;
}

namespace perfd {

// A user's regular expression, in RE2's syntax. It matches anywhere in a text.
class Pattern {
 public:
  static absl::StatusOr<Pattern> Compile(const std::string& text);

  const std::string& text() const;
  bool Matches(std::string_view subject) const;

  // Whether it matches in the function's label, or is exactly that label, the module's file name,
  // the source file's name or "file.cc:12".
  bool Matches(const Tables& tables, const Frame& frame) const;

 private:
  std::shared_ptr<const re2::RE2> regex_;
};

// By name: those equal to `wanted`, or if there are none, those that it matches as a pattern. So
// "sh" does not bring in "bash" where there is an "sh", and "g++" needs no escapes.
std::vector<bool> ChooseNames(const std::vector<std::string_view>& names,
                              const std::string& wanted);

}  // namespace perfd
