#include "cli/commands/history_source.h"

#include "base/units.h"
#include "cli/client/history.h"
#include "cli/commands/source.h"
#include "cli/profile/loader.h"

namespace perfd {

bool AsksForHistory(const Filters& filters) {
  return filters.since.has_value() && filters.since->kind != TimeSpec::Kind::kFromStart;
}

absl::StatusOr<Profile> LoadHistory(const Invocation& invocation, Filters filters) {
  if (filters.until.has_value() && filters.until->kind == TimeSpec::Kind::kFromStart) {
    return absl::InvalidArgumentError("history has no start to count +OFFSET from; give a time");
  }
  PERFD_ASSIGN(TimeWindow window, ResolveWindow(filters.since, filters.until, {0, UnixNs()}));
  // The daemon brings history up to its own present, which is a little after ours.
  if (!filters.until.has_value()) window.end_ns = UnixNs() + kMinute;
  PERFD_ASSIGN(const auto daemon, Daemon::Reach({.socket = invocation.socket,
                                                 .standalone = invocation.standalone,
                                                 .private_allowed = false}));
  ProfileLoader loader;
  const auto load = [&](DecodedBatch& batch) { return loader.Add(batch); };
  PERFD_TRY(ReadHistory(*daemon, window.begin_ns, window.end_ns, load, Warn));
  Profile profile = std::move(loader).Finish();

  // Against the loaded times, a time of day could come to mean another day.
  ProfileSource source;
  source.filters = std::move(filters);
  source.filters.since = TimeSpec{TimeSpec::Kind::kUnix, window.begin_ns};
  source.filters.until = TimeSpec{TimeSpec::Kind::kUnix, window.end_ns};
  PERFD_TRY(source.Filter(profile));
  return profile;
}

}  // namespace perfd
