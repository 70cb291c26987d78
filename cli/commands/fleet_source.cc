#include "cli/commands/fleet_source.h"

#include "cli/commands/command.h"
#include "cli/fleet/fleet_profile.h"
#include "cli/fleet/selection.h"
#include "cli/fleet/summary.h"

namespace perfd {

void DeclareServiceFilter(Flags& flags, Filters& filters) {
  const auto add = [&filters](const std::string& name) {
    filters.labels.emplace_back(kServiceLabel, name);
    return absl::OkStatus();
  };
  flags.Each("--service", "NAME", add, "Only this service of the fleet");
}

absl::StatusOr<Profile> LoadFleet(const std::string& url, const FleetOptions& options,
                                  const std::vector<std::string>& selectors, Filters filters) {
  for (const std::string& selector : selectors) PERFD_TRY(ApplySelector(selector, filters));
  PERFD_ASSIGN(ClickHouse server, ClickHouse::Create(url, options));
  PERFD_ASSIGN(Profile profile, LoadFleetProfile(server, filters));
  PERFD_ASSIGN(const std::vector<std::string> warnings,
               ApplyFilters(StackEditsOf(filters), profile));
  if (profile.samples.empty()) {
    Warn("no samples are selected from " + profile.origins[0].target +
         "; see `perfd-ctl fleet hosts`");
  } else {
    for (const std::string& warning : warnings) Warn(warning);
  }
  return profile;
}

}  // namespace perfd
