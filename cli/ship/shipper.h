// `perfd-ctl ship`: batches from files or from the daemon's history, to one destination.
#pragma once

#include <optional>
#include <string>

#include "cli/ship/destination.h"

namespace perfd {

class Shipper {
 public:
  // Sends each time the batches have passed a multiple of `interval_ns`.
  Shipper(Destination& destination, Sender& sender, int64_t interval_ns)
      : destination_(destination), sender_(sender), interval_ns_(interval_ns) {}

  // A segment's batches come in order from its first. Those that an earlier run `has_sent` are
  // needed too, since the totals include them.
  absl::Status Add(const DecodedBatch& decoded, bool has_sent = false);
  // Sends all that has been added.
  absl::Status Flush();
  // Checks the destination, unless that was done within the hour.
  absl::Status Check();

  // Called when all that has been added is sent, with the time that it ends.
  std::function<absl::Status(int64_t end_ns)> on_sent;

 private:
  Destination& destination_;
  Sender& sender_;
  int64_t interval_ns_;
  std::optional<MinuteTotals> minutes_;
  bool pending_ = false;
  std::optional<int64_t> checked_ns_;
};

absl::Status ShipFile(const std::string& path, Shipper& shipper, const Warner& warn);

}  // namespace perfd
