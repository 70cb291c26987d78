#include "cli/client/history.h"

#include <algorithm>

#include <fmt/core.h>

#include "proto/control.pb.h"

namespace perfd {
namespace {

// Reads each segment afresh, so that nothing in one can spoil the next.
class SegmentsReader {
 public:
  SegmentsReader(BatchVisitor visit, std::function<void(std::string_view)> warn)
      : visit_(std::move(visit)), warn_(std::move(warn)) {}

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
        warn_(fmt::format("segment {} of history is damaged: {}", number_, Message(next.status())));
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
  const std::function<void(std::string_view)> warn_;
  uint64_t number_ = 0;
  std::optional<StreamReader> reader_;  // none after damage
};

bool Overlaps(const Batch& batch, int64_t since_ns, int64_t until_ns) {
  const auto early_enough = [=](const Sample& sample) { return sample.time_ns < until_ns; };
  return batch.end_ns > since_ns &&
         (batch.begin_ns < until_ns || std::ranges::any_of(batch.samples, early_enough));
}

}  // namespace

absl::Status ReadHistory(const Daemon& daemon, int64_t since_ns, int64_t until_ns,
                         const BatchVisitor& visit,
                         const std::function<void(std::string_view)>& warn) {
  bool found = false;
  bool tables_are_new = false;
  const auto select = [&](DecodedBatch& decoded) {
    tables_are_new |= decoded.starts_segment;
    if (!Overlaps(decoded.batch, since_ns, until_ns)) return absl::OkStatus();
    found = true;
    decoded.starts_segment = std::exchange(tables_are_new, false);
    return visit(decoded);
  };
  SegmentsReader reader(select, warn);
  pb::Request request;
  request.mutable_history()->set_since_ns(since_ns);
  request.mutable_history()->set_until_ns(until_ns);
  PERFD_TRY(daemon.Ask(std::move(request), [&](pb::Response& response) {
    if (response.has_warning()) warn(response.warning());
    return response.has_data() ? reader.Feed(response.data()) : absl::OkStatus();
  }));
  PERFD_TRY(reader.EndSegment());
  if (found) return absl::OkStatus();
  return absl::NotFoundError("no history at that time can be read; see `perfd-ctl status`");
}

}  // namespace perfd
