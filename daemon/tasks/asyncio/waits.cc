#include "daemon/tasks/asyncio/waits.h"

#include <algorithm>

#include "base/text.h"

namespace perfd::asyncio {
namespace {

enum class Primitive : uint8_t {
  kJoin,
  kBarrier,
  kWork,
  kRoom,
  kLock,
  kSleep,
  kRead,
  kWrite,
  kReadSocket,
  kWriteSocket,
  kChild,
  kListen,
  kConnect,
};

// The first rule that any of the innermost frames of asyncio's own meets. A name is a part of the
// qualified one.
struct Rule {
  std::string_view file;
  std::string_view name;
  Primitive primitive;
};
constexpr Rule kRules[] = {
    {"queues.py", "Queue.join", Primitive::kJoin},
    {"tasks.py", "_wait_for_one", Primitive::kJoin},  // as_completed
    {"locks.py", "Barrier.", Primitive::kBarrier},
    {"queues.py", "Queue.get", Primitive::kWork},
    {"queues.py", "Queue.put", Primitive::kRoom},
    {"locks.py", "Semaphore.acquire", Primitive::kRoom},
    {"locks.py", "Lock.acquire", Primitive::kLock},
    {"locks.py", ".wait", Primitive::kWork},
    {"tasks.py", "sleep", Primitive::kSleep},
    {"streams.py", "._wait_for_data", Primitive::kRead},
    {"streams.py", "._drain_helper", Primitive::kWrite},
    {"selector_events.py", ".sock_recv", Primitive::kReadSocket},
    {"selector_events.py", ".sock_accept", Primitive::kReadSocket},
    {"selector_events.py", ".sock_", Primitive::kWriteSocket},
    {"base_subprocess.py", "._wait", Primitive::kChild},
    {"base_events.py", "Server.", Primitive::kListen},
    {"base_events.py", "connect", Primitive::kConnect},
    {"tasks.py", "wait", Primitive::kJoin},
    {"taskgroups.py", "", Primitive::kJoin},
};

bool IsOfAsyncio(const NamedFrame& frame) {
  const std::string_view file = frame.code->file;
  return file.substr(0, file.rfind('/') + 1).ends_with("/asyncio/");
}

class AwaitFinder {
 public:
  AwaitFinder(const TaskTools& tools, Heap& heap)
      : tools_(tools), memory_(tools.memory), heap_(heap) {}

  TaskWait Find(const Chain& chain, std::span<const NamedFrame> frames) {
    size_t first = frames.size();
    while (first > 0 && IsOfAsyncio(frames[first - 1])) --first;
    for (const Rule& rule : kRules) {
      for (const NamedFrame& frame : frames.subspan(first)) {
        if (BaseName(frame.code->file) == rule.file && frame.code->name.find(rule.name) != kNpos)
          return ForPrimitive(rule.primitive, *frame.frame);
      }
    }
    return ForFuture(chain);
  }

 private:
  static constexpr size_t kNpos = std::string::npos;

  uint64_t Argument(const AwaitFrame& frame, size_t number) const {
    return memory_.At(frame.locals + number * kWordBytes) & ~kReferenceTag;
  }

  TaskWait ForPrimitive(Primitive primitive, const AwaitFrame& frame) {
    switch (primitive) {
      case Primitive::kJoin:
        return WaitForOtherTasks();
      case Primitive::kBarrier:
        return WaitFor(WaitsFor::kBarrier, WaitKind::kForWorkers);
      case Primitive::kWork:
        return WaitForWork();
      case Primitive::kRoom:
        return WaitForRoom(Argument(frame, 0));
      case Primitive::kLock:
        return WaitForLock(Argument(frame, 0));
      case Primitive::kSleep: {
        const double seconds = heap_.Number(memory_, Argument(frame, 0)).value_or(0);
        return WaitForSleep(seconds * kSecond >= kIdleSleepNs ? kIdleSleepNs : 0);
      }
      case Primitive::kRead:
      case Primitive::kWrite:
        return ForDescriptor(FdOf(Argument(frame, 0)), primitive == Primitive::kWrite);
      case Primitive::kReadSocket:
      case Primitive::kWriteSocket:
        return ForDescriptor(FdOf(Argument(frame, 1)), primitive == Primitive::kWriteSocket);
      case Primitive::kChild:
        return {{.reason = Reason::kChild, .kind = WaitKind::kForWorkers}};
      case Primitive::kListen:
        return ForDescriptor(-1, /*writes=*/false);
      case Primitive::kConnect:
        return WaitForReply();
    }
    return WaitForWork();
  }

  TaskWait ForDescriptor(int64_t fd, bool writes) const {
    return WaitForDescriptor(tools_.descriptors, fd, writes);
  }

  // A library with a protocol of its own awaits a plain future, in a method of something that has
  // the transport. uvloop's futures for sockets have the socket.
  TaskWait ForFuture(const Chain& chain) {
    if (chain.awaited_type == Type::kTask || chain.awaited_type == Type::kGathering)
      return WaitForOtherTasks();
    // A future that has a function to call before its task is woken stands for an executor's.
    const uint64_t callback = heap_.Field(memory_, chain.awaited, kSecondField);
    if (heap_.TypeOf(memory_, callback) == Type::kFunction)
      return WaitFor(WaitsFor::kQueue, WaitKind::kHeldUp);
    int64_t fd = FdOf(chain.awaited);
    if (fd < 0 && !chain.frames.empty()) fd = FdOf(Argument(chain.frames.back(), 0));
    return fd < 0 ? WaitForWork() : ForDescriptor(fd, /*writes=*/false);
  }

  // Negative if none is found.
  int64_t FdOf(uint64_t object) {
    constexpr int kMostSteps = 5;
    constexpr uint64_t kFdInUvStream = 184;
    for (int step = 0; step < kMostSteps && object != 0; ++step) {
      const Type type = heap_.TypeOf(memory_, object);
      if (type == Type::kSocket) return heap_.Field<int32_t>(memory_, object, kFirstField);
      if (type == Type::kInt && step > 0) return std::llround(*heap_.Number(memory_, object));
      if (type == Type::kUvStream) {
        const uint64_t stream = heap_.Field(memory_, object, kSecondField);
        return memory_.At(stream) == object ? memory_.At<int32_t>(stream + kFdInUvStream) : -1;
      }
      object = NextTowardsFd(heap_.AttributesOf(memory_, object));
    }
    return -1;
  }

  uint64_t NextTowardsFd(std::span<const python::Item> attributes) {
    for (const std::string_view name :
         {"_sock_fd", "_fileno", "_transport", "transport", "_ssl_protocol", "_protocol", "__sock",
          "_SyncSocketReaderFuture__sock"}) {
      if (const uint64_t value = heap_.Find(memory_, attributes, name)) return value;
    }
    return 0;
  }

  const TaskTools& tools_;
  TargetMemory& memory_;
  Heap& heap_;
};

}  // namespace

TaskWait WaitOf(const TaskTools& tools, Heap& heap, const Chain& chain,
                std::span<const NamedFrame> frames) {
  return AwaitFinder(tools, heap).Find(chain, frames);
}

}  // namespace perfd::asyncio
