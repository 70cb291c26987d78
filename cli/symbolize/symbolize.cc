#include "cli/symbolize/symbolize.h"

#include <set>

#include "proto/stream.h"

namespace perfd {
namespace {

ModuleOutcomes::key_type KeyOfModule(const Tables& tables, const Module& module) {
  return {tables[module.build_id], tables[module.path]};
}

// Only a file can be found again: not the kernel, the vDSO or generated code.
bool LacksNames(const Tables& tables, const Frame& frame) {
  const Module& module = tables[frame.module];
  return frame.kind == FrameKind::kNative && tables[module.path].starts_with('/') &&
         (module.naming != Naming::kLines || module.advice != StringId{});
}

// Copies one segment, a batch at a time.
class SegmentRenamer {
 public:
  SegmentRenamer(const DecodedBatch& first, const ModuleOutcomes& outcomes)
      : from_(first.tables), outcomes_(outcomes), import_(from_, to_), writer_(first.origin) {}

  absl::StatusOr<std::string> Rewrite(Batch batch) {
    while (frames_.size() < from_.frames.size()) frames_.push_back(Expand(FrameId(frames_.size())));
    while (stacks_.size() < from_.stacks.size()) {
      const Stack& row = from_.stacks[stacks_.size()];
      StackId stack = stacks_[Index(row.callers)];
      for (const FrameId frame : frames_[Index(row.frame)]) stack = to_.Add(Stack{stack, frame});
      stacks_.push_back(stack);
    }
    // The importer would bring the old stacks along with the samples.
    std::vector<Sample> samples = std::exchange(batch.samples, {});
    import_.Import(batch);
    for (Sample& sample : samples) {
      sample.thread = import_(sample.thread);
      sample.site = Renamed(from_[sample.site]);
    }
    batch.samples = std::move(samples);
    return writer_.Write(to_.tables(), std::move(batch));
  }

 private:
  SiteId Renamed(Site site) {
    site.stack = stacks_[Index(site.stack)];
    site.waker_stack = stacks_[Index(site.waker_stack)];
    site.detail = import_(site.detail);
    site.waker_thread = import_(site.waker_thread);
    return to_.Add(site);
  }

  // The frames that take the place of one. A renamed frame brings its own inlined frames.
  std::vector<FrameId> Expand(FrameId id) {
    Frame frame = from_[id];
    const Module& module = from_[frame.module];
    const auto found =
        LacksNames(from_, frame) ? outcomes_.find(KeyOfModule(from_, module)) : outcomes_.end();
    if (found == outcomes_.end() || !found->second.locations.contains(frame.offset))
      return {import_(id)};
    if (frame.inlined) return {};

    const ModuleOutcome& outcome = found->second;
    frame.module = to_.Add(Module{import_(module.path), import_(module.build_id), outcome.naming,
                                  to_.Add(outcome.advice)});
    const Location& location = outcome.locations.at(frame.offset);
    if (location.frames.empty()) {  // a debug file alone knows no PLT stubs, for one
      frame.function = import_(frame.function);
      frame.file = import_(frame.file);
      if (frame.function == StringId{} && frame.entry == 0) frame.entry = location.entry;
      return {to_.Add(frame)};
    }
    std::vector<FrameId> frames;
    for (const SourceFrame& source : location.frames) {
      frame.function = to_.Add(source.function);
      frame.file = to_.Add(source.file);
      frame.line = source.line;
      frame.entry = source.function.empty() ? from_[id].entry : 0;
      frame.inlined = !frames.empty();
      frames.push_back(to_.Add(frame));
    }
    return frames;
  }

  const Tables& from_;
  const ModuleOutcomes& outcomes_;
  TableBuilder to_;
  TableImporter import_;
  SegmentWriter writer_;
  std::vector<std::vector<FrameId>> frames_{1};  // by old id
  std::vector<StackId> stacks_{1};
};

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
  return outcomes;
}

absl::Status WriteWithNames(int fd, const ModuleOutcomes& outcomes,
                            const std::function<absl::Status(std::string_view)>& sink) {
  std::unique_ptr<SegmentRenamer> segment;
  const auto visit = [&](DecodedBatch& decoded) -> absl::Status {
    if (decoded.starts_segment) segment = std::make_unique<SegmentRenamer>(decoded, outcomes);
    PERFD_ASSIGN(const std::string bytes, segment->Rewrite(std::move(decoded.batch)));
    return sink(bytes);
  };
  return ReadStream(fd, visit, [](std::string_view) {});
}

}  // namespace perfd
