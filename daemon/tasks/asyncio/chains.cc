#include "daemon/tasks/asyncio/chains.h"

#include <algorithm>

#include <absl/hash/hash.h>

namespace perfd::asyncio {
namespace {

constexpr size_t kMostAwaits = 256;
constexpr size_t kObjectBytes = 320;  // a task, or a coroutine with a few variables
constexpr uint32_t kPending = 0;

class ChainReader {
 public:
  ChainReader(TargetMemory& memory, Heap& heap, std::span<const uint64_t> tasks)
      : memory_(memory),
        heap_(heap),
        layout_(heap.layout()),
        offsets_(heap.offsets()),
        chains_(tasks.size()),
        next_(tasks.begin(), tasks.end()),
        copies_(tasks.size()) {}

  std::vector<Chain> Read() && {
    Step(&ChainReader::TakeTask);
    ReadNamesAndFutures();
    for (size_t depth = 0; depth < kMostAwaits && Step(&ChainReader::TakeAwaitable); ++depth) {
      if (heap_.minor() <= 10) Step(&ChainReader::TakeOldFrame);
    }
    for (size_t i = 0; i < chains_.size(); ++i) chains_[i].too_deep = next_[i] != 0;
    return std::move(chains_);
  }

 private:
  struct Copy {
    uint64_t address = 0;
    std::array<char, kObjectBytes> bytes;

    template <class T = uint64_t>
    T At(uint64_t offset) const {
      return ValueAt<T>({bytes.data(), bytes.size()}, offset);
    }
  };

  // Copies each chain's next object, and has `take` give the one after. False if none was left.
  bool Step(uint64_t (ChainReader::*take)(const Copy&, Chain&)) {
    std::vector<TargetMemory::Piece> pieces;
    for (size_t i = 0; i < next_.size(); ++i) {
      copies_[i].address = next_[i];
      if (next_[i] != 0) pieces.push_back({next_[i], copies_[i].bytes});
    }
    memory_.ReadAll(pieces);
    for (size_t i = 0; i < next_.size(); ++i) {
      if (next_[i] != 0) next_[i] = (this->*take)(copies_[i], chains_[i]);
    }
    return !pieces.empty();
  }

  Type TypeIn(const Copy& object) {
    return heap_.TypeAt(memory_, object.At(layout_.object_extra + PERFD_PY_TYPE));
  }

  uint64_t TakeTask(const Copy& task, Chain& chain) {
    chain.task = task.address;
    chain.is_task = TypeIn(task) == Type::kTask;
    const TaskFields& fields = heap_.task_fields();
    const uint64_t coroutine = task.At(fields.awaited + kWordBytes);
    if (!chain.is_task || task.At<uint32_t>(fields.state) != kPending || coroutine == 0) return 0;
    chain.state = State::kRunnable;
    chain.awaited = task.At(fields.awaited);
    chain.name = task.At(fields.awaited + 2 * kWordBytes);
    chain.callback = task.At(layout_.object_extra + kSecondField);
    return coroutine;
  }

  void ReadNamesAndFutures() {
    std::vector<Copy> futures(chains_.size());
    std::vector<TargetMemory::Piece> pieces;
    for (size_t i = 0; i < chains_.size(); ++i) {
      pieces.push_back({chains_[i].name, std::span(copies_[i].bytes).first(kObjectBytes / 3)});
    }
    for (size_t i = 0; i < chains_.size(); ++i) {
      pieces.push_back({chains_[i].awaited, std::span(futures[i].bytes).first(kObjectBytes / 2)});
    }
    memory_.ReadAll(pieces);
    for (size_t i = 0; i < chains_.size(); ++i) {
      Chain& chain = chains_[i];
      if (chain.name != 0) chain.name_digest = DigestOfName(copies_[i]);
      if (chain.awaited == 0) continue;
      chain.awaited_type = TypeIn(futures[i]);
      if (chain.awaited_type == Type::kOther ||
          futures[i].At<uint32_t>(heap_.task_fields().state) == kPending) {
        chain.state = State::kBlocked;
      }
    }
  }

  // A task's address is soon another's, and so is its name's. From 3.12 a name starts as a number.
  uint64_t DigestOfName(const Copy& name) {
    constexpr size_t kMostCharacters = 32;
    if (TypeIn(name) == Type::kInt) return name.At<uint32_t>(layout_.object_extra + kSecondField);
    const size_t length = std::min(name.At(layout_.object_extra + PERFD_PY_SIZE), kMostCharacters);
    return absl::HashOf(std::string_view(&name.bytes[layout_.ascii_bytes], length));
  }

  uint64_t TakeAwaitable(const Copy& object, Chain& chain) {
    const Type type = TypeIn(object);
    if (type == Type::kWrapper) {
      const uint64_t wrapped = object.At(layout_.object_extra + kFirstField);
      if (heap_.minor() > 10) return wrapped;
      Copy generator{wrapped};
      memory_.Read(wrapped, generator.bytes);
      return TypeIn(generator) == Type::kGenerator ? TakeGenerator(generator, chain) : 0;
    }
    return type == Type::kGenerator ? TakeGenerator(object, chain) : 0;
  }

  uint64_t TakeGenerator(const Copy& generator, Chain& chain) {
    if (heap_.minor() <= 10) {
      const uint64_t frame = generator.At(offsets_.generator_frame);
      if (frame != 0) chain.frames.push_back({generator.address});
      return frame;
    }
    const uint64_t at = offsets_.generator_frame;
    const uint64_t locals = generator.address + at + layout_.frame_locals;
    const uint64_t top = at + offsets_.frame_top;
    chain.frames.push_back(
        {generator.address, generator.At(at + layout_.frame_code) & ~kReferenceTag,
         generator.At(at + layout_.frame_position),
         layout_.frame_copy == 0 ? 0 : generator.At<uint32_t>(at + layout_.frame_copy),
         generator.At(at + offsets_.frame_globals), locals,
         heap_.minor() >= 14 ? generator.At(top)
                             : locals + kWordBytes * generator.At<uint32_t>(top)});
    return AwaitedBy(generator, chain);
  }

  uint64_t TakeOldFrame(const Copy& copy, Chain& chain) {
    AwaitFrame& frame = chain.frames.back();
    frame.code = copy.At(layout_.frame_code);
    frame.instruction = copy.At<uint32_t>(layout_.frame_position);
    frame.globals = copy.At(offsets_.frame_globals);
    frame.locals = copy.address + layout_.frame_locals;
    frame.values_end = heap_.minor() == 9 ? copy.At(offsets_.frame_top)
                                          : copy.At(layout_.frame_values) +
                                                kWordBytes * copy.At<uint32_t>(offsets_.frame_top);
    return frame.instruction == UINT32_MAX ? 0 : AwaitedBy(copy, chain);
  }

  // From 3.15 a word that is no object lies on top of it.
  uint64_t AwaitedBy(const Copy& copy, Chain& chain) {
    const auto state = copy.At<int8_t>(offsets_.generator_state);
    if (state == offsets_.state_executing) {
      chain.state = State::kRunning;
      chain.frames.resize(1);
    }
    if (state >= offsets_.state_executing || state == offsets_.state_created) return 0;
    const uint64_t top =
        chain.frames.back().values_end - (heap_.minor() >= 15 ? 2 : 1) * kWordBytes;
    const uint64_t offset = top - copy.address;
    return (offset < kObjectBytes ? copy.At(offset) : memory_.At(top)) & ~kReferenceTag;
  }

  TargetMemory& memory_;
  Heap& heap_;
  const perfd_python_layout& layout_;
  const perfd_asyncio_offsets& offsets_;
  std::vector<Chain> chains_;
  std::vector<uint64_t> next_;
  std::vector<Copy> copies_;
};

}  // namespace

TaskState Chain::Digest() const {
  if (state == State::kLost) return {.gone = !is_task};
  const uint64_t kind = frames.empty() ? 0 : frames.front().code;
  uint64_t place = absl::HashOf(state, kind);
  for (const AwaitFrame& frame : frames) {
    if (state != State::kRunning) place = absl::HashOf(place, frame.code, frame.instruction);
  }
  const uint64_t id = absl::HashOf(task, name_digest, kind) | 1;
  const uint64_t stack = absl::HashOf(id, place, callback);
  return {id, kind, place, absl::HashOf(stack, awaited), stack};
}

std::vector<Chain> ReadChains(TargetMemory& memory, Heap& heap, std::span<const uint64_t> tasks) {
  return ChainReader(memory, heap, tasks).Read();
}

}  // namespace perfd::asyncio
