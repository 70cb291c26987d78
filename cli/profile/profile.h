// Everything that was loaded, in one set of tables. Views, formats and diagnosis all start here.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "proto/tables.h"

namespace perfd {

// The batches' Health, summed.
struct Quality {
  int64_t cost_ns = 0;
  int64_t capacity_ns = 0;
  int64_t shortest_period_ns = 0;
  int64_t longest_period_ns = 0;
  Shedding worst_shedding{};
  std::map<std::string, int64_t> losses;
};

struct Profile {
  TableBuilder builder;
  const Tables& tables() const { return builder.tables(); }

  std::vector<Origin> origins;  // distinct
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  // A wait that crossed batches is one sample here. Each thread's are in time order.
  std::vector<Sample> samples;
  std::vector<Ledger> ledgers;  // one for each thread row
  std::vector<MemoryReading> memory;
  std::vector<Span> spans;
  std::vector<CallCount> calls;
  Quality quality;
  std::vector<std::string> notices;  // distinct
  bool timed = true;  // false if a source (pprof, folded, the fleet) has totals but no instants
  // The samples that filters of threads, states and stacks left out: what wakers did meanwhile.
  std::vector<Sample> unselected;
  // By thread row: whether the thread was idle throughout. Empty until filters are applied.
  std::vector<bool> idle;

  bool IsIdle(ThreadId thread) const { return Index(thread) < idle.size() && idle[Index(thread)]; }
};

}  // namespace perfd
