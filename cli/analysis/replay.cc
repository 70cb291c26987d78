#include "cli/analysis/replay.h"

#include <cmath>
#include <queue>

namespace perfd {
namespace {

// The CPUs are shared equally among all that want one. So all work advances at one rate, and each
// piece ends at a known reading of a common clock of work done.
class Replayer {
 public:
  Replayer(const Script& script, const Shortening& left_of, double outsiders)
      : script_(script),
        left_of_(left_of),
        outsiders_(outsiders),
        next_(script.threads.size()),
        counts_(script.events),
        first_waiter_(script.events, kNobody),
        next_waiter_(script.threads.size(), kNobody) {}

  double Run() {
    for (uint32_t thread = 0; thread < next_.size(); ++thread) ready_.push_back(thread);
    while (true) {
      while (!ready_.empty()) {
        const uint32_t thread = ready_.back();
        ready_.pop_back();
        if (Advance(thread) && thread == script_.last_thread) return now_ns_;
      }
      if (working_.empty() && delayed_.empty()) return -1;
      PassTime();
    }
  }

 private:
  static constexpr uint32_t kNobody = UINT32_MAX;
  using Deadline = std::pair<double, uint32_t>;
  using Deadlines = std::priority_queue<Deadline, std::vector<Deadline>, std::greater<>>;

  void PassTime() {
    const double wanting = static_cast<double>(working_.size()) + outsiders_;
    const double rate = script_.cpus / std::max<double>(wanting, script_.cpus);
    const double work_ends_ns =
        working_.empty() ? HUGE_VAL : now_ns_ + (working_.top().first - worked_ns_) / rate;
    const bool work_first = delayed_.empty() || work_ends_ns <= delayed_.top().first;
    const double until_ns = work_first ? work_ends_ns : delayed_.top().first;
    worked_ns_ += (until_ns - now_ns_) * rate;
    now_ns_ = until_ns;
    Deadlines& ended = work_first ? working_ : delayed_;
    ready_.push_back(ended.top().second);
    ended.pop();
  }

  // True if the thread has ended.
  bool Advance(uint32_t thread) {
    const std::vector<ReplayStep>& steps = script_.threads[thread];
    for (size_t& at = next_[thread]; at < steps.size(); ++at) {
      const ReplayStep& step = steps[at];
      if (step.kind == ReplayStep::Kind::kSignal) {
        Signal(step.event);
      } else if (step.kind == ReplayStep::Kind::kAwait) {
        if (counts_[step.event] >= step.ns) continue;
        next_waiter_[thread] = std::exchange(first_waiter_[step.event], thread);
        return false;
      } else {
        double ns = 0;
        for (; at < steps.size() && steps[at].kind == step.kind; ++at) {
          ns += steps[at].ns * (steps[at].sample == nullptr ? 1 : left_of_(*steps[at].sample));
        }
        const bool works = step.kind == ReplayStep::Kind::kWork;
        (works ? working_ : delayed_).emplace(ns + (works ? worked_ns_ : now_ns_), thread);
        return false;
      }
    }
    return true;
  }

  void Signal(uint32_t event) {
    ++counts_[event];
    for (uint32_t thread = std::exchange(first_waiter_[event], kNobody); thread != kNobody;
         thread = next_waiter_[thread]) {
      ready_.push_back(thread);
    }
  }

  const Script& script_;
  const Shortening& left_of_;
  const double outsiders_;
  double now_ns_ = 0;
  double worked_ns_ = 0;
  std::vector<size_t> next_;  // by thread
  std::vector<uint32_t> counts_;
  std::vector<uint32_t> first_waiter_;  // by event
  std::vector<uint32_t> next_waiter_;   // by thread
  std::vector<uint32_t> ready_;
  Deadlines working_;  // by the clock of work
  Deadlines delayed_;
};

}  // namespace

double ReplayNs(const Script& script, const Shortening& left_of, double outsiders) {
  return Replayer(script, left_of, outsiders).Run();
}

}  // namespace perfd
