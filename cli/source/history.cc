#include "cli/source/history.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/source/history_gaps.h"
#include "proto/control.pb.h"

namespace perfd {
namespace {

// Reads each segment afresh, so that nothing in one can spoil the next.
class SegmentsReader {
 public:
  SegmentsReader(BatchVisitor visit, Warnings& warnings)
      : visit_(std::move(visit)), warnings_(warnings) {}

  absl::Status Feed(const pb::Data& data) {
    if (data.segment() != number_) {
      PERFD_TRY(EndSegment());
      number_ = data.segment();
      reader_.emplace();
    }
    if (reader_.has_value()) reader_->Feed(data.stream());
    return Drain();
  }

  absl::Status EndSegment() {
    if (reader_.has_value()) reader_->EndOfInput();
    return Drain();
  }

 private:
  absl::Status Drain() {
    while (reader_.has_value()) {
      absl::StatusOr<std::optional<DecodedBatch>> next = reader_->Next();
      if (!next.ok()) {
        warnings_.push_back(
            fmt::format("segment {} of history is damaged: {}", number_, Message(next.status())));
        reader_.reset();
      } else if (next->has_value()) {
        PERFD_TRY(visit_(**next));
      } else {
        break;
      }
    }
    return absl::OkStatus();
  }

  const BatchVisitor visit_;
  Warnings& warnings_;
  uint64_t number_ = 0;
  std::optional<StreamReader> reader_;  // none after damage
};

bool Overlaps(const Batch& batch, TimeWindow window) {
  const auto early_enough = [=](const Sample& sample) { return sample.time_ns < window.end_ns; };
  return batch.end_ns > window.begin_ns &&
         (batch.begin_ns < window.end_ns || std::ranges::any_of(batch.samples, early_enough));
}

pb::Request HistoryRequestFor(TimeWindow window, const ReadRequest& wanted) {
  pb::Request request;
  pb::HistoryRequest& history = *request.mutable_history();
  history.set_since_ns(window.begin_ns);
  history.set_until_ns(window.end_ns);
  history.set_totals_suffice(wanted.totals_suffice);
  history.set_quick_rows(wanted.quick_rows);
  history.mutable_tids()->Add(wanted.tids.begin(), wanted.tids.end());
  pb::ProcessFilter& processes = *history.mutable_processes();
  processes.mutable_pids()->Add(wanted.pids.begin(), wanted.pids.end());
  for (const std::string& name : wanted.names) processes.add_names(name);
  for (const std::string& cgroup : wanted.cgroups) processes.add_cgroups(cgroup);
  return request;
}

// Time that the daemon left out still counts toward the profile's length.
absl::Status VisitSkipped(const pb::Segments& skipped, const BatchVisitor& visit) {
  const Tables tables;
  const Origin none;
  for (const pb::Segment& segment : skipped.segments()) {
    DecodedBatch empty{{segment.begin_ns(), segment.end_ns()}, tables, none, true};
    PERFD_TRY(visit(empty));
  }
  return absl::OkStatus();
}

absl::StatusOr<Warnings> ReadStored(const Daemon& daemon, TimeWindow window,
                                    const ReadRequest& wanted, const BatchVisitor& visit) {
  bool found = false;
  const BatchVisitor select = [&](DecodedBatch& decoded) {
    const bool overlaps = Overlaps(decoded.batch, window);
    found = found || overlaps;
    // What was held at the window's start is the sum of the segment's earlier rows.
    if (Batch& batch = decoded.batch; !overlaps) {
      batch = {.memory = std::move(batch.memory),
               .late_names = std::move(batch.late_names),
               .holdings = std::move(batch.holdings)};
    }
    return visit(decoded);
  };
  Warnings warnings;
  SegmentsReader reader(select, warnings);
  pb::Segments skipped;
  PERFD_TRY(daemon.Ask(HistoryRequestFor(window, wanted), [&](pb::Response& response) {
    if (response.has_warning()) warnings.push_back(response.warning());
    if (response.has_segments()) skipped = response.segments();
    return response.has_data() ? reader.Feed(response.data()) : absl::OkStatus();
  }));
  PERFD_TRY(reader.EndSegment());
  PERFD_TRY(VisitSkipped(skipped, select));
  if (found) return warnings;
  return absl::NotFoundError(
      fmt::format("no history at that time can be read{}{}; see `perfd-ctl status`",
                  warnings.empty() ? "" : ": ", warnings.empty() ? "" : warnings.front()));
}

absl::StatusOr<std::vector<TimeWindow>> AskForSegments(const Daemon& daemon) {
  pb::Request request;
  request.mutable_list();
  std::vector<TimeWindow> segments;
  PERFD_TRY(daemon.Ask(request, [&](pb::Response& response) {
    for (const pb::Segment& segment : response.segments().segments()) {
      segments.push_back({segment.begin_ns(), segment.end_ns()});
    }
    return absl::OkStatus();
  }));
  return segments;
}

absl::StatusOr<Warnings> ReadHistory(const Daemon& daemon, TimeWindow window,
                                     const ReadRequest& wanted, const BatchVisitor& visit) {
  const TimeWindow past{window.begin_ns, std::min(window.end_ns, UnixNs())};
  absl::StatusOr<Warnings> warnings = ReadStored(daemon, window, wanted, visit);
  if (!warnings.ok() && !absl::IsNotFound(warnings.status())) return warnings;
  PERFD_ASSIGN(std::vector<TimeWindow> segments, AskForSegments(daemon));
  const std::vector<TimeWindow> gaps = FindGaps(std::move(segments), past);
  if (gaps.empty()) return warnings;
  const Warnings lines = DescribeGaps(gaps);
  if (!warnings.ok()) return absl::NotFoundError(lines.front());
  warnings->insert(warnings->begin(), lines.begin(), lines.end());
  const Tables tables;
  const Origin none;
  DecodedBatch missing{{.health = {.missing_ns = LengthNs(gaps)}}, tables, none, true};
  PERFD_TRY(visit(missing));
  return warnings;
}

}  // namespace

bool AsksForHistory(const Filters& filters) {
  return filters.since.has_value() && filters.since->kind != TimeSpec::Kind::kFromStart;
}

absl::StatusOr<std::vector<TimeWindow>> HistorySegments(Daemon::Options options) {
  options.private_allowed = false;
  PERFD_ASSIGN(const std::unique_ptr<Daemon> daemon, Daemon::Reach(options));
  return AskForSegments(*daemon);
}

absl::StatusOr<Source> HistorySource(Daemon::Options options, const Filters& filters) {
  if (filters.until.has_value() && filters.until->kind == TimeSpec::Kind::kFromStart) {
    return absl::InvalidArgumentError("history has no start to count +OFFSET from; give a time");
  }
  PERFD_ASSIGN(TimeWindow window, ResolveWindow(filters.since, filters.until, {0, UnixNs()}));
  // The daemon brings history up to its own present, which is a little after ours.
  if (!filters.until.has_value()) window.end_ns = UnixNs() + kMinute;
  options.private_allowed = false;
  PERFD_ASSIGN(const std::shared_ptr<const Daemon> daemon, Daemon::Reach(options));
  return Source{[daemon, window](const ReadRequest& wanted, const BatchVisitor& visit) {
                  return ReadHistory(*daemon, window, wanted, visit);
                },
                window};
}

}  // namespace perfd
