#include "daemon/tasks/go/waits.h"

#include <algorithm>

namespace perfd::go {
namespace {

constexpr size_t kMostSelectCases = 8;
constexpr size_t kFramesOfAWait = 6;
constexpr size_t kMostWordsSearched = 96;

class WaitFinder {
 public:
  WaitFinder(const TaskTools& tools, const Layout& layout, const Parked& goroutine)
      : tools_(tools), memory_(tools.memory), layout_(layout), goroutine_(goroutine) {}

  TaskWait Find() const {
    const std::string_view reason = goroutine_.reason;
    if (reason == "sleep") {
      return WaitForSleep(
          static_cast<int64_t>(memory_.At(goroutine_.timer + layout_.timer_when) - MonotonicNs()));
    }
    if (reason == "IO wait") return ForDescriptor();
    if (reason == "select" || reason == "chan send") return ForChannels();
    if (reason.starts_with("sync.WaitGroup") || reason == "coroutine") return WaitForOtherTasks();
    if (reason == "semacquire" || reason.find("Mutex") != reason.npos) return ForSemaphore();
    if (reason == "GC assist wait" || reason == "wait for GC cycle") return ForCollector();
    return WaitForWork();
  }

 private:
  static TaskWait ForCollector() { return WaitFor(WaitsFor::kGc, WaitKind::kHeldUp); }

  std::optional<size_t> FrameIn(const GoCodeRange& function) const {
    for (size_t i = 0; i < std::min(goroutine_.frames.size(), kFramesOfAWait); ++i) {
      if (function.Holds(goroutine_.frames[i].address - goroutine_.bias)) return i;
    }
    return std::nullopt;
  }

  // The runtime keeps no record of what a goroutine is parked on, but the frames that parked it
  // will need that again. Gives the first of their words that points to a struct in which one of
  // `values` is at `offset`. A frame's arguments are in its caller's.
  uint64_t FindPointer(size_t first_frame, size_t frames, uint64_t offset,
                       std::span<const uint64_t> values) const {
    constexpr size_t kArgumentWords = 4;
    const std::span<const uint64_t> stack = goroutine_.stack;
    if (first_frame + frames >= goroutine_.frames.size()) return 0;
    const uint64_t low = goroutine_.frames.front().stack_pointer;
    const auto index_of = [&](size_t frame) {
      return (goroutine_.frames[frame].stack_pointer - low) / kWordBytes;
    };
    const size_t end = std::min(index_of(first_frame + frames) + kArgumentWords, stack.size());
    std::array<uint64_t, kMostWordsSearched> found;
    std::vector<TargetMemory::Piece> pieces;
    for (size_t i = index_of(first_frame); i < end && pieces.size() < found.size(); ++i) {
      const uint64_t word = stack[i];
      if (!MayBeObject(word) || word - low < stack.size_bytes()) continue;
      pieces.push_back({word + offset, BytesOf(found[pieces.size()])});
    }
    memory_.ReadAll(pieces);
    for (size_t i = 0; i < pieces.size(); ++i) {
      if (found[i] != 0 && std::ranges::count(values, found[i]) != 0)
        return pieces[i].address - offset;
    }
    return 0;
  }
  uint64_t FindOwnEntry(size_t frames, uint64_t offset) const {
    return FindPointer(1, frames, offset, {&goroutine_.address, 1});
  }

  // The heap lies above the program, or for a position-independent one far below it.
  bool MayBeObject(uint64_t word) const {
    return word % kWordBytes == 0 && word >> 32 != 0 && word >> 48 == 0;
  }

  TaskWait ForDescriptor() const {
    for (const bool writes : {false, true}) {
      const uint64_t poll = FindOwnEntry(2, writes ? layout_.poll_writer : layout_.poll_reader);
      // A pointer to the writer's slot, taken for one to the struct, is not the reader.
      if (poll == 0 || memory_.At(poll + layout_.poll_fd) > INT32_MAX) continue;
      return WaitForDescriptor(tools_.descriptors, memory_.At<int32_t>(poll + layout_.poll_fd),
                               writes);
    }
    return WaitForDescriptor(tools_.descriptors, -1, /*writes=*/false);
  }

  // A channel never has both senders and receivers in its queues.
  TaskWait ForChannels() const {
    if (FrameIn(layout_.http_2)) return WaitForReply();
    const std::vector<uint64_t> channels = ChannelsOf(memory_, layout_, goroutine_.waiters);
    if (const std::optional<size_t> frame = FrameIn(layout_.http_1)) {
      return ForResponse(FindPointer(*frame, 1, layout_.http_closed, channels));
    }
    for (const uint64_t channel : channels) {
      if (memory_.At(channel + layout_.channel_senders) != 0) return WaitForRoom(channel);
    }
    return goroutine_.reason == "select" ? WaitForWork() : WaitForRoom(0);
  }

  // net/http has another goroutine read the socket. A connection starts with a pointer to its file,
  // or with the connection that it wraps, as TLS does.
  TaskWait ForResponse(uint64_t connection) const {
    constexpr int kMostWrappers = 3;
    uint64_t interface = connection + layout_.http_connection;
    for (int i = 0; i < kMostWrappers && connection != 0; ++i) {
      interface = memory_.At(interface + kWordBytes);
      const auto file = memory_.At(interface);
      const auto fd = memory_.At<int64_t>(file + layout_.file_fd);
      if (fd > 0 &&
          fd == memory_.At<int64_t>(memory_.At(file + layout_.file_poll) + layout_.poll_fd))
        return WaitForDescriptor(tools_.descriptors, fd, /*writes=*/true);
    }
    return WaitForReply();
  }

  // Go 1.19 gives every semaphore the same reason.
  TaskWait ForSemaphore() const {
    constexpr uint64_t kInMutex = 4, kOfWriters = 8, kOfReaders = 12;
    if (FrameIn(layout_.await_group)) return WaitForOtherTasks();
    if (FrameIn(layout_.lock_file)) return WaitForLock(0);
    if (goroutine_.reason == "semacquire" && !FrameIn(layout_.await_mutex)) return ForCollector();
    const uint64_t waiter = FindOwnEntry(2, layout_.waiter_goroutine);
    const uint64_t semaphore = waiter == 0 ? 0 : memory_.At(waiter + layout_.waiter_element);
    if (semaphore == 0) return WaitForLock(0);
    return WaitForLock(semaphore - (FrameIn(layout_.lock)           ? kInMutex
                                    : FrameIn(layout_.lock_writing) ? kOfWriters
                                                                    : kOfReaders));
  }

  const TaskTools& tools_;
  TargetMemory& memory_;
  const Layout& layout_;
  const Parked& goroutine_;
};

}  // namespace

TaskWait WaitOf(const TaskTools& tools, const Layout& layout, const Parked& goroutine) {
  return WaitFinder(tools, layout, goroutine).Find();
}

std::vector<uint64_t> ChannelsOf(TargetMemory& memory, const Layout& layout, uint64_t waiters) {
  std::vector<uint64_t> channels;
  for (; waiters != 0 && channels.size() < kMostSelectCases;
       waiters = memory.At(waiters + layout.waiter_next)) {
    channels.push_back(memory.At(waiters + layout.waiter_channel));
  }
  return channels;
}

}  // namespace perfd::go
