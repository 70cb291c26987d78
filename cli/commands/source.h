// SOURCE, FILTERS and the measure: what every command that reads a profile takes.
#pragma once

#include <string>
#include <vector>

#include "base/units.h"
#include "cli/commands/command.h"
#include "cli/fleet/clickhouse.h"
#include "cli/views/report.h"

namespace perfd {

inline constexpr const char* kDefaultSource = "perfd.data";

// A source, and the filters that it has not applied itself.
struct OpenSource {
  Source source;
  Filters filters;
};

class ProfileSource {
 public:
  // The files as positional arguments, and DeclareOptions.
  void Declare(Flags& flags);
  // All but the files, for a command that names its own.
  void DeclareOptions(Flags& flags);

  absl::StatusOr<OpenSource> Open(const Invocation& invocation) const;
  // Reads the source and filters it. Warnings go to stderr.
  absl::StatusOr<Profile> Load(const Invocation& invocation, Needs needs) const;
  absl::StatusOr<Profile> Load(const OpenSource& open, Needs needs) const;
  // The same, without the warnings.
  absl::StatusOr<Profile> Run(const OpenSource& open, Needs needs) const;
  // With what the verdict needs of its tasks. The warnings are left in its profile.
  absl::StatusOr<Report> RunReport(const Invocation& invocation, Needs needs,
                                   const ReportOptions& options) const;
  // Whether `path` is one of the files that Load reads, under any name.
  bool Reads(const std::string& path) const;

  std::vector<std::string> files;
  Filters filters;
  int64_t max_samples = 0;  // 0 for the source's own limit
  std::string fleet_url;
  FleetOptions fleet_options;

 private:
  // Empty if the source is the history or the fleet.
  std::vector<std::string> Paths() const;

  int64_t count_ns_ = kMicrosecond;
  bool exact_ = false;
};

}  // namespace perfd
