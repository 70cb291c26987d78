#include "daemon/collect/operations.h"

#include <cstring>

namespace perfd {

OperationLog::OperationLog(const CaptureOptions& options, RawBatch& raw)
    : raw_(raw), span_functions_(options.span_functions), run_name_(options.target) {
  if (!options.runs) return;
  for (const int32_t pid : options.pids) run_begins_ns_[pid] = 0;
}

void OperationLog::Add(const perfd_span& record, ThreadId thread) {
  TableBuilder& builder = raw_.builder;
  const auto text = [&](const auto& characters) {
    return builder.Add({characters, strnlen(characters, sizeof(characters))});
  };
  Span span{.id = record.id,
            .thread = thread,
            .end_thread = thread,
            .begin_ns = static_cast<int64_t>(record.begin_ns),
            .end_ns = static_cast<int64_t>(record.header.time_ns)};
  if (record.function < span_functions_.size()) {
    span.name = builder.Add(span_functions_[record.function]);
  } else {
    span.name = text(record.name);
    span.thread =
        builder.Add(Thread{builder.tables()[thread].process, static_cast<int32_t>(record.begin_tid),
                           text(record.begin_thread_name)});
  }
  raw_.spans.push_back(span);
}

// A run lasts from its exec, where its first thread's ledger starts, until its last thread exits.
void OperationLog::Add(const perfd_ledger& record, ThreadId thread) {
  const perfd_header& header = record.header;
  const auto run = run_begins_ns_.find(static_cast<int32_t>(header.pid));
  if (run == run_begins_ns_.end()) return;
  if (run->second == 0 && header.tid == header.pid) {
    const perfd_totals& totals = record.totals;
    run->second = static_cast<int64_t>(header.time_ns - totals.running_ns - totals.runnable_ns -
                                       totals.blocked_ns - totals.lost_ns);
  }
  if ((header.flags & PERFD_PROCESS_GONE) == 0 || run->second == 0) return;
  raw_.spans.push_back({raw_.builder.Add(run_name_), header.pid, thread, thread, run->second,
                        static_cast<int64_t>(header.time_ns), true});
  run_begins_ns_.erase(run);
}

std::vector<int32_t> OperationLog::AwaitedRuns() const {
  std::vector<int32_t> pids;
  pids.reserve(run_begins_ns_.size());
  for (const auto& [pid, begin_ns] : run_begins_ns_) pids.push_back(pid);
  return pids;
}

void OperationLog::Add(const perfd_caller& record, const Image& image) {
  const uint64_t address = record.return_address - 1;
  const Mapping* mapping = image.space.Find(address, static_cast<int64_t>(record.header.time_ns));
  if (mapping != nullptr && !mapping->code->anonymous) {
    callers_[record.counter] = {*mapping, address};
  }
}

void OperationLog::Add(const std::vector<CountedCalls>& counts, StackBuilder& stacks) {
  for (const CountedCalls& calls : counts) {
    const auto caller = callers_.find(calls.counter);
    const StackId place = caller == callers_.end()
                              ? StackId{}
                              : stacks.Alone(caller->second.mapping, caller->second.address);
    raw_.calls.push_back({{raw_.builder.Add(calls.function), {}, calls.count}, place});
  }
}

}  // namespace perfd
