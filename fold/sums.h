// Many batches as one, in one set of tables.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "fold/ledgers.h"
#include "proto/totals.h"

namespace perfd {

// The batches' Health, summed.
struct Quality {
  TotalNs cost_ns = 0;
  TotalNs capacity_ns = 0;
  int64_t shortest_period_ns = 0;
  int64_t longest_period_ns = 0;
  Shedding worst_shedding{};
  std::map<std::string, int64_t> losses;
  bool thinned = false;
  int64_t merged_threads = 0;
  int64_t trap_ns = 0;
  int64_t missing_ns = 0;
  int64_t part_time_ns = 0;
  TotalNs busiest_cost_ns = 0;
};

struct Sums {
  TableBuilder builder;
  const Tables& tables() const { return builder.tables(); }

  std::vector<Origin> origins;  // distinct
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  bool timed = true;  // false if a source (pprof, folded, the fleet) has no times at all

  // Each nanosecond is in one of these two. A wait that crossed batches is one sample, and each
  // thread's samples are in time order.
  std::vector<Sample> samples;
  std::vector<Total> totals;

  std::vector<TotalLedger> ledgers;  // at most one for each thread row
  std::vector<MemoryReading> memory;
  std::vector<Holding> holdings;
  std::vector<EventSample> events;
  std::vector<Span> spans;
  std::vector<Wakeup> wakeups;
  std::vector<std::pair<int64_t, int64_t>> unlogged;  // from and to: times that `wakeups` lacks
  std::vector<CallCount> calls;
  std::vector<LateName> late_names;
  Quality quality;
  std::vector<std::string> notices;  // distinct

  bool has_history() const { return std::ranges::any_of(origins, &Origin::continuous); }
  bool empty() const { return samples.empty() && totals.empty(); }

  // All the time, for whatever needs no instants. A thread and site may come more than once.
  template <class Visit>
  void ForEachTotal(Visit visit) const {
    for (const Total& total : totals) visit(total);
    const Tables& rows = tables();
    for (const Sample& sample : samples) visit(TotalOf(rows, sample));
  }
};

}  // namespace perfd
