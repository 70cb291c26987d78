#include "daemon/capture/perf_records.h"

#include <linux/perf_event.h>
#include <sys/sysmacros.h>

#include <cstring>
#include <optional>

namespace perfd {
namespace {

struct IdTrailer {
  uint32_t pid, tid;
  uint64_t time_ns;
};

struct ForkBody {
  uint32_t pid, parent_pid, tid, parent_tid;
};

struct MapBody {
  uint32_t pid, tid;
  uint64_t address, bytes, file_offset;
  uint32_t major, minor;
  uint64_t inode, generation;
  uint32_t protection, flags;
};

template <class T>
T Front(std::string_view bytes) {
  T value{};
  std::memcpy(&value, bytes.data(), std::min(sizeof(value), bytes.size()));
  return value;
}

void CopyWrapped(std::span<const std::byte> ring, uint64_t position, void* to, size_t bytes) {
  const size_t offset = position & (ring.size() - 1);
  const size_t first = std::min(bytes, ring.size() - offset);
  std::memcpy(to, ring.data() + offset, first);
  std::memcpy(static_cast<char*>(to) + first, ring.data(), bytes - first);
}

MappedRange ParseRange(std::string_view body) {
  const auto map = Front<MapBody>(body);
  const std::string_view path = body.substr(std::min(sizeof(map), body.size()));
  MappedRange range{map.address, map.address + map.bytes, map.file_offset};
  range.path = path.substr(0, path.find('\0'));
  range.identity = {makedev(map.major, map.minor), map.inode, map.generation};
  return range;
}

std::optional<ProcessEvent> ParseRecord(const perf_event_header& header, std::string_view body) {
  using Type = ProcessEvent::Type;
  if (body.size() < sizeof(IdTrailer)) return std::nullopt;
  const auto id = Front<IdTrailer>(body.substr(body.size() - sizeof(IdTrailer)));
  ProcessEvent event{Type::kMap, static_cast<int64_t>(id.time_ns), static_cast<int32_t>(id.pid),
                     static_cast<int32_t>(id.tid)};
  if (header.type == PERF_RECORD_MMAP2) {
    event.range = ParseRange(body);
  } else if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
    event.type = Type::kExec;
  } else if (header.type == PERF_RECORD_FORK) {
    const auto fork = Front<ForkBody>(body);
    if (fork.pid != fork.tid) return std::nullopt;  // a thread
    event.type = Type::kFork;
    event.pid = event.tid = static_cast<int32_t>(fork.pid);
    event.parent_pid = static_cast<int32_t>(fork.parent_pid);
  } else if (header.type == PERF_RECORD_LOST) {
    return ProcessEvent{Type::kRecordsLost, event.time_ns};
  } else {
    return std::nullopt;
  }
  if (event.pid <= 0) return std::nullopt;  // outside our PID namespace
  return event;
}

}  // namespace

void ParsePerfRecords(std::span<const std::byte> ring, uint64_t tail, uint64_t head,
                      std::vector<ProcessEvent>& events) {
  std::string body;
  perf_event_header header{};
  for (; tail + sizeof(header) <= head; tail += header.size) {
    CopyWrapped(ring, tail, &header, sizeof(header));
    if (header.size < sizeof(header) || header.size > head - tail) return;
    body.resize(header.size - sizeof(header));
    CopyWrapped(ring, tail + sizeof(header), body.data(), body.size());
    if (auto event = ParseRecord(header, body)) events.push_back(*std::move(event));
  }
}

}  // namespace perfd
