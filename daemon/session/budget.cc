#include "daemon/session/budget.h"

#include <algorithm>

#include "base/units.h"

namespace perfd {
namespace {

// Spending is judged over this long, or as soon as it has used up that time's allowance.
constexpr int64_t kDecisionNs = 2 * kSecond;
constexpr double kCeiling = 0.9;    // of the budget: above this, cut
constexpr double kAim = 0.7;        // and cut to this
constexpr double kLeastRoom = 0.3;  // for samples, whatever else is spent
constexpr double kLongestTimerPeriodNs = kSecond;
constexpr double kLongestWaitPeriodNs = 8 * kSecond;  // the probes' arithmetic overflows past this
constexpr double kStallNs = kSecond;  // a wait this long is kept, while the period is no longer
constexpr double kStallShare = 0.25;  // for copying their stacks; unwinding takes as much again
constexpr int64_t kLongestDebtNs = kMinute;  // of the budget; more is forgiven

// Each period changes rarely: when its kind of sample costs too much, or under half of its share.
double Adjusted(double slowdown, double cost_ns, double share_ns, bool over, double limit) {
  if (over && cost_ns > share_ns) slowdown *= std::min(cost_ns / share_ns, 32.0);
  if (!over && cost_ns < share_ns / 2) slowdown /= cost_ns < share_ns / 8 ? 4 : 2;
  return std::clamp(slowdown, 1.0, std::max(limit, 1.0));
}

}  // namespace

Budget::Budget(int64_t period_ns, double cores)
    : period_ns_(static_cast<double>(period_ns)), cores_(cores) {}

Shedding Budget::shedding() const {
  return timer_slowdown_ > 1 || wait_slowdown_ > 1 ? Shedding::kLongerPeriod : Shedding::kNone;
}

void Budget::Observe(const Spending& spent) {
  for (const auto field : {&Spending::elapsed_ns, &Spending::hook_ns, &Spending::timer_ns,
                           &Spending::wait_ns, &Spending::daemon_ns, &Spending::paced_ns}) {
    pending_.*field += spent.*field;
  }
  pending_.ring_overflowed |= spent.ring_overflowed;
  debt_ns_ += spent.helper_ns;
  if (pending_.elapsed_ns >= kDecisionNs || pending_.total_ns() >= cores_ * kDecisionNs) {
    Decide(std::exchange(pending_, {}));
  }
}

void Budget::Decide(const Spending& spent) {
  // A burst of naming, and what was spent before the periods caught up with a load, are paid off
  // from half of the budget.
  const double budget_ns = cores_ * spent.elapsed_ns;
  const double allowed_ns = budget_ns - std::min(debt_ns_, budget_ns / 2);
  debt_ns_ = std::clamp(debt_ns_ + spent.total_ns() - budget_ns, 0.0, cores_ * kLongestDebtNs);
  const bool over = spent.total_ns() > kCeiling * allowed_ns || spent.ring_overflowed;

  double room_ns =
      std::max(kAim * (allowed_ns - spent.paced_ns) - spent.hook_ns, kLeastRoom * budget_ns);
  if (spent.ring_overflowed)
    room_ns = std::min(room_ns, (spent.total_ns() - spent.hook_ns - spent.paced_ns) / 2.0);
  AdjustPeriods(spent, room_ns, over);
}

// Running samples and waits may each have half of the room, and what the other leaves of its half.
void Budget::AdjustPeriods(const Spending& spent, double room_ns, bool over) {
  const double probes_ns = std::max<double>(spent.timer_ns + spent.wait_ns, 1);
  const double timer_ns = spent.timer_ns * (1 + spent.daemon_ns / probes_ns);
  const double wait_ns = spent.wait_ns * (1 + spent.daemon_ns / probes_ns);
  timer_slowdown_ = Adjusted(timer_slowdown_, timer_ns, std::max(room_ns / 2, room_ns - wait_ns),
                             over, kLongestTimerPeriodNs / period_ns_);
  const double longest_ns = AffordsStalls(spent) ? kStallNs : kLongestWaitPeriodNs;
  wait_slowdown_ = Adjusted(wait_slowdown_, wait_ns, std::max(room_ns / 2, room_ns - timer_ns),
                            over, longest_ns / period_ns_);
}

// What the daemon spends whatever the period is no reason to give stalls up.
bool Budget::AffordsStalls(const Spending& spent) const {
  const double copying_ns = spent.wait_ns * (wait_period_ns() / kStallNs);
  return copying_ns <= kStallShare * cores_ * spent.elapsed_ns && !spent.ring_overflowed;
}

bool Budget::may_miss_stalls() const { return wait_period_ns() > kStallNs; }

}  // namespace perfd
