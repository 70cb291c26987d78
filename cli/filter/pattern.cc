#include "cli/filter/pattern.h"

#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "cli/text/labels.h"

namespace perfd {

absl::StatusOr<Pattern> Pattern::Compile(const std::string& text) {
  Pattern pattern;
  pattern.regex_ = std::make_shared<const RE2>(text, RE2::Quiet);
  if (pattern.regex_->ok()) return pattern;
  return absl::InvalidArgumentError(
      fmt::format("'{}' is not a regular expression ({}); put \\Q before text to take it literally",
                  text, pattern.regex_->error()));
}

const std::string& Pattern::text() const { return regex_->pattern(); }

bool Pattern::Matches(std::string_view subject) const {
  return subject == text() || RE2::PartialMatch({subject.data(), subject.size()}, *regex_);
}

bool Pattern::Matches(const Tables& tables, const Frame& frame) const {
  const std::string_view file = BaseName(tables[frame.file]);
  return Matches(FunctionLabel(tables, frame)) || ModuleLabel(tables, frame) == text() ||
         (text().starts_with(file) && (file == text() || LocationLabel(tables, frame) == text()));
}

std::vector<bool> ChooseNames(const std::vector<std::string_view>& names,
                              const std::string& wanted) {
  const absl::StatusOr<Pattern> pattern = Pattern::Compile(wanted);
  const bool exactly = !pattern.ok() || std::ranges::find(names, wanted) != names.end();
  std::vector<bool> chosen;
  chosen.reserve(names.size());
  for (const std::string_view name : names) {
    chosen.push_back(exactly ? name == wanted : pattern->Matches(name));
  }
  return chosen;
}

}  // namespace perfd
