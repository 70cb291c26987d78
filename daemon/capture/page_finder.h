// Asks the kernel where sampled pages are now (bpf/page_search.h). Not thread-safe.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "bpf/page_records.h"

namespace perfd {

// One process between two execs.
struct MemoryHandle {
  uint64_t mm = 0;
  uint64_t start_stack = 0;
};

// It answers every query, or else none of the answers may be used.
using PageFinder = std::function<perfd_query_result(MemoryHandle, std::span<perfd_page_query>)>;

// A threshold of perfd_page_draw.
constexpr uint32_t PageThreshold(int64_t pages_per_sample) { return UINT32_MAX / pages_per_sample; }

}  // namespace perfd
