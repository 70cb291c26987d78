#include "cli/symbolize/symbolize.h"

#include <set>

#include "cli/symbolize/segment_renamer.h"
#include "cli/text/debug_packages.h"

namespace perfd {
namespace {

struct WantedModule {
  Naming naming = Naming::kLines;  // the worst that it had
  std::set<uint64_t> offsets;
  std::set<uint64_t> entries;
};

ModuleOutcome NameModule(const ModuleOutcomes::key_type& key, const WantedModule& wanted,
                         ModuleNamer& namer) {
  const RecordedModule module{key.second,
                              key.first,
                              {wanted.offsets.begin(), wanted.offsets.end()},
                              {wanted.entries.begin(), wanted.entries.end()}};
  ModuleOutcome outcome{.path = module.path, .naming = wanted.naming};
  absl::StatusOr<ObjectNames> names = namer.Name(module);
  outcome.advice = names.ok() ? names->advice : std::string(Message(names.status()));
  outcome.improved = names.ok() && (names->naming < wanted.naming || names->advice.empty());
  if (!outcome.improved) return outcome;
  outcome.naming = names->naming;
  for (size_t i = 0; i < module.offsets.size(); ++i) {
    outcome.locations[module.offsets[i]] = std::move(names->locations[i]);
  }
  return outcome;
}

void NameDebugPackages(ModuleOutcomes& outcomes) {
  std::vector<AdvisedModule> modules;
  for (const auto& [key, outcome] : outcomes) {
    modules.push_back({outcome.path, key.first, outcome.naming, outcome.advice});
  }
  std::vector<std::string> advice = AdviceToPrint(modules);
  auto next = advice.begin();
  for (auto& [key, outcome] : outcomes) outcome.advice = std::move(*next++);
}

}  // namespace

absl::StatusOr<ModuleOutcomes> FindMissingNames(int fd, ModuleNamer& namer,
                                                const ModuleNamer::Warn& warn) {
  std::map<ModuleOutcomes::key_type, WantedModule> wanted;
  size_t seen = 0;
  const auto visit = [&](DecodedBatch& decoded) {
    const Tables& tables = decoded.tables;
    for (seen = decoded.starts_segment ? 0 : seen; seen < tables.frames.size(); ++seen) {
      const Frame& frame = tables.frames[seen];
      if (!LacksNames(tables, frame)) continue;
      WantedModule& module = wanted[KeyOfModule(tables, tables[frame.module])];
      module.naming = std::max(module.naming, tables[frame.module].naming);
      module.offsets.insert(frame.offset);
      if (frame.entry != 0) module.entries.insert(frame.entry);
    }
    return absl::OkStatus();
  };
  PERFD_TRY(ReadStream(fd, visit, warn));
  ModuleOutcomes outcomes;
  for (const auto& [key, module] : wanted) outcomes[key] = NameModule(key, module, namer);
  NameDebugPackages(outcomes);
  return outcomes;
}

absl::Status WriteWithNames(int fd, const ModuleOutcomes& outcomes,
                            const std::function<absl::Status(std::string_view)>& sink) {
  std::unique_ptr<SegmentRenamer> segment;
  const auto visit = [&](DecodedBatch& decoded) -> absl::Status {
    if (decoded.starts_segment)
      segment = std::make_unique<SegmentRenamer>(decoded.tables, decoded.origin, outcomes);
    PERFD_ASSIGN(const std::string bytes, segment->Rewrite(std::move(decoded.batch)));
    return sink(bytes);
  };
  return ReadStream(fd, visit, [](std::string_view) {});
}

}  // namespace perfd
