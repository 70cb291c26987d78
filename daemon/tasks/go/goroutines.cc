#include "daemon/tasks/go/goroutines.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <absl/hash/hash.h>

#include "daemon/runtime/runtime.h"
#include "daemon/tasks/go/labels.h"
#include "daemon/tasks/go/waits.h"

namespace perfd::go {
namespace {

constexpr size_t kMostGlobalsBytes = 32 << 20;
constexpr size_t kMostGoStackBytes = 64 << 10;
constexpr size_t kMostFunctionNames = 4096;
constexpr int kStackReadings = 3;

// As runtime/runtime2.go numbers them.
enum Status : uint32_t {
  kRunnable = 1,
  kRunning = 2,
  kInSystemCall = 3,
  kWaiting = 4,
  kCopyingStack = 8,
  kPreempted = 9,
  kLeaked = 10,
  kBeingScanned = 0x1000,
};

struct Goroutine {
  uint64_t id, start, creator, labels, thread, timer, waiters;
  uint64_t stack_low, stack_high, stack_pointer, program_counter, link;
  uint32_t status;
  uint8_t wait_reason, switches;

  bool exists() const {
    return id != 0 && ((status >= kRunnable && status <= kWaiting) ||
                       (status >= kCopyingStack && status <= kLeaked));
  }
  // One that does the collector's work is "waiting", but keeps its thread.
  bool on_thread() const { return thread != 0 || status == kRunning || status == kInSystemCall; }
  bool operator==(const Goroutine&) const = default;
};

struct Slice {
  uint64_t items, length, capacity;
};

class GoroutineReader : public TaskReader {
 public:
  explicit GoroutineReader(LoadedProgram program)
      : program_(std::move(program)), layout_(*program_.layout) {
    space_.Add(program_.code);
  }

  // The runtime only ever appends to its list.
  std::vector<uint64_t> ListNew(TargetMemory& memory) override {
    if (list_ == 0) list_ = FindList(memory);
    const auto list = memory.At<Slice>(list_);
    std::vector<uint64_t> added(std::clamp(list.length, listed_, kMostTasks + 1) - listed_);
    if (added.empty() || !memory.Read(list.items + listed_ * kWordBytes, BytesOf(added))) return {};
    added.erase(std::ranges::find(added, 0), added.end());
    listed_ += added.size();
    return added;
  }

  std::vector<TaskState> ReadStates(TargetMemory& memory,
                                    std::span<const uint64_t> tasks) override {
    const size_t size = layout_.goroutine_bytes;
    std::string bytes(tasks.size() * size, '\0');
    std::vector<TargetMemory::Piece> pieces;
    for (const uint64_t task : tasks)
      pieces.push_back({task, {&bytes[pieces.size() * size], size}});
    memory.ReadAll(pieces);
    std::vector<TaskState> states;
    states.reserve(pieces.size());
    for (const TargetMemory::Piece& piece : pieces) states.push_back(StateOf(Parse(piece.to)));
    return states;
  }

  TaskStack ReadStack(const TaskTools& tools, uint64_t task, TableBuilder& rows) override {
    Goroutine goroutine = ReadAfter(tools.memory, task, {});
    bool steady = false;
    for (int i = 0; i < kStackReadings && !steady && goroutine.exists() && !goroutine.on_thread();
         ++i) {
      const Goroutine after = ReadAfter(tools.memory, task, StackOf(goroutine));
      steady = std::exchange(goroutine, after) == after && after.status != kCopyingStack;
    }
    if (!goroutine.exists()) return {};
    TaskStack result{StateOf(goroutine), Describe(tools.memory, goroutine, rows)};
    result.name = result.task.function;
    if (goroutine.on_thread()) {
      result.site.stack = Push({}, goroutine.start, rows);
      result.own_tid = tools.memory.At<int32_t>(goroutine.thread + layout_.thread_id);
      return result;
    }
    frames_.clear();
    result.site.cut = steady ? Unwind(tools.unwinder, goroutine) : Cut::kUnreadable;
    for (size_t i = frames_.size(); i-- > 0;) {
      result.site.stack = Push(result.site.stack, frames_[i].address, rows);
    }
    const std::string_view reason = ReasonOf(goroutine);
    result.site.state = reason == "preempted" ? State::kRunnable : State::kBlocked;
    if (result.site.state == State::kRunnable) return result;
    const Parked parked{task,   reason,  goroutine.timer, goroutine.waiters,
                        stack_, frames_, program_.bias};
    SetWait(WaitOf(tools, layout_, parked), rows, result);
    return result;
  }

  // Words that calls have left below the stack pointer count too.
  bool Uses(TargetMemory& memory, uint64_t task, uint64_t object) override {
    const Goroutine goroutine = ReadAfter(memory, task, {});
    std::vector<uint64_t> words(
        std::min(goroutine.stack_high - goroutine.stack_low, kMostGoStackBytes / 8) / kWordBytes);
    memory.Read(goroutine.stack_high - words.size() * kWordBytes, BytesOf(words));
    return std::ranges::count(words, object) != 0 ||
           std::ranges::count(ChannelsOf(memory, layout_, goroutine.waiters), object) != 0;
  }

 private:
  // `runtime.allgs` has no name in a stripped program. But it is the one slice among the globals
  // whose first item is the main goroutine.
  uint64_t FindList(TargetMemory& memory) const {
    const uint64_t globals = layout_.globals + program_.bias;
    const std::string bytes = memory.Bytes(
        globals, std::min(layout_.globals_bytes, kMostGlobalsBytes), kMostGlobalsBytes);
    for (size_t at = 0; at < bytes.size(); at += kWordBytes) {
      const auto slice = ValueAt<Slice>(bytes, at);
      if (slice.items >> 32 == 0 || slice.length == 0 || slice.length > slice.capacity ||
          slice.capacity > INT32_MAX) {
        continue;
      }
      const Goroutine first = ReadAfter(memory, memory.At(slice.items), {});
      if (first.id == 1 && layout_.main.Holds(first.start - program_.bias)) return globals + at;
    }
    return 0;
  }

  Goroutine Parse(std::span<const char> piece) const {
    const std::string_view bytes(piece.data(), piece.size());
    const auto word = [&](uint64_t offset) { return ValueAt<uint64_t>(bytes, offset); };
    return {word(layout_.id),
            word(layout_.start),
            word(layout_.creator),
            word(layout_.labels),
            word(layout_.thread),
            word(layout_.timer),
            word(layout_.waiters),
            word(kStackLow),
            word(kStackHigh),
            word(layout_.saved),
            word(layout_.saved + kSavedPc),
            word(layout_.saved + kSavedLink),
            ValueAt<uint32_t>(bytes, layout_.status) & ~uint32_t{kBeingScanned},
            ValueAt<uint8_t>(bytes, layout_.wait_reason),
            ValueAt<uint8_t>(bytes, layout_.switches)};
  }

  Goroutine ReadAfter(TargetMemory& memory, uint64_t task, TargetMemory::Piece first) const {
    std::array<char, kMostGoroutineBytes> bytes;
    const TargetMemory::Piece pieces[] = {first, {task, {bytes.data(), layout_.goroutine_bytes}}};
    memory.ReadAll(pieces);
    return Parse(pieces[1].to);
  }

  TargetMemory::Piece StackOf(const Goroutine& goroutine) {
    stack_.resize(std::min(goroutine.stack_high - goroutine.stack_pointer, kMostGoStackBytes) /
                  kWordBytes);
    return {goroutine.stack_pointer, BytesOf(stack_)};
  }

  // The collector may move a stack, so its depth counts and not its address.
  static TaskState StateOf(const Goroutine& it) {
    if (!it.exists()) return {};
    const uint64_t kind = absl::HashOf(it.start, it.creator);
    const uint64_t place = absl::HashOf(kind, it.status, it.wait_reason, it.program_counter,
                                        it.stack_high - it.stack_pointer, it.thread);
    return {it.id, kind, place, absl::HashOf(place, it.id, it.switches, it.labels)};
  }

  std::string_view ReasonOf(const Goroutine& goroutine) const {
    if (goroutine.status == kRunnable || goroutine.status == kPreempted) return "preempted";
    const std::vector<std::string>& reasons = layout_.wait_reasons;
    if (goroutine.wait_reason >= reasons.size()) return {};
    return reasons[goroutine.wait_reason];
  }

  Cut Unwind(Unwinder& unwinder, const Goroutine& goroutine) {
    UserContext context{.stack = {.address = goroutine.stack_pointer,
                                  .bytes = std::as_bytes(std::span(stack_)),
                                  .capped = stack_.size() * kWordBytes == kMostGoStackBytes}};
    context.registers[kStackPointer] = goroutine.stack_pointer;
    if (kHasLinkRegister) context.registers[kReturnAddressColumn] = goroutine.link;
    // It is within a call, unless it has yet to start.
    context.registers[kProgramCounter] =
        goroutine.program_counter - (goroutine.program_counter == goroutine.start ? 0 : 1);
    return unwinder.Unwind(context, space_, frames_);
  }

  StackId Push(StackId callers, uint64_t address, TableBuilder& rows) const {
    const Mapping& code = program_.code;
    if (address < code.start || address >= code.end) return callers;
    const Frame frame{.module = kProgramModule, .offset = code.OffsetOf(address)};
    return rows.Add(Stack{callers, rows.Add(frame)});
  }

  Task Describe(TargetMemory& memory, const Goroutine& goroutine, TableBuilder& rows) {
    const uint64_t start = goroutine.start - program_.bias;
    const bool is_main = layout_.main.Holds(start);
    if (names_.size() >= kMostFunctionNames) names_.clear();
    const auto [name, is_new] = names_.try_emplace(start);
    if (is_new) name->second = is_main ? "main.main" : program_.function_at(start);
    return {.id = goroutine.id,
            .created_at = is_main ? StackId{} : Push({}, goroutine.creator - 1, rows),
            .labels = ReadLabels(memory, layout_.minor_version, goroutine.labels, rows),
            .function = rows.Add(name->second)};
  }

  const LoadedProgram program_;
  const Layout& layout_;
  AddressSpace space_;
  uint64_t list_ = 0;
  uint64_t listed_ = 0;
  absl::flat_hash_map<uint64_t, std::string> names_;  // by address
  std::vector<uint64_t> stack_;
  std::vector<NativeFrame> frames_;
};

}  // namespace

std::unique_ptr<TaskReader> NewGoroutineReader(LoadedProgram program) {
  return std::make_unique<GoroutineReader>(std::move(program));
}

}  // namespace perfd::go
