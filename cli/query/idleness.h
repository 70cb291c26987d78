// Whether a thread did nothing but wait for work. docs/answers.md has the rule.
#pragma once

#include "proto/tables.h"

namespace perfd {

// How one thread spent its time. Sites that have not been through WaitClassifier are judged by
// their reasons alone, which a shipper relies on: see MinuteTotals::AddSamples.
class IdleEvidence {
 public:
  // In time order, so that the pieces of a wait that crossed batches count as one.
  void Add(const Site& site, const Sample& sample);
  void Add(const Site& site, const Total& total);

  bool IsIdle(int64_t profile_ns) const;

 private:
  void Add(const Site& site, double ns, double longest_ns);

  double elapsed_ns_ = 0;
  double running_ns_ = 0;
  double longest_wait_ns_ = 0;  // that could be a way of waiting for work
  double awaiting_work_ns_ = 0;
  double polling_ns_ = 0;  // at sites that are not classified
  double awaiting_children_ns_ = 0;
  int64_t open_wait_begin_ns_ = 0;
  int64_t open_wait_end_ns_ = -1;
};

}  // namespace perfd
