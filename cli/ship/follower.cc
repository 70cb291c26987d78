#include "cli/ship/follower.h"

#include <algorithm>

#include <fmt/format.h>

#include "cli/client/daemon.h"
#include "cli/ship/cursor.h"
#include "proto/control.pb.h"

namespace perfd {
namespace {

class Follower {
 public:
  Follower(const FollowOptions& options, Shipper& shipper, Sender& sender, CursorFile file,
           const Cursor& cursor)
      : options_(options),
        shipper_(shipper),
        sender_(sender),
        file_(std::move(file)),
        cursor_(cursor) {
    sender_.rejected_batches = cursor.rejected_batches;
    sender_.expired_ns = cursor.expired_ns;
    sender_.on_retry = [this](const absl::Status& status) { Report(status); };
    shipper_.on_sent = [this](int64_t end_ns) {
      cursor_.batches = batches_read_;
      cursor_.shipped_until_ns = end_ns;
      return Save();
    };
  }
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;
  ~Follower() {
    sender_.on_retry = nullptr;
    shipper_.on_sent = nullptr;
  }

  absl::Status Run() {
    for (absl::Status before;; Sleep(options_.interval_ns)) {
      daemon_failure_ = absl::OkStatus();
      absl::Status status = shipper_.Check();
      if (status.ok()) status = CatchUp();
      const bool daemon_failed = !daemon_failure_.ok();
      if (daemon_failed || (status.ok() && options_.once)) status = shipper_.Flush();
      Report(status);
      PERFD_TRY(status);
      if (options_.once) return daemon_failure_;
      if (daemon_failed && daemon_failure_ != before) {
        options_.warn(fmt::format("{} (retrying)", Message(daemon_failure_)));
      }
      before = daemon_failure_;
    }
  }

 private:
  absl::Status Ask(pb::Request request, const std::function<void(pb::Response&)>& visit) const {
    PERFD_ASSIGN(const auto daemon,
                 Daemon::Reach({.socket = options_.socket, .private_allowed = false}));
    return daemon->Ask(std::move(request), [&](pb::Response& response) {
      visit(response);
      return absl::OkStatus();
    });
  }

  // A daemon that is down has no status to show this in.
  void Report(const absl::Status& status) const {
    pb::Request request;
    pb::Shipper& report = *request.mutable_shipper();
    report.set_destination(options_.destination);
    report.set_shipped_until_ns(cursor_.shipped_until_ns);
    report.set_expired_ns(sender_.expired_ns);
    report.set_rejected_batches(sender_.rejected_batches);
    report.set_error(std::string(Message(status)));
    Ask(std::move(request), [](pb::Response&) {}).IgnoreError();
  }

  absl::Status Save() {
    cursor_.rejected_batches = sender_.rejected_batches;
    cursor_.expired_ns = sender_.expired_ns;
    return file_.Write(cursor_);
  }

  absl::Status CatchUp() {
    pb::Request request;
    request.mutable_list();
    std::vector<pb::Segment> segments;
    PERFD_TRY(daemon_failure_ = Ask(std::move(request), [&](pb::Response& response) {
                const auto& listed = response.segments().segments();
                segments.insert(segments.end(), listed.begin(), listed.end());
              }));
    // A segment's start can only move back, as long waits end. A later one is another history's.
    const auto ours = std::ranges::find(segments, cursor_.segment, &pb::Segment::number);
    const bool history_is_new =
        ours != segments.end() ? ours->begin_ns() > cursor_.segment_begin_ns
                               : !segments.empty() && segments.back().number() < cursor_.segment;
    if (history_is_new && cursor_.segment_begin_ns != 0) {
      PERFD_TRY(shipper_.Flush());
      cursor_ = {};
    }
    for (const pb::Segment& segment : segments) {
      if (segment.size_bytes() == 0 || segment.number() < cursor_.segment) continue;
      if (segment.number() != cursor_.segment || cursor_.segment_begin_ns == 0)
        PERFD_TRY(Begin(segment));
      if (cursor_.whole == 0) PERFD_TRY(Read(segment));
    }
    return absl::OkStatus();
  }

  absl::Status Begin(const pb::Segment& segment) {
    PERFD_TRY(shipper_.Flush());
    skipped_ = cursor_.shipped_until_ns != 0 &&
               (cursor_.whole == 0 || segment.number() != cursor_.segment + 1);
    cursor_ = {.segment = segment.number(),
               .segment_begin_ns = segment.begin_ns(),
               .shipped_until_ns = cursor_.shipped_until_ns};
    reader_ = {};
    bytes_read_ = batches_read_ = 0;
    return absl::OkStatus();
  }

  // Moves up to the first batch of a segment, past whatever has expired.
  absl::Status SkipTo(int64_t begin_ns) {
    const int64_t gap_ns = begin_ns - std::exchange(cursor_.shipped_until_ns, begin_ns);
    if (std::exchange(skipped_, false) && gap_ns > 0) {
      sender_.expired_ns += gap_ns;
      options_.warn(
          fmt::format("{} of history expired unsent; raise perfd's --retain or --max-disk",
                      FormatDuration(gap_ns)));
    }
    return Save();
  }

  // The bytes are all taken before any is sent, since the daemon drops a client that stalls.
  absl::Status Read(const pb::Segment& segment) {
    if (bytes_read_ < segment.size_bytes()) {
      pb::Request request;
      request.mutable_segment()->set_number(segment.number());
      request.mutable_segment()->set_offset_bytes(bytes_read_);
      const absl::Status status = Ask(std::move(request), [&](pb::Response& response) {
        reader_.Feed(response.data().stream());
        bytes_read_ += std::ssize(response.data().stream());
      });
      if (absl::IsNotFound(status)) return absl::OkStatus();  // it has just expired
      PERFD_TRY(daemon_failure_ = status);
    }
    PERFD_TRY(AddBatches(segment));
    if (segment.open()) return absl::OkStatus();
    PERFD_TRY(shipper_.Flush());
    cursor_.whole = 1;
    return Save();
  }

  absl::Status AddBatches(const pb::Segment& segment) {
    while (true) {
      const absl::StatusOr<std::optional<DecodedBatch>> next = reader_.Next();
      // A later format must wait for a later shipper, so the cursor stays before it.
      if (absl::IsUnimplemented(next.status())) return next.status();
      if (!next.ok()) {
        options_.warn(
            fmt::format("segment {} of history: {}", segment.number(), Message(next.status())));
        if (absl::IsDataLoss(next.status())) continue;
      }
      if (!next.ok() || !next->has_value()) return absl::OkStatus();
      if (++batches_read_ == 1 && cursor_.batches == 0) PERFD_TRY(SkipTo((*next)->batch.begin_ns));
      PERFD_TRY(shipper_.Add(**next, /*has_sent=*/batches_read_ <= cursor_.batches));
    }
  }

  const FollowOptions& options_;
  Shipper& shipper_;
  Sender& sender_;
  CursorFile file_;
  Cursor cursor_;
  absl::Status daemon_failure_;  // in this round
  // Of the cursor's segment, by this process.
  StreamReader reader_;
  int64_t bytes_read_ = 0;
  int64_t batches_read_ = 0;
  bool skipped_ = false;  // history before it is gone
};

}  // namespace

absl::Status FollowHistory(const FollowOptions& options, Shipper& shipper, Sender& sender) {
  PERFD_ASSIGN(CursorFile file, CursorFile::Lock(options.directory));
  PERFD_ASSIGN(const Cursor cursor, file.Read());
  return Follower(options, shipper, sender, std::move(file), cursor).Run();
}

}  // namespace perfd
