// Turns the resident sizes in records' headers into a raw batch's readings.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "daemon/capture/options.h"
#include "daemon/collect/raw_batch.h"

namespace perfd {

class MemoryLog {
 public:
  // `raw` must outlive this. Call Reset whenever it is replaced.
  MemoryLog(const CaptureOptions& options, RawBatch& raw)
      : begin_ns_(MonotonicNs()), from_exec_(options.from_exec), raw_(raw) {}

  void Add(const perfd_header& header, ThreadId thread);
  void Reset() { rss_pages_.clear(); }

 private:
  MemoryOrigin OriginOf(const perfd_header& header) const;

  const int64_t begin_ns_;
  const bool from_exec_;
  RawBatch& raw_;
  absl::flat_hash_map<ProcessId, uint64_t> rss_pages_;
};

}  // namespace perfd
