#include "cli/source/fleet.h"

#include "cli/fleet/reader.h"
#include "cli/fleet/replication.h"

namespace perfd {

absl::StatusOr<Source> FleetSource(const std::string& url, const FleetOptions& options,
                                   const Filters& filters) {
  PERFD_ASSIGN(ClickHouse connection, ClickHouse::Create(url, options));
  const auto server = std::make_shared<ClickHouse>(std::move(connection));
  const auto read = [server, filters](const ReadRequest&,
                                      const BatchVisitor& visit) -> absl::StatusOr<Warnings> {
    // First, since a replica may catch up after it has given its part of the answer.
    PERFD_ASSIGN(Warnings warnings, ReplicaWarnings(*server));
    bool found = false;
    std::string target;
    PERFD_TRY(ReadFleet(*server, filters, [&](DecodedBatch& decoded) {
      found = found || !decoded.batch.totals.empty() || !decoded.batch.task_totals.empty();
      target = decoded.origin.target;
      return visit(decoded);
    }));
    if (!found) {
      warnings.push_back("no samples are selected from " + target +
                         "; see `perfd-ctl fleet hosts`");
    }
    return warnings;
  };
  return Source{read};
}

}  // namespace perfd
