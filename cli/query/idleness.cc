#include "cli/query/idleness.h"

#include <algorithm>

#include "base/units.h"

namespace perfd {

void IdleEvidence::Add(const Site& site, const Sample& sample) {
  const bool blocked = site.state == State::kBlocked;
  const int64_t begin_ns =
      blocked && sample.time_ns == open_wait_end_ns_ ? open_wait_begin_ns_ : sample.time_ns;
  const int64_t end_ns = sample.time_ns + sample.weight_ns;
  if (blocked && site.unfinished) {
    open_wait_begin_ns_ = begin_ns;
    open_wait_end_ns_ = end_ns;
  }
  Add(site, sample.weight_ns, end_ns - begin_ns);
}

void IdleEvidence::Add(const Site& site, const Total& total) {
  Add(site, static_cast<double>(total.weight_ns), total.longest_ns);
}

void IdleEvidence::Add(const Site& site, double ns, double longest_ns) {
  elapsed_ns_ += ns;
  if (site.state == State::kRunning) running_ns_ += ns;
  if (site.state != State::kBlocked) return;
  if (site.reason == Reason::kChild) awaiting_children_ns_ += ns;
  if (site.waits_for == WaitsFor::kLock || site.reason == Reason::kDisk ||
      site.reason == Reason::kMemory) {
    return;
  }
  if (site.wait_kind == WaitKind::kForWork) awaiting_work_ns_ += ns;
  if (site.reason == Reason::kPoll && site.wait_kind == WaitKind::kUnknown) polling_ns_ += ns;
  // A reader of a connection that never gets a reply is a subscriber. A writer is stuck.
  if (site.wait_kind != WaitKind::kHeldUp || site.reason == Reason::kNetwork ||
      site.reason == Reason::kPoll) {
    longest_wait_ns_ = std::max(longest_wait_ns_, longest_ns);
  }
}

bool IdleEvidence::IsIdle(int64_t profile_ns) const {
  const auto share = [&](double ns) { return ns / std::max(elapsed_ns_, 1.0); };
  if (share(awaiting_children_ns_) >= 0.9) return true;
  if (share(running_ns_) > 0.02) return false;
  if (share(awaiting_work_ns_) >= 0.9) return true;
  if (elapsed_ns_ < std::min(0.8 * profile_ns, 10.0 * kSecond)) return false;
  return share(longest_wait_ns_) >= 0.9 ||
         (share(polling_ns_) >= 0.9 && share(running_ns_) <= 0.005);
}

}  // namespace perfd
