#include "daemon/batch/namer.h"

namespace perfd {

void Namer::NameNewAddresses(const Harvest& harvest) {
  std::vector<std::vector<uint64_t>> offsets(harvest.code.size());
  for (const Frame& frame : std::span(harvest.builder.tables().frames).subspan(1)) {
    if (frame.kind != FrameKind::kNative) continue;
    const size_t code = Index(frame.module);
    if (named_.try_emplace({harvest.code[code]->serial, frame.offset}).second) {
      offsets[code].push_back(frame.offset);
    }
  }
  for (size_t code = 1; code < offsets.size(); ++code) {
    if (!offsets[code].empty()) NameAddresses(*harvest.code[code], offsets[code]);
  }
}

void Namer::NameAddresses(const Code& code, const std::vector<uint64_t>& offsets) {
  ObjectNames names{.build_id = code.build_id,
                    .advice =
                        "the file was gone before it could be read; keep it, or its debug "
                        "file, and run `perfd-ctl symbolize`"};
  if (code.file != nullptr) names = objects_.Name(*code.file, offsets);
  names.locations.resize(offsets.size());
  const ModuleId module = segment_.Add(Module{segment_.Add(code.path), segment_.Add(names.build_id),
                                              names.naming, segment_.Add(names.advice)});
  for (size_t i = 0; i < offsets.size(); ++i) {
    Location& location = names.locations[i];
    if (location.frames.empty()) location.frames.emplace_back();
    named_[{code.serial, offsets[i]}] = {static_cast<uint32_t>(expansions_.size()),
                                         static_cast<uint32_t>(location.frames.size())};
    for (const SourceFrame& source : location.frames) {
      expansions_.push_back(
          segment_.Add(Frame{.function = segment_.Add(source.function),
                             .file = segment_.Add(source.file),
                             .line = source.line,
                             .module = module,
                             .offset = offsets[i],
                             .entry = source.function.empty() ? location.entry : 0,
                             .inlined = &source != location.frames.data()}));
    }
  }
}

std::vector<StackId> Namer::TranslateStacks(const Harvest& harvest, TableImporter& import) {
  const Tables& from = harvest.builder.tables();
  std::vector<StackId> stacks(from.stacks.size());
  for (size_t id = 1; id < stacks.size(); ++id) {
    const Stack& row = from.stacks[id];
    const Frame& frame = from[row.frame];
    StackId& stack = stacks[id] = stacks[Index(row.callers)];
    if (frame.kind != FrameKind::kNative) {
      stack = segment_.Add(Stack{stack, import(row.frame)});
      continue;
    }
    const Expansion expansion =
        named_.at({harvest.code[Index(frame.module)]->serial, frame.offset});
    for (FrameId named : std::span(expansions_).subspan(expansion.first, expansion.count)) {
      if (frame.role != FrameRole::kOrdinary) {
        Frame with_role = segment_.tables()[named];
        with_role.role = frame.role;
        named = segment_.Add(with_role);
      }
      stack = segment_.Add(Stack{stack, named});
    }
  }
  return stacks;
}

void Namer::Translate(Harvest& harvest) {
  NameNewAddresses(harvest);
  const Tables& from = harvest.builder.tables();
  TableImporter import(from, segment_);
  const std::vector<StackId> stacks = TranslateStacks(harvest, import);
  std::vector<SiteId> sites;
  sites.reserve(from.sites.size());
  for (Site site : from.sites) {
    site.stack = stacks[Index(site.stack)];
    site.waker_stack = stacks[Index(site.waker_stack)];
    site.detail = import(site.detail);
    site.waker_thread = import(site.waker_thread);
    sites.push_back(segment_.Add(site));
  }

  for (Sighting& sighting : harvest.sightings) {
    sighting.sample.thread = import(sighting.sample.thread);
    sighting.sample.site = sites[Index(sighting.sample.site)];
  }
  for (Tally& tally : harvest.tallies) {
    tally.thread = import(tally.thread);
    tally.open_site = sites[Index(tally.open_site)];
  }
  for (MemoryReading& reading : harvest.memory) reading.process = import(reading.process);
  for (Span& span : harvest.spans) {
    span.name = import(span.name);
    span.thread = import(span.thread);
    span.end_thread = import(span.end_thread);
  }
  for (LateName& name : harvest.late_names) name = {import(name.address), import(name.frame)};
  for (Calls& calls : harvest.calls) {
    calls.row.function = import(calls.row.function);
    calls.row.caller = segment_.tables()[stacks[Index(calls.caller)]].frame;
  }
}

}  // namespace perfd
