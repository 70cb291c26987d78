#include "daemon/object/helper_pool.h"

#include <algorithm>

#include "base/units.h"

namespace perfd {
namespace {

constexpr int64_t kExtraHelperLifetimeNs = 5 * kSecond;

}  // namespace

// The oldest that is free, since it has the most files parsed.
HelperPool::Member& HelperPool::Take() {
  const std::lock_guard lock(mutex_);
  const auto free = std::ranges::find(members_, false, &Member::taken);
  Member& member = free == members_.end() ? members_.emplace_back(*this) : *free;
  member.taken = true;
  return member;
}

void HelperPool::GiveBack(Member& member) {
  const std::lock_guard lock(mutex_);
  member.taken = false;
  member.used_ns = MonotonicNs();
}

void HelperPool::Trim() {
  std::list<Member> ending;  // after the lock is released
  const std::lock_guard lock(mutex_);
  bool one_kept = false;
  for (auto next = members_.begin(); next != members_.end();) {
    const auto member = next++;
    if (member->taken) continue;
    if (!std::exchange(one_kept, true) ||
        MonotonicNs() - member->used_ns < kExtraHelperLifetimeNs) {
      member->helper.Trim();
      continue;
    }
    const HelperProcess::Usage usage = member->helper.usage();
    ended_.cpu_ns += usage.cpu_ns;
    ended_.failures += usage.failures;
    ending.splice(ending.end(), members_, member);
  }
}

HelperProcess::Usage HelperPool::usage() const {
  const std::lock_guard lock(mutex_);
  HelperProcess::Usage total = ended_;
  for (const Member& member : members_) {
    const HelperProcess::Usage usage = member.helper.usage();
    total.cpu_ns += usage.cpu_ns;
    total.rss_bytes += usage.rss_bytes;
    total.failures += usage.failures;
  }
  return total;
}

}  // namespace perfd
