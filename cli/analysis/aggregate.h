// Sums of samples. Each step is linear in the samples or in the stack nodes, never in their
// product.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "cli/query/profile.h"
#include "cli/text/labels.h"

namespace perfd {

// An estimate of time.
struct Weight {
  TotalNs ns = 0;
  double variance = 0;  // from sampling, in ns squared. Measured waits add none.

  Weight& operator+=(const Weight& more) {
    ns += more.ns;
    variance += more.variance;
    return *this;
  }
};

Weight Sum(std::span<const Weight> weights);

double Share(TotalNs part_ns, TotalNs whole_ns);
double ShareVariance(const Weight& part, const Weight& whole);
// Half the width of the share's 95% interval.
double ShareMargin(const Weight& part, const Weight& whole);

// Sums time by key.
template <class Key>
class TimeByKey {
 public:
  struct Entry {
    Key key{};
    double share = 0;
  };

  void Add(const Key& key, TotalNs ns) {
    sums_[key] += ns;
    total_ns_ += ns;
  }
  size_t size() const { return sums_.size(); }

  // The largest first.
  std::vector<Entry> Ranked() const {
    std::vector<Entry> entries;
    entries.reserve(sums_.size());
    for (const auto& [key, ns] : sums_) entries.push_back({key, Share(ns, total_ns_)});
    std::ranges::stable_sort(entries, std::greater(), &Entry::share);
    return entries;
  }
  Entry Top() const { return sums_.empty() ? Entry{} : Ranked().front(); }

 private:
  std::map<Key, TotalNs> sums_;
  TotalNs total_ns_ = 0;
};

// Leaves about `rows` of many weights, with the same sum. A heavy one stays as it is. Light ones
// are pooled, and the pool goes to the one that fills it.
class WeightThinner {
 public:
  WeightThinner(TotalNs total_ns, size_t count, size_t rows)
      : step_ns_(count <= rows ? 0 : total_ns / rows) {}

  TotalNs Take(TotalNs ns) {
    if (ns >= step_ns_) return ns;
    pooled_ns_ += ns;
    return pooled_ns_ >= step_ns_ ? std::exchange(pooled_ns_, 0) : 0;
  }
  TotalNs left_ns() const { return pooled_ns_; }

 private:
  TotalNs step_ns_;
  TotalNs pooled_ns_ = 0;
};

// By site: the time of the threads that `keep` takes, or of all.
std::vector<Weight> WeighSites(const Profile& profile,
                               const std::function<bool(ThreadId)>& keep = nullptr);

// By stack: the samples that end there.
std::vector<Weight> WeighStacks(const Tables& tables, const std::vector<Weight>& sites);

// By stack: the samples that end there or deeper.
std::vector<Weight> IncludeCallees(const Tables& tables, std::vector<Weight> stacks);

// Walks the stacks that have weight, depth first. `enter` and `leave` may keep a path's state.
void WalkStacks(const Tables& tables, const std::vector<Weight>& inclusive,
                const std::function<void(StackId)>& enter,
                const std::function<void(StackId)>& leave);

struct Cost {
  Weight total;  // while on the stack: a sample counts once, however often it recurses
  Weight self;   // while innermost
};

// By key, from WeighStacks' result.
std::vector<Cost> CostByKey(const Tables& tables, const FrameKeys& keys,
                            const std::vector<Weight>& stacks);

// Time in which one key called another directly. A sample counts once for each distinct pair.
struct CallEdge {
  uint32_t caller = 0;
  uint32_t callee = 0;
  Weight weight;
  // The part in which the callee was not on the stack already. Over all its callers, this sums to
  // the callee's total, however it recurses.
  TotalNs outermost_ns = 0;
};
std::vector<CallEdge> CallEdges(const Tables& tables, const FrameKeys& callers,
                                const FrameKeys& callees, const std::vector<Weight>& stacks);

// Profile::calls, summed by key. A counted function that no stack holds is added to `functions`.
struct CountedEdge {
  uint32_t caller = 0;
  uint32_t callee = 0;
  int64_t count = 0;
};
std::vector<CountedEdge> CountedEdges(const Profile& profile, const FrameKeys& callers,
                                      FrameKeys& functions);

// The stacks, merged where their frames have the same keys. Node 0 is above the roots, and a
// node's parent comes before it.
struct CallTree {
  struct Node {
    uint32_t parent = 0;
    uint32_t key = 0;
  };
  std::vector<Node> nodes{1};
  std::vector<uint32_t> of_stack;  // 0 for those that have no weight
};
CallTree MergeStacks(const Tables& tables, const FrameKeys& keys,
                     const std::vector<Weight>& inclusive);

}  // namespace perfd
