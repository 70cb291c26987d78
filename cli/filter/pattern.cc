#include "cli/filter/pattern.h"

#include <algorithm>

#include <fmt/core.h>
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

std::vector<bool> Pattern::MatchFrames(const Tables& tables) const {
  const FrameKeys functions = KeyByFunction(tables);
  std::vector<bool> by_function;
  by_function.reserve(functions.names.size());
  for (const std::string& name : functions.names) by_function.push_back(Matches(name));

  std::vector<bool> matches(tables.frames.size());
  for (size_t id = 1; id < matches.size(); ++id) {
    const Frame& frame = tables.frames[id];
    const std::string_view file = BaseName(tables[frame.file]);
    matches[id] =
        by_function[functions.of_frame[id]] || ModuleLabel(tables, frame) == text() ||
        (text().starts_with(file) && (file == text() || LocationLabel(tables, frame) == text()));
  }
  return matches;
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
