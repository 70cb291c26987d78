#include "daemon/server/history_answers.h"

#include <algorithm>

#include <fmt/core.h>

#include "proto/control.pb.h"

namespace perfd {
namespace {

absl::Status SendSegment(const History& history, uint64_t number, int64_t offset_bytes,
                         Reply& reply) {
  return history.Read(number, offset_bytes,
                      [&](std::string_view piece) { return reply.SendStream(piece, number); });
}

absl::Status SendList(const History& history, Reply& reply) {
  pb::Response response;
  pb::Segments& list = *response.mutable_segments();
  for (const SegmentFile& file : history.List()) {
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

absl::Status SendTimes(const History& history, const pb::HistoryRequest& times, Reply& reply) {
  const std::vector<SegmentFile> files = history.List();
  bool found = false;
  for (const SegmentFile& file : files) {
    if (file.end_ns < times.since_ns() || file.begin_ns > times.until_ns()) continue;
    found = true;
    const absl::Status sent = SendSegment(history, file.number, 0, reply);
    // If it was the connection that failed, so does this.
    if (!sent.ok()) PERFD_TRY(reply.SendWarning(Message(sent)));
  }
  return found ? absl::OkStatus() : NothingThen(files);
}

}  // namespace

absl::Status AnswerFromHistory(const pb::Request& request, Continuous& continuous,
                               const Problems& problems, Reply& reply) {
  const History* history = continuous.history();
  if (history == nullptr) {
    return absl::FailedPreconditionError(
        "the daemon keeps no history; start perfd with --continuous");
  }
  if (request.has_list()) return SendList(*history, reply);
  if (request.has_segment()) {
    return SendSegment(*history, request.segment().number(), request.segment().offset_bytes(),
                       reply);
  }
  if (request.history().until_ns() > UnixNs() - kMinute) continuous.CatchUp();
  PERFD_TRY(WarnOfGaps(request.history(), problems, reply));
  return SendTimes(*history, request.history(), reply);
}

}  // namespace perfd
