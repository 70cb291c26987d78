// Keeps the cost of watching the scheduler within a share of a CPU, whatever the rate of context
// switches. While that is low the hooks see every wait. Otherwise they work part-time, in windows,
// and looks at the threads make up for the rest (bpf/part_time.h).
#pragma once

#include <cstdint>

namespace perfd {

class HookPace {
 public:
  // `share` is the budget's, of one CPU; at 1 the hooks always work full-time. `cores` is what the
  // daemon's threads may use in all.
  HookPace(double share, double cores, bool continuous);

  bool part_time() const { return part_time_; }
  // Whether the hook that only stamps each switch is worth its cost.
  bool stamps_switches() const { return stamps_switches_; }

  // The hooks were on for `on_ns` of the last `elapsed_ns`, and cost the busiest CPU `cost_ns`.
  // Their samples cost `sampling_ns` more.
  void Observe(int64_t elapsed_ns, int64_t on_ns, int64_t cost_ns, int64_t sampling_ns);
  // The CPU time of attaching and detaching them once.
  void ObserveAttaching(int64_t cost_ns);
  void ObserveLook(int64_t cost_ns, bool outpaced);
  // The part of a look's cost that went to stacks, and the time since the last look.
  void ObserveCopying(int64_t elapsed_ns, int64_t cost_ns);

  // These are means: the governor varies the intervals at random.
  int64_t window_interval_ns() const;
  int64_t window_ns() const;
  int64_t look_interval_ns() const;
  // How much of each wait the windows account for.
  int64_t head_ns() const;
  // A wait that a look finds this old is counted exactly. It is short enough for any stall of a
  // second, unless such waits are so many that their stacks would take half of the budget.
  int64_t claim_ns() const { return claim_ns_; }
  bool may_miss_stalls() const;
  // How many samples the windows take in a period. Where threads are few, more cost little.
  double density() const { return density_; }
  // The most that the hooks cost a CPU in that time, bursts aside.
  int64_t ShareOf(int64_t elapsed_ns) const {
    return static_cast<int64_t>(most_load_ * elapsed_ns);
  }

 private:
  const double share_;
  const double cores_;
  const bool continuous_;
  const double most_load_;     // of a CPU, for hooks that work full-time
  const double window_share_;  // of a CPU, for the hooks in their windows
  const int64_t shortest_look_interval_ns_;

  bool part_time_ = false;
  bool stamps_switches_ = true;
  double balance_ns_;
  double load_ = 0;  // of the busiest CPU, while the hooks are on
  double density_ = 1;
  double attaching_ns_ = 0;
  double look_cost_ns_ = 0;
  double wanted_look_interval_ns_;
  int64_t claim_ns_;
  double copying_debt_ns_ = 0;
};

}  // namespace perfd
