#include "cli/commands/source.h"

#include "base/file.h"
#include "cli/commands/history_source.h"
#include "cli/profile/loader.h"

namespace perfd {
namespace {

constexpr const char* kDefaultSource = "perfd.data";

absl::StatusOr<Profile> LoadFiles(const std::vector<std::string>& paths) {
  ProfileLoader loader;
  for (const std::string& path : paths) {
    PERFD_ASSIGN(const UniqueFd fd, Open(path));
    PERFD_TRY(ReadStream(
        fd.get(), [&](DecodedBatch& batch) { return loader.Add(batch); }, Warn));
  }
  return std::move(loader).Finish();
}

}  // namespace

void ProfileSource::Declare(Flags& flags) {
  flags.Texts("SOURCE", "FILE", &files,
              "Recordings, pprof or folded files (default: perfd.data; with --since, the history)");
  DeclareOptions(flags);
}

void ProfileSource::DeclareOptions(Flags& flags) { DeclareFilters(flags, filters); }

// Each kind of source is one branch here.
absl::StatusOr<Profile> ProfileSource::Load(const Invocation& invocation) const {
  if (files.empty() && AsksForHistory(filters)) return LoadHistory(invocation, filters);
  PERFD_ASSIGN(Profile profile,
               LoadFiles(files.empty() ? std::vector<std::string>{kDefaultSource} : files));
  PERFD_TRY(Filter(profile));
  return profile;
}

absl::Status ProfileSource::Filter(Profile& profile) const {
  PERFD_ASSIGN(const std::vector<std::string> warnings, ApplyFilters(filters, profile));
  for (const std::string& warning : warnings) Warn(warning);
  return absl::OkStatus();
}

}  // namespace perfd
