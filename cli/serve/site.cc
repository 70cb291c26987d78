#include "cli/serve/site.h"

#include <malloc.h>

#include <fmt/ranges.h>

#include "base/units.h"
#include "cli/serve/choice.h"
#include "cli/source/history_gaps.h"
#include "cli/web/page.h"

namespace perfd {
namespace {

constexpr std::chrono::seconds kLongestQueueing(60);

unsigned HttpStatusOf(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kInvalidArgument:
      return 400;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
      return 404;
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kResourceExhausted:
      return 422;
    default:
      return 503;
  }
}

// Rounded outward.
std::string WindowJson(TimeWindow window) {
  return fmt::format("[{},{}]", window.begin_ns / kMicrosecond,
                     (window.end_ns + kMicrosecond - 1) / kMicrosecond);
}

std::string OverviewRowJson(const OverviewRow& row) {
  JsonObject object;
  object.Text("name", row.name).Text("term", row.term);
  for (size_t load = 0; load < row.levels.size(); ++load) {
    object.Raw(kLoadNames[load], fmt::format("[{:.4g}]", fmt::join(row.levels[load], ",")));
  }
  std::vector<size_t> unusual;
  for (size_t column = 0; column < row.unusual.size(); ++column) {
    if (row.unusual[column]) unusual.push_back(column);
  }
  return object.Raw("unusual", fmt::format("[{}]", fmt::join(unusual, ","))).str();
}

template <class Rows, class ToJson>
std::string JsonOfEach(const Rows& rows, ToJson to_json) {
  std::vector<std::string> elements;
  std::ranges::transform(rows, std::back_inserter(elements), to_json);
  return JsonArray(elements);
}

}  // namespace

absl::StatusOr<std::string> WebSite::AnswerOverview(const WebRequest& request) const {
  const auto* by = std::ranges::find(kGroupByNames, request.Last("by"));
  if (by == std::end(kGroupByNames))
    return absl::InvalidArgumentError("group by process, service or host");
  PERFD_ASSIGN(const Archive::Extent extent, archive_.extent());
  PERFD_ASSIGN(const Choice choice, ReadChoice(request, "", archive_, extent));
  const TimeWindow window = choice.window.value_or(TimeWindow{0, 1});
  PERFD_ASSIGN(const Overview overview,
               archive_.overview(choice.filters, window,
                                 static_cast<GroupBy>(by - std::begin(kGroupByNames))));
  std::vector<TimeWindow> covered = extent.covered.value_or(overview.covered);
  covered.push_back({window.begin_ns, window.begin_ns});
  return JsonObject()
      .Bool("grows", archive_.grows)
      .Raw("whole", extent.whole ? WindowJson(*extent.whole) : "null")
      .Raw("span", WindowJson(window))
      .Raw("gaps", JsonOfEach(FindGaps(std::move(covered), window), WindowJson))
      .Raw("rows", JsonOfEach(overview.rows, OverviewRowJson))
      .Raw("terms", JsonOfEach(overview.terms, JsonString))
      .str();
}

absl::StatusOr<std::string> WebSite::AnswerProfile(const WebRequest& request) const {
  PERFD_ASSIGN(const Archive::Extent extent, archive_.extent());
  PERFD_ASSIGN(const Choice choice, ReadChoice(request, "", archive_, extent));
  PERFD_ASSIGN(const Report report, archive_.report(choice.filters));
  if (request.Last("base") != "1") return ProfileJson(report, nullptr);
  PERFD_ASSIGN(const Choice earlier, ReadChoice(request, "base_", archive_, extent));
  PERFD_ASSIGN(const Report base, archive_.report(earlier.filters));
  if (base.profile().empty() || report.profile().empty()) {
    return absl::FailedPreconditionError(
        "one side has no selected time to compare; choose another");
  }
  return ProfileJson(report, &base);
}

absl::StatusOr<WebResponse> WebSite::Route(const WebRequest& request) {
  PERFD_ASSIGN(const std::string name, gate_.Admit(request));
  if (name.empty()) return WebResponse{200, "text/html; charset=utf-8", ServedPage()};
  const bool is_overview = name == "overview";
  if (!is_overview && name != "profile") return absl::NotFoundError("there is no such page");

  const std::unique_lock turn(is_overview ? overview_turn_ : profile_turn_, kLongestQueueing);
  if (!turn || request.abandoned()) return absl::UnavailableError("the server is busy; try again");
  absl::StatusOr<std::string> json = is_overview ? AnswerOverview(request) : AnswerProfile(request);
  malloc_trim(0);
  PERFD_TRY(json.status());
  return WebResponse{200, "application/json", *std::move(json)};
}

WebResponse WebSite::Answer(const WebRequest& request) {
  absl::StatusOr<WebResponse> response;
  try {
    response = Route(request);
  } catch (const std::bad_alloc&) {
    response = absl::ResourceExhaustedError("out of memory; narrow the selection");
  }
  if (response.ok()) return *std::move(response);
  return {.status = HttpStatusOf(response.status()),
          .body = std::string(Message(response.status()))};
}

}  // namespace perfd
