#include "daemon/server/history_answers.h"

#include <algorithm>

#include <fmt/format.h>

#include "daemon/history/owner_filter.h"
#include "daemon/history/read_plan.h"
#include "proto/control.pb.h"

namespace perfd {
namespace {

constexpr int64_t kSlowRows = 10 * kQuickRows;

// Takes the pieces of one segment or roll-up.
ByteSink SinkFor(uint64_t number, const std::optional<Owner>& owner, Reply& reply) {
  ByteSink send = [number, &reply](std::string_view it) { return reply.SendStream(it, number); };
  if (!owner) return send;
  return std::bind_front(&OwnerFilter::Feed, std::make_shared<OwnerFilter>(
                                                 std::pair(kOwnerLabel, owner->AsLabel()), send));
}

absl::Status SendList(const std::vector<SegmentFile>& files, Reply& reply) {
  pb::Response response;
  pb::Segments& list = *response.mutable_segments();
  for (const SegmentFile& file : files) {
    pb::Segment& segment = *list.add_segments();
    segment.set_number(file.number);
    segment.set_begin_ns(file.begin_ns);
    segment.set_end_ns(file.end_ns);
    segment.set_size_bytes(file.size_bytes);
    segment.set_open(file.open);
  }
  return reply.Send(response);
}

// Tells of the trouble that may have left a gap in the times asked for.
absl::Status WarnOfGaps(const pb::HistoryRequest& times, const Problems& problems, Reply& reply) {
  for (const Problems::Latest& problem : problems.List()) {
    const bool leaves_gap = problem.kind == "disk-full" || problem.kind == "write-failed" ||
                            problem.kind == "capture-failed";
    if (leaves_gap && problem.time_ns >= times.since_ns() &&
        problem.first_ns - kMinute <= times.until_ns()) {
      PERFD_TRY(reply.SendWarning(FormatTime(problem.time_ns) + ": " + problem.message));
    }
  }
  return absl::OkStatus();
}

absl::Status NothingThen(const std::vector<SegmentFile>& files) {
  if (files.empty()) {
    return absl::NotFoundError("the daemon's history is empty; see `perfd-ctl status`");
  }
  return absl::NotFoundError(fmt::format(
      "there is no history at that time; it runs from {} to {}, so change --since or --until",
      FormatTime(std::ranges::min(files, {}, &SegmentFile::begin_ns).begin_ns),
      FormatTime(std::ranges::max(files, {}, &SegmentFile::end_ns).end_ns)));
}

absl::Status SendStep(const History& history, RollUpStore& roll_ups, const ReadStep& step,
                      const std::optional<Owner>& owner, Reply& reply) {
  if (const auto totals = step.roll_up ? roll_ups.ReadTotals(*step.roll_up) : std::nullopt) {
    return SinkFor(step.segments.front().number, owner, reply)(*totals);
  }
  for (const SegmentFile& file : step.segments) {
    const absl::Status sent = history.Read(file.number, 0, SinkFor(file.number, owner, reply));
    // If it was the connection that failed, so does this.
    if (!sent.ok()) PERFD_TRY(reply.SendWarning(Message(sent)));
  }
  return absl::OkStatus();
}

absl::Status SendTimes(const History& history, RollUpStore& roll_ups, pb::HistoryRequest request,
                       const std::optional<Owner>& owner, Reply& reply) {
  if (owner) {  // which segments are skipped would tell when another user's process ran
    request.mutable_tids()->MergeFrom(request.processes().pids());
    request.clear_processes();
  }
  const std::vector<SegmentFile> files = history.List();
  const ReadPlan plan = PlanRead(files, roll_ups, request,
                                 request.quick_rows() > 0 ? request.quick_rows() : kQuickRows);
  if (plan.steps.empty() && plan.skipped.empty()) return NothingThen(files);
  const int64_t lacking = CountWithoutRollUp(files, roll_ups);
  if (request.totals_suffice() && plan.rows > kSlowRows && lacking > 1) {
    PERFD_TRY(
        reply.SendWarning(fmt::format("{} segments of history have no roll-up yet; this is quicker "
                                      "once the daemon has built them",
                                      lacking)));
  }
  for (const ReadStep& step : plan.steps)
    PERFD_TRY(SendStep(history, roll_ups, step, owner, reply));
  return plan.skipped.empty() ? absl::OkStatus() : SendList(plan.skipped, reply);
}

}  // namespace

absl::Status AnswerFromHistory(const pb::Request& request, const std::optional<Owner>& owner,
                               Continuous& continuous, const Problems& problems, Reply& reply) {
  const History* history = continuous.history();
  if (history == nullptr) {
    return absl::FailedPreconditionError(
        "the daemon keeps no history; start perfd with --continuous");
  }
  if (request.has_list()) return SendList(history->List(), reply);
  if (request.has_segment()) {
    const uint64_t number = request.segment().number();
    return history->Read(number, request.segment().offset_bytes(), SinkFor(number, owner, reply));
  }
  if (request.history().until_ns() > UnixNs() - kMinute) continuous.CatchUp();
  PERFD_TRY(WarnOfGaps(request.history(), problems, reply));
  return SendTimes(*history, continuous.roll_ups(), request.history(), owner, reply);
}

}  // namespace perfd
