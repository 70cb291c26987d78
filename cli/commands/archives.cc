#include "cli/commands/archives.h"

#include <filesystem>
#include <mutex>

#include "cli/fleet/selection.h"
#include "cli/fleet/timeline.h"
#include "cli/source/history.h"
#include "cli/web/page.h"

namespace perfd {
namespace {

constexpr int64_t kBrowsedFleetNs = 7 * kDay;
// Past this a selection of history has totals and no timeline, so that it opens within a second.
constexpr int64_t kMostBrowsedSamples = 200'000;

// The part of the data's times that the command line takes.
absl::StatusOr<TimeWindow> WithinFilters(TimeWindow data, TimeWindow reference,
                                         const Filters& filters) {
  PERFD_ASSIGN(const TimeWindow wanted, ResolveWindow(filters.since, filters.until, reference));
  const TimeWindow window{std::max(data.begin_ns, wanted.begin_ns),
                          std::min(data.end_ns, wanted.end_ns)};
  if (window.begin_ns < window.end_ns) return window;
  return absl::NotFoundError("the data runs from " + FormatTime(data.begin_ns) + " to " +
                             FormatTime(data.end_ns) + "; change --since or --until");
}

TimeWindow HullOf(const std::vector<TimeWindow>& windows) {
  return {std::ranges::min(windows, {}, &TimeWindow::begin_ns).begin_ns,
          std::ranges::max(windows, {}, &TimeWindow::end_ns).end_ns};
}

absl::StatusOr<Archive::Extent> ExtentOfFiles(const ProfileSource& source,
                                              const Invocation& invocation) {
  for (const std::string& path : source.files) {
    if (std::error_code unknown; path == "-" || std::filesystem::is_fifo(path, unknown)) {
      return absl::InvalidArgumentError(
          "serve reads its source again and again; save the pipe to a file");
    }
  }
  PERFD_ASSIGN(const OpenSource open, source.Open(invocation));
  std::vector<TimeWindow> batches;
  const auto note = [&](const DecodedBatch& decoded) {
    if (decoded.batch.end_ns != 0)
      batches.push_back({decoded.batch.begin_ns, decoded.batch.end_ns});
    return absl::OkStatus();
  };
  PERFD_TRY(open.source.read({}, note).status());
  if (batches.empty()) return Archive::Extent{};
  PERFD_ASSIGN(const TimeWindow whole,
               WithinFilters(HullOf(batches), HullOf(batches), source.filters));
  return Archive::Extent{whole};
}

// Reads the files again only once one of them has changed.
class WatchedFiles {
 public:
  absl::StatusOr<Archive::Extent> Extent(const ProfileSource& source,
                                         const Invocation& invocation) {
    std::vector<std::filesystem::file_time_type> times;
    for (const std::string& path : source.files) {
      std::error_code missing;
      times.push_back(std::filesystem::last_write_time(path, missing));
    }
    const std::lock_guard lock(mutex_);
    if (std::exchange(times_, times) != times) extent_ = ExtentOfFiles(source, invocation);
    return extent_;
  }

 private:
  std::mutex mutex_;
  std::vector<std::filesystem::file_time_type> times_;
  absl::StatusOr<Archive::Extent> extent_;
};

absl::StatusOr<Archive::Extent> ExtentOfHistory(const Filters& filters,
                                                const Invocation& invocation) {
  PERFD_ASSIGN(std::vector<TimeWindow> segments,
               HistorySegments({invocation.socket, invocation.standalone}));
  if (segments.empty())
    return absl::NotFoundError("the daemon's history is empty; see `perfd-ctl status`");
  PERFD_ASSIGN(const TimeWindow whole, WithinFilters(HullOf(segments), {0, UnixNs()}, filters));
  return Archive::Extent{whole, std::move(segments)};
}

void BrowseFleet(const ProfileSource& source, Archive& archive) {
  archive.extent = [source]() -> absl::StatusOr<Archive::Extent> {
    PERFD_ASSIGN(ClickHouse server, ClickHouse::Create(source.fleet_url, source.fleet_options));
    Filters filters = source.filters;
    if (!filters.since) filters.since = {TimeSpec::Kind::kUnix, UnixNs() - kBrowsedFleetNs};
    PERFD_ASSIGN(const TimeWindow whole, FleetExtent(server, filters));
    return Archive::Extent{whole};
  };
  archive.overview = [source](const Filters& filters, TimeWindow window, GroupBy group_by) {
    const auto read = [&](const ReadRequest&,
                          const BatchVisitor& visit) -> absl::StatusOr<Warnings> {
      PERFD_ASSIGN(ClickHouse server, ClickHouse::Create(source.fleet_url, source.fleet_options));
      PERFD_TRY(
          ReadFleetTimeline(server, filters, kOverviewColumns, group_by == GroupBy::kHost, visit));
      return Warnings();
    };
    return TakeOverview({read}, {}, window, group_by);
  };
}

}  // namespace

absl::StatusOr<Archive> OpenArchive(ProfileSource source, const Invocation& invocation,
                                    const CodeOptions& code) {
  const bool of_fleet = !source.fleet_url.empty();
  const bool of_history = !of_fleet && source.files.empty() &&
                          (AsksForHistory(source.filters) || access(kDefaultSource, F_OK) != 0);
  if (of_history && source.max_samples == 0) source.max_samples = kMostBrowsedSamples;
  if (!of_fleet && !of_history && source.files.empty()) source.files = {kDefaultSource};
  for (const std::string& selector :
       of_fleet ? std::exchange(source.files, {}) : std::vector<std::string>()) {
    PERFD_TRY(ApplySelector(selector, source.filters));
  }
  const auto with = [source](const Filters& filters) {
    ProfileSource narrowed = source;
    narrowed.filters = filters;
    return narrowed;
  };
  Archive archive{.filters = source.filters, .grows = of_fleet || of_history};
  archive.report = [=](const Filters& filters) {
    return with(filters).RunReport(invocation, PageNeeds(), PageOptions(code));
  };
  archive.overview = [=](const Filters& filters, TimeWindow window,
                         GroupBy group_by) -> absl::StatusOr<Overview> {
    PERFD_ASSIGN(const OpenSource open, with(filters).Open(invocation));
    return TakeOverview(open.source, open.filters, window, group_by);
  };
  if (of_fleet) {
    BrowseFleet(source, archive);
  } else if (of_history) {
    archive.extent = [=] { return ExtentOfHistory(source.filters, invocation); };
  } else {
    archive.extent = [=, files = std::make_shared<WatchedFiles>()] {
      return files->Extent(source, invocation);
    };
  }
  PERFD_TRY(archive.extent().status());
  return archive;
}

}  // namespace perfd
