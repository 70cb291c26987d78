// The spans and call counts of a raw batch.
#pragma once

#include <optional>

#include <absl/container/flat_hash_map.h>

#include "bpf/span_records.h"
#include "daemon/capture/options.h"
#include "daemon/collect/stack_builder.h"
#include "daemon/spans/counted_calls.h"

namespace perfd {

class OperationLog {
 public:
  // `raw` must outlive this.
  OperationLog(const CaptureOptions& options, RawBatch& raw);

  // `thread` and `image` are those of the record's header.
  void Add(const perfd_span& record, ThreadId thread);
  void Add(const perfd_caller& record, const Image& image);
  void Add(const perfd_ledger& record, ThreadId thread);
  void Add(const std::vector<CountedCalls>& counts, StackBuilder& stacks);

  // The pids of the runs that have yet to end.
  std::vector<int32_t> AwaitedRuns() const;

 private:
  struct Caller {
    Mapping mapping;
    uint64_t address = 0;  // inside the call
  };

  RawBatch& raw_;
  const std::vector<std::string> span_functions_;
  const std::string run_name_;
  absl::flat_hash_map<int32_t, int64_t> run_begins_ns_;  // by pid; 0 until it is known
  absl::flat_hash_map<uint64_t, Caller> callers_;        // by counter
};

}  // namespace perfd
