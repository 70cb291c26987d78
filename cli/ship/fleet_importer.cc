#include "cli/ship/fleet_importer.h"

#include <map>

#include "cli/fleet/columns.h"
#include "cli/query/service.h"

namespace perfd {

ProcessId FleetImporter::ProcessOf(ThreadId thread) {
  processes_of_threads_.resize(from_.threads.size());
  ProcessId& known = processes_of_threads_[Index(thread)];
  if (known != ProcessId{}) return known;
  const Process& process = from_[from_[thread].process];
  // A task's labels come from the program, which must not move its time to another service.
  std::map<std::string_view, std::string_view> labels;
  for (const auto& [key, value] : from_[from_[thread].task].labels) {
    labels[from_[key]] = from_[value];
  }
  labels[kServiceLabel] = ServiceOf(from_, process);
  for (const auto& [key, value] : process.labels) labels[from_[key]] = from_[value];
  Process row{.host = builder_.Add(process.host != StringId{} ? from_[process.host] : host_),
              .name = importer_(process.name),
              .cgroup = importer_(process.cgroup),
              .unit = importer_(process.unit),
              .container = importer_(process.container)};
  for (const auto& [key, value] : labels) {
    row.labels.emplace_back(builder_.Add(key), builder_.Add(value));
  }
  return known = builder_.Add(row);
}

SiteId FleetImporter::Import(SiteId id) {
  sites_.resize(from_.sites.size());
  SiteId& known = sites_[Index(id)];
  if (known != SiteId{}) return known;
  const Site& site = from_[id];
  Site row = tables()[Import(site.stack, site.cut)];
  row.state = site.state;
  row.reason = site.reason;
  row.waits_for = site.waits_for;
  return known = builder_.Add(row);
}

SiteId FleetImporter::Import(StackId stack, Cut cut) {
  const KnownStack whole = ImportStack(stack);
  if (whole.depth <= kMaxShippedFrames) return builder_.Add(Site{.stack = whole.id, .cut = cut});
  return builder_.Add(Site{.stack = InnermostFrames(whole.id), .cut = Cut::kTooDeep});
}

FleetImporter::KnownStack FleetImporter::ImportStack(StackId id) {
  stacks_.resize(from_.stacks.size());
  std::vector<StackId> missing;
  for (; id != StackId{} && stacks_[Index(id)].depth == 0; id = from_[id].callers) {
    missing.push_back(id);
  }
  KnownStack stack = stacks_[Index(id)];
  for (; !missing.empty(); missing.pop_back()) {
    const FrameId frame = ImportFrame(from_[from_[missing.back()].frame]);
    stack = {builder_.Add(Stack{stack.id, frame}), stack.depth + 1};
    stacks_[Index(missing.back())] = stack;
  }
  return stack;
}

// One row stands for a line, or for a function that has no lines.
FrameId FleetImporter::ImportFrame(Frame frame) {
  const uint64_t start = frame.entry != 0 ? frame.entry : frame.offset;
  // An address in generated code means nothing outside its process.
  frame.entry = frame.function == StringId{} && frame.kind != FrameKind::kJit ? start : 0;
  frame.offset = 0;
  frame.awaits_name = {};
  frame.function = importer_(frame.function);
  frame.file = importer_(frame.file);
  const Module& module = from_[frame.module];
  frame.module = builder_.Add(Module{importer_(module.path), importer_(module.build_id)});
  return builder_.Add(frame);
}

StackId FleetImporter::InnermostFrames(StackId imported) {
  std::vector<FrameId> frames;
  for (; frames.size() < kMaxShippedFrames; imported = tables()[imported].callers) {
    frames.push_back(tables()[imported].frame);
  }
  StackId stack{};
  for (; !frames.empty(); frames.pop_back()) stack = builder_.Add(Stack{stack, frames.back()});
  return stack;
}

}  // namespace perfd
