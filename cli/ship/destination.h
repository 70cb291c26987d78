// Where `ship` sends totals. Errors have the codes of http.h.
#pragma once

#include <memory>
#include <string>

#include "cli/fleet/clickhouse.h"
#include "cli/ship/minute_totals.h"
#include "cli/ship/sender.h"

namespace perfd {

class Destination {
 public:
  virtual ~Destination() = default;

  // For people, and to keep each destination's cursor apart.
  virtual std::string Name() const = 0;
  // Whether the server is there, and is what it should be. Called first, and then now and again.
  virtual absl::Status Check() = 0;
  // Sends what is unsent.
  virtual absl::Status Send(const MinuteTotals& minutes, Sender& sender) = 0;
};

absl::StatusOr<std::unique_ptr<Destination>> MakeClickHouseDestination(const std::string& url,
                                                                       const FleetOptions& options,
                                                                       Warner warn);
// `tenant` is empty for a server that has only one.
absl::StatusOr<std::unique_ptr<Destination>> MakePyroscopeDestination(const std::string& url,
                                                                      const HttpOptions& options,
                                                                      const std::string& tenant,
                                                                      Warner warn);

}  // namespace perfd
