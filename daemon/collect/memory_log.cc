#include "daemon/collect/memory_log.h"

#include <utility>

namespace perfd {

MemoryOrigin MemoryLog::OriginOf(const perfd_header& header) const {
  if (static_cast<int64_t>(header.process_start_ns) < begin_ns_) {
    return from_exec_ ? MemoryOrigin::kThisCapture : MemoryOrigin::kEarlier;
  }
  return (header.flags & PERFD_FORKED) != 0 ? MemoryOrigin::kParent : MemoryOrigin::kThisCapture;
}

void MemoryLog::Add(const perfd_header& header, ThreadId thread) {
  const bool gone = (header.flags & PERFD_PROCESS_GONE) != 0;
  if (!gone && (header.rss_pages == 0 || (header.flags & PERFD_EXITING) != 0)) return;
  const ProcessId process = raw_.builder.tables()[thread].process;
  const uint64_t pages = gone ? 0 : header.rss_pages;
  const auto [it, added] = rss_pages_.emplace(process, pages);
  if (!added && std::exchange(it->second, pages) == pages) return;
  raw_.memory.push_back(
      {{.process = process,
        .time_ns = static_cast<int64_t>(header.time_ns),
        .rss_bytes = static_cast<int64_t>(pages) * PERFD_PAGE_BYTES,
        .file_bytes = gone ? 0 : static_cast<int64_t>(header.file_pages) * PERFD_PAGE_BYTES,
        .oom_killed = gone && (header.flags & PERFD_OOM_KILLED) != 0},
       header.start_stack,
       OriginOf(header)});
}

}  // namespace perfd
