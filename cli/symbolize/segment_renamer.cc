#include "cli/symbolize/segment_renamer.h"

namespace perfd {

const ModuleOutcome* SegmentRenamer::NewNamesOf(const Frame& frame) const {
  if (!LacksNames(from_, frame)) return nullptr;
  const auto found = outcomes_.find(KeyOfModule(from_, from_[frame.module]));
  if (found == outcomes_.end() || !found->second.locations.contains(frame.offset)) return nullptr;
  return &found->second;
}

std::vector<FrameId> SegmentRenamer::Renamed(Frame frame, const ModuleOutcome& outcome) {
  const Module& module = from_[frame.module];
  frame.module = to_.Add(Module{import_(module.path), import_(module.build_id), outcome.naming,
                                to_.Add(outcome.advice)});
  frame.awaits_name = import_(frame.awaits_name);
  const Location& location = outcome.locations.at(frame.offset);
  if (location.frames.empty()) {  // a debug file alone knows no PLT stubs, for one
    frame.function = import_(frame.function);
    frame.file = import_(frame.file);
    if (frame.function == StringId{} && frame.entry == 0) frame.entry = location.entry;
    return {to_.Add(frame)};
  }
  const uint64_t entry = frame.entry;
  std::vector<FrameId> frames;
  for (const SourceFrame& source : location.frames) {
    frame.function = to_.Add(source.function);
    frame.file = to_.Add(source.file);
    frame.line = source.line;
    frame.entry = source.function.empty() ? entry : 0;
    frame.inlined = !frames.empty();
    frames.push_back(to_.Add(frame));
  }
  return frames;
}

// A frame that stands alone, such as a counted call's caller, is the innermost at its address.
FrameId SegmentRenamer::Copy(FrameId id) {
  const ModuleOutcome* outcome = NewNamesOf(from_[id]);
  return outcome == nullptr ? import_(id) : Renamed(from_[id], *outcome).back();
}

void SegmentRenamer::CopyNewStacks() {
  while (frames_.size() < from_.frames.size()) {
    const auto id = static_cast<FrameId>(frames_.size());
    const ModuleOutcome* outcome = NewNamesOf(from_[id]);
    if (outcome == nullptr) {
      frames_.push_back({import_(id)});
    } else if (from_[id].inlined) {
      frames_.emplace_back();  // the frame that it was inlined into brings its own
    } else {
      frames_.push_back(Renamed(from_[id], *outcome));
    }
  }
  while (stacks_.size() < from_.stacks.size()) {
    const Stack& row = from_.stacks[stacks_.size()];
    StackId stack = stacks_[Index(row.callers)];
    for (const FrameId frame : frames_[Index(row.frame)]) stack = to_.Add(Stack{stack, frame});
    stacks_.push_back(stack);
  }
}

// Each of these tables refers to the one before.
void SegmentRenamer::CopyNewRowsWithStacks() {
  while (tasks_.size() < from_.tasks.size()) {
    Task row = from_.tasks[tasks_.size()];
    row.parent = tasks_[Index(row.parent)];
    row.created_at = stacks_[Index(row.created_at)];
    row.function = import_(row.function);
    for (Label& label : row.labels) label = {import_(label.first), import_(label.second)};
    tasks_.push_back(to_.Add(row));
  }
  while (threads_.size() < from_.threads.size()) {
    Thread row = from_.threads[threads_.size()];
    row.process = import_(row.process);
    row.name = import_(row.name);
    row.task = tasks_[Index(row.task)];
    threads_.push_back(to_.Add(row));
  }
  while (sites_.size() < from_.sites.size()) {
    Site row = from_.sites[sites_.size()];
    row.stack = stacks_[Index(row.stack)];
    row.waker_stack = stacks_[Index(row.waker_stack)];
    row.detail = import_(row.detail);
    row.variable = import_(row.variable);
    row.waker_thread = threads_[Index(row.waker_thread)];
    row.owner = threads_[Index(row.owner)];
    row.counterpart = threads_[Index(row.counterpart)];
    sites_.push_back(to_.Add(row));
  }
}

absl::StatusOr<std::string> SegmentRenamer::Rewrite(Batch batch) {
  CopyNewStacks();
  CopyNewRowsWithStacks();
  const auto copy = [this](auto&... ids) { ((ids = Copy(ids)), ...); };
  for (Sample& row : batch.samples) copy(row.thread, row.site);
  for (Ledger& row : batch.ledgers) copy(row.thread);
  for (MemoryReading& row : batch.memory) copy(row.process);
  for (Holding& row : batch.holdings) copy(row.thread, row.site);
  for (Span& row : batch.spans) copy(row.name, row.thread, row.end_thread);
  for (CallCount& row : batch.calls) copy(row.function, row.caller);
  for (Total& row : batch.totals) copy(row.thread, row.site);
  for (LateName& row : batch.late_names) copy(row.address, row.frame);
  for (Wakeup& row : batch.wakeups) copy(row.woken, row.waker_thread);
  for (EventSample& row : batch.events) copy(row.type, row.thread, row.site);
  for (Sample& row : batch.task_samples) copy(row.thread, row.site);
  for (Ledger& row : batch.task_ledgers) copy(row.thread);
  for (Total& row : batch.task_totals) copy(row.thread, row.site);
  return writer_.Write(to_.tables(), std::move(batch));
}

}  // namespace perfd
