#include "daemon/tasks/asyncio/task_list.h"

#include <algorithm>
#include <bit>

#include "daemon/tasks/task_reader.h"

namespace perfd::asyncio {
namespace {

constexpr int kFirstWithLists = 14;
constexpr size_t kMostThreads = 256;  // and interpreters
constexpr int64_t kThreadsLastNs = 100 * kMillisecond;

struct ListNode {
  uint64_t next, previous;
};

}  // namespace

std::vector<uint64_t> TaskList::ListNew(TargetMemory& memory) {
  ++rounds_since_whole_;
  if (heap_.minor() < kFirstWithLists) {
    if (set_ == 0) set_ = FindSet(memory);
    if (set_ != 0) ReadSet(memory);
  } else {
    if (MonotonicNs() - lists_found_ns_ > kThreadsLastNs || known_.empty()) FindLists(memory);
    // A walk takes a read for each task, so its cost is spread over that many rounds.
    const bool whole = rounds_since_whole_ > known_.size() / 2;
    if (whole) rounds_since_whole_ = 0;
    for (const uint64_t head : lists_) ReadList(memory, head, whole);
  }
  std::ranges::sort(added_);  // since neighbours are cheaper to read together
  return std::exchange(added_, {});
}

bool TaskList::Note(uint64_t task) {
  if (known_.size() > kMostTasks || !known_.insert(task).second) return false;
  added_.push_back(task);
  return true;
}

// The oldest, which is the last.
uint64_t TaskList::MainInterpreter(TargetMemory& memory) const {
  uint64_t interpreter = memory.At(runtime_ + heap_.layout().runtime_interpreters);
  for (size_t i = 0; i < kMostThreads && interpreter != 0; ++i) {
    const auto next = memory.At(interpreter + heap_.layout().interpreter_next);
    if (next == 0) break;
    interpreter = next;
  }
  return interpreter;
}

uint64_t TaskList::FindSet(TargetMemory& memory) {
  const uint64_t interpreter = MainInterpreter(memory);
  const auto modules = memory.At(interpreter + heap_.offsets().interpreter_modules);
  const uint64_t count = heap_.Field(memory, modules, PERFD_PY_SIZE);
  if (interpreter == 0 || count == modules_seen_) return 0;
  const std::vector<python::Item> imported = heap_.ItemsOf(memory, modules);
  const uint64_t module = heap_.Find(memory, imported, "_asyncio");
  if (module == 0) modules_seen_ = count;  // or else it may still be starting
  const std::vector<python::Item> globals = heap_.AttributesOf(memory, module);
  const uint64_t tasks =
      heap_.Find(memory, globals, heap_.minor() <= 11 ? "_all_tasks" : "_scheduled_tasks");
  return tasks == 0 ? 0 : heap_.Find(memory, heap_.AttributesOf(memory, tasks), "data");
}

// A weak reference has its object's hash, and that is the object's address, rotated.
void TaskList::ReadSet(TargetMemory& memory) {
  constexpr size_t kSlotsPerRound = 512;
  const auto header = heap_.Field<std::array<uint64_t, 4>>(memory, set_, kFirstField);
  const auto [filled, used, mask, table] = header;
  // One task can take the place of another, and leave the counts as they were.
  if (std::exchange(set_header_, header) == header && rounds_since_whole_ <= mask / kSlotsPerRound)
    return;
  rounds_since_whole_ = 0;
  std::vector<uint64_t> slots(2 * (std::min(mask, 4 * kMostTasks) + 1));
  if (used == 0 || !memory.Read(table, BytesOf(slots))) return;
  for (size_t at = 0; at < slots.size(); at += 2) {
    const uint64_t hash = slots[at + 1];
    if (slots[at] != 0 && hash != UINT64_MAX) Note(std::rotl(hash, 4));
  }
}

void TaskList::FindLists(TargetMemory& memory) {
  lists_found_ns_ = MonotonicNs();
  lists_.clear();
  const uint64_t interpreter = MainInterpreter(memory);
  uint64_t thread =
      interpreter == 0 ? 0 : memory.At(interpreter + heap_.layout().interpreter_threads);
  for (size_t i = 0; i < kMostThreads && thread != 0; ++i) {
    if (list_offset_ == 0) list_offset_ = FindList(memory, thread);
    const uint64_t head = thread + list_offset_;
    thread = memory.At(thread + heap_.layout().thread_next);
    // The last is the main thread, whose loop is the likeliest to start.
    if (list_offset_ != 0 && (thread == 0 || memory.At(head) != head)) lists_.push_back(head);
  }
}

// It moves in patch releases, but is the first list in a thread's state.
uint64_t TaskList::FindList(TargetMemory& memory, uint64_t thread) {
  constexpr uint64_t kEarliest = 256, kLatest = 2048;
  for (uint64_t head = thread + kEarliest; head < thread + kLatest; head += kWordBytes) {
    const auto node = memory.At<ListNode>(head);
    if (node.next == 0 || memory.At<ListNode>(node.next).previous != head) continue;
    return node.previous == head || IsTaskNode(memory, node.next) ? head - thread : 0;
  }
  return 0;
}

bool TaskList::IsTaskNode(TargetMemory& memory, uint64_t node) {
  constexpr uint64_t kLeast = 128, kMost = 256;
  for (uint64_t offset = kLeast; offset < kMost; offset += kWordBytes) {
    if (heap_.TypeOf(memory, node - offset) == Type::kTask)
      return heap_.task_fields().list_node() == offset;
  }
  return false;
}

// From the newest. A few known ones in a row mean that the rest are known too.
void TaskList::ReadList(TargetMemory& memory, uint64_t head, bool whole) {
  constexpr size_t kEnoughKnown = 4;
  uint64_t node = memory.At<ListNode>(head).previous;
  if (node == head || (heap_.task_fields().awaited == 0 && !IsTaskNode(memory, node))) return;
  const size_t most = known_.size() + (64 << 10);
  for (size_t i = 0, known = 0; node != head && node != 0 && i < most; ++i) {
    known = Note(node - heap_.task_fields().list_node()) ? 0 : known + 1;
    if (known == kEnoughKnown && !whole) return;
    node = memory.At<ListNode>(node).previous;
  }
}

}  // namespace perfd::asyncio
