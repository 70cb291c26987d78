#include "object/helper/aarch64/stack_effect.h"

#include <deque>
#include <unordered_set>

namespace perfd {
namespace {

using Contents = SavedRegister::Holds;

constexpr size_t kMaxWalkedInstructions = 3000;

std::optional<StackPlace> PlaceIn(const CodePath& path, uint8_t number, int64_t distance) {
  std::optional<StackPlace> place;
  if (number == kStackPointer) place = path.sp;
  if (number == kFramePointer) place = path.fp;
  if (place) place->offset += distance;
  return place;
}

SavedRegister* SavedOf(CodePath& path, uint8_t number) {
  const size_t slot = number - size_t{kCalleeSaved[0]};
  return slot < path.saved.size() ? &path.saved[slot] : nullptr;
}

void Write(CodePath& path, uint8_t number, std::optional<StackPlace> place) {
  if (number == kStackPointer) path.sp = place;
  if (number == kFramePointer) path.fp = place;
  if (SavedRegister* saved = SavedOf(path, number)) saved->holds = Contents::kUnknown;
}

void ApplyWord(CodePath& path, bool loads, uint8_t number, std::optional<StackPlace> place) {
  SavedRegister* saved = SavedOf(path, number);
  if (saved == nullptr) return;
  if (!loads) {
    if (saved->holds != Contents::kItsFirstValue) saved->spilled_at = place;
    if (saved->holds == Contents::kItsFirstValue && !saved->stored_at) saved->stored_at = place;
    return;
  }
  Write(path, number, std::nullopt);
  if (!place || place == saved->spilled_at) return;
  saved->holds = place == saved->stored_at ? Contents::kItsFirstValue : Contents::kWordOfStack;
  saved->loaded_from = *place;
}

void ApplyData(a64::Instruction instruction, CodePath& path) {
  if (const std::optional<a64::Transfer> it = instruction.AsTransfer()) {
    const auto first = PlaceIn(path, it->base, it->offset);
    const auto second = PlaceIn(path, it->base, it->offset + 8);
    if (it->moves_base != 0) Write(path, it->base, PlaceIn(path, it->base, it->moves_base));
    ApplyWord(path, it->loads, it->first, first);
    ApplyWord(path, it->loads, it->second, second);
  } else if (const std::optional<int64_t> addend = instruction.Addend()) {
    Write(path, instruction.result(), PlaceIn(path, instruction.operand(), *addend));
  } else {
    Write(path, instruction.Written(), std::nullopt);
  }
}

void QueueSuccessors(a64::Instruction instruction, CodePath path, std::deque<CodePath>& queue) {
  if (instruction.IsReturn() || instruction.IsIndirectJump() || instruction.IsTrap()) return;
  if (instruction.IsCall()) {
    Write(path, kLinkRegister, std::nullopt);
    path.address += a64::kBytes;
    return queue.push_back(path);
  }
  if (const std::optional<int64_t> distance = instruction.Distance()) {
    queue.push_front(path);
    queue.front().address += *distance;
  }
  if (instruction.IsJump()) return;
  ApplyData(instruction, path);
  path.address += a64::kBytes;
  queue.push_front(path);
}

}  // namespace

void WalkCode(const ElfFile& file, const CodePath& start,
              const std::function<bool(const CodePath&, a64::Instruction)>& visit) {
  std::unordered_set<uint64_t> seen;
  for (std::deque<CodePath> queue = {start};
       !queue.empty() && seen.size() < kMaxWalkedInstructions;) {
    const CodePath path = queue.front();
    queue.pop_front();
    if (!seen.insert(path.address).second) continue;
    const a64::Instruction instruction = a64::At(file, path.address);
    if (visit(path, instruction)) return;
    QueueSuccessors(instruction, path, queue);
  }
}

}  // namespace perfd
