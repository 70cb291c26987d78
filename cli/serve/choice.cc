#include "cli/serve/choice.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/numbers.h"
#include "base/units.h"

namespace perfd {
namespace {

constexpr size_t kMostRequestTerms = 32;
constexpr size_t kLongestTermBytes = 512;

// Whether the given name or pattern takes the wanted one, which is no pattern itself.
bool IsPartOf(const std::string& wanted, const std::string& given) {
  const absl::StatusOr<Pattern> pattern = Pattern::Compile(given);
  return wanted.find_first_of("|*?[{\\") == std::string::npos && pattern.ok() &&
         pattern->Matches(wanted);
}

// A filter's values are alternatives, so more of them would widen what the command line chose.
bool NarrowTo(std::vector<std::string>& values, const std::vector<std::string>& wanted,
              bool are_names) {
  const auto is_given = [&](const std::string& value) {
    return std::ranges::any_of(values, [&](const std::string& given) {
      return value == given || (are_names && IsPartOf(value, given));
    });
  };
  if (!values.empty() && !std::ranges::all_of(wanted, is_given)) return false;
  values = wanted;
  return true;
}

absl::Status ApplyTerms(const std::vector<std::string>& terms, Filters& filters) {
  std::map<std::string, std::vector<std::string>> wanted;
  for (const std::string& term : terms) {
    const size_t equals = term.find('=');
    if (equals == 0 || equals == std::string::npos || term.size() > kLongestTermBytes ||
        terms.size() > kMostRequestTerms) {
      return absl::InvalidArgumentError(
          fmt::format("narrow by up to {} terms such as process=nginx, host=web1 or version=41",
                      kMostRequestTerms));
    }
    wanted[term.substr(0, equals)].push_back(term.substr(equals + 1));
  }
  for (const auto& entry : wanted) {
    const std::string& key = entry.first;
    std::vector<std::string> of_label;
    for (const auto& [name, value] : filters.labels) {
      if (name == key) of_label.push_back(value);
    }
    std::vector<std::string>& values = key == "process"  ? filters.processes
                                       : key == "host"   ? filters.hosts
                                       : key == "cgroup" ? filters.cgroups
                                                         : of_label;
    if (!NarrowTo(values, entry.second, key == "process" || key == "host")) {
      return absl::PermissionDeniedError(
          fmt::format("the command line has chosen the {} already", key));
    }
    if (&values != &of_label) continue;
    std::erase_if(filters.labels, [&](const auto& label) { return label.first == key; });
    for (const std::string& value : values) filters.labels.emplace_back(key, value);
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> TimeOr(const std::string& text, int64_t otherwise_ns) {
  if (text.empty()) return otherwise_ns;
  const int64_t us = NumberIn<int64_t>(text).value_or(-1);
  if (us >= 0 && us < INT64_MAX / kMicrosecond) return us * kMicrosecond;
  return absl::InvalidArgumentError("a time is a whole number of microseconds since 1970");
}

}  // namespace

absl::StatusOr<Choice> ReadChoice(const WebRequest& request, const std::string& prefix,
                                  const Archive& archive, const Archive::Extent& extent) {
  Choice choice{archive.filters};
  Filters& filters = choice.filters;
  PERFD_TRY(ApplyTerms(request.All(prefix + "only"), filters));
  if (request.Last("tasks") == "1") filters.tasks = TaskChoice::kInPlaceOfThreads;
  if (!extent.whole) return choice;

  const TimeWindow whole = *extent.whole;
  PERFD_ASSIGN(const int64_t last_ns, TimeOr(request.Last(prefix + "last"), whole.end_ns));
  PERFD_ASSIGN(const int64_t since_ns,
               TimeOr(request.Last(prefix + "since"), whole.end_ns - last_ns));
  PERFD_ASSIGN(const int64_t until_ns, TimeOr(request.Last(prefix + "until"), whole.end_ns));
  const TimeWindow window{std::max(since_ns, whole.begin_ns), std::min(until_ns, whole.end_ns)};
  if (window.begin_ns >= window.end_ns) {
    return absl::NotFoundError(fmt::format("nothing is kept of that time; choose one from {} to {}",
                                           FormatTime(whole.begin_ns), FormatTime(whole.end_ns)));
  }
  choice.window = window;
  if (archive.grows || window.begin_ns > whole.begin_ns || window.end_ns < whole.end_ns) {
    filters.since = {TimeSpec::Kind::kUnix, window.begin_ns};
    filters.until = {TimeSpec::Kind::kUnix, window.end_ns};
  }
  return choice;
}

}  // namespace perfd
