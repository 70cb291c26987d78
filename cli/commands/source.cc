#include "cli/commands/source.h"

#include <algorithm>
#include <filesystem>

#include "cli/commands/fleet_source.h"
#include "cli/commands/history_source.h"
#include "cli/formats/readers.h"

namespace perfd {
namespace {

constexpr const char* kDefaultSource = "perfd.data";

}  // namespace

void ProfileSource::Declare(Flags& flags) {
  flags.Texts("SOURCE", "FILE", &files,
              "Recordings, pprof or folded files (default: perfd.data; with --since, the history)");
  DeclareOptions(flags);
}

void ProfileSource::DeclareOptions(Flags& flags) {
  DeclareFilters(flags, filters);
  flags.Duration("--count-unit", &count_ns_, "What 1 stands for in a folded file (default: 1us)");
  flags.Text("--fleet", "URL", &fleet_url_,
             "Ask this ClickHouse server; in place of files give labels (version=41) or a period "
             "(2h..1h)");
  DeclareServiceFilter(flags, filters);
  DeclareFleetOptions(flags, fleet_options_);
}

// Each kind of source is one branch here.
absl::StatusOr<Profile> ProfileSource::Load(const Invocation& invocation) const {
  if (!fleet_url_.empty()) return LoadFleet(fleet_url_, fleet_options_, files, filters);
  if (files.empty() && AsksForHistory(filters)) return LoadHistory(invocation, filters);
  PERFD_ASSIGN(Profile profile, LoadFiles(Paths(), {std::max<int64_t>(count_ns_, 1), Warn}));
  PERFD_TRY(Filter(profile));
  return profile;
}

std::vector<std::string> ProfileSource::Paths() const {
  if (!fleet_url_.empty()) return {};
  if (files.empty() && !AsksForHistory(filters)) return {kDefaultSource};
  return files;
}

bool ProfileSource::Reads(const std::string& path) const {
  return std::ranges::any_of(Paths(), [&](const std::string& file) {
    std::error_code missing;
    return std::filesystem::equivalent(file, path, missing);
  });
}

absl::Status ProfileSource::Filter(Profile& profile) const {
  PERFD_ASSIGN(const std::vector<std::string> warnings, ApplyFilters(filters, profile));
  for (const std::string& warning : warnings) Warn(warning);
  return absl::OkStatus();
}

}  // namespace perfd
