#include "cli/ship/shipper.h"

#include "base/file.h"

namespace perfd {

absl::Status Shipper::Add(const DecodedBatch& decoded, bool has_sent) {
  if (!decoded.batch.totals.empty() ||
      (decoded.batch.end_ns == 0 && !decoded.batch.samples.empty())) {
    return absl::FailedPreconditionError(
        "these samples have no times; ship the recordings they came from");
  }
  if (decoded.starts_segment) {
    PERFD_TRY(Flush());
    minutes_.emplace(decoded);
  }
  minutes_->Add(decoded);
  if (has_sent) {
    minutes_->MarkSent();
    return absl::OkStatus();
  }
  pending_ = true;
  const bool due =
      decoded.batch.end_ns / interval_ns_ != minutes_->unsent_begin_ns() / interval_ns_;
  return due ? Flush() : absl::OkStatus();
}

absl::Status Shipper::Flush() {
  if (!pending_) return absl::OkStatus();
  PERFD_TRY(Check());
  PERFD_TRY(destination_.Send(*minutes_, sender_));
  minutes_->MarkSent();
  pending_ = false;
  return on_sent ? on_sent(minutes_->end_ns()) : absl::OkStatus();
}

absl::Status Shipper::Check() {
  if (checked_ns_ && MonotonicNs() - *checked_ns_ < kHour) return absl::OkStatus();
  PERFD_TRY(sender_.Retry([&] { return destination_.Check(); }));
  checked_ns_ = MonotonicNs();
  return absl::OkStatus();
}

absl::Status ShipFile(const std::string& path, Shipper& shipper, const Warner& warn) {
  PERFD_ASSIGN(const UniqueFd fd, Open(path));
  const auto add = [&](DecodedBatch& decoded) { return shipper.Add(decoded); };
  const auto warn_of_file = [&](std::string_view message) {
    warn(path + ": " + std::string(message));
  };
  PERFD_TRY(WithContext(ReadStream(fd.get(), add, warn_of_file), path));
  return shipper.Flush();
}

}  // namespace perfd
