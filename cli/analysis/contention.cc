#include "cli/analysis/contention.h"

#include <algorithm>

namespace perfd {
namespace {

constexpr int kRivalInstants = 2000;

Rival RivalOf(StringId waiter, StringId runner) {
  return waiter == runner ? Rival{Rival::Kind::kOwnThreads} : Rival{Rival::Kind::kProgram, runner};
}

// Who ran on each CPU when, as far as the log shows.
class CpuTenants {
 public:
  explicit CpuTenants(const Schedule& schedule) : schedule_(schedule) {
    for (size_t id = 0; id < schedule.lanes().size(); ++id) {
      for (const Wait& wait : schedule.lanes()[id].waits) {
        if (wait.logged) arrivals_.emplace_back(wait.cpu, wait.end_ns, static_cast<LaneId>(id));
      }
    }
    std::ranges::sort(arrivals_);
  }

  LaneId At(uint32_t cpu, int64_t time_ns) const {
    const auto after = std::ranges::upper_bound(arrivals_, std::tuple(cpu, time_ns, LaneId::kNone));
    if (after == arrivals_.begin()) return LaneId::kNone;
    const auto [its_cpu, since_ns, lane] = *std::prev(after);
    const Wait* last = schedule_.WaitBefore(lane, time_ns + 1);
    const bool stayed = its_cpu == cpu && last != nullptr && last->end_ns == since_ns &&
                        time_ns <= schedule_[lane].end_ns;
    return stayed ? lane : LaneId::kNone;
  }

 private:
  const Schedule& schedule_;
  std::vector<std::tuple<uint32_t, int64_t, LaneId>> arrivals_;
};

void AddFromLog(const Schedule& schedule, std::span<const CpuWait> waits, TotalNs total_ns,
                TimeByKey<Rival>& rivals) {
  const CpuTenants tenants(schedule);
  const auto step_ns = static_cast<int64_t>(total_ns / kRivalInstants + 1);
  int64_t offset_ns = step_ns / 2;
  for (const auto& [lane, wait, ns] : waits) {
    const Sample* sample = CellAt(schedule[lane].runnable, wait->woken_ns).sample;
    if (schedule.SiteOf(sample).detail != StringId{}) continue;  // throttled
    for (; offset_ns < ns; offset_ns += step_ns) {
      const auto into_ns =
          static_cast<int64_t>(Share(offset_ns, ns) * (wait->end_ns - wait->woken_ns));
      const LaneId tenant = tenants.At(wait->cpu, wait->woken_ns + into_ns);
      rivals.Add(tenant == LaneId::kNone
                     ? Rival{Rival::Kind::kOutOfScope}
                     : RivalOf(ProgramOf(schedule.tables(), schedule[lane].thread),
                               ProgramOf(schedule.tables(), schedule[tenant].thread)),
                 step_ns);
    }
    offset_ns -= ns;
  }
}

// Each program is blamed for its share of the CPUs that the waiter did not itself have.
void AddFromUse(const Profile& profile, ThreadId waiter, TotalNs total_ns,
                TimeByKey<Rival>& rivals) {
  const Tables& tables = profile.tables();
  TimeByKey<Rival> use;
  TotalNs rest_ns = profile.quality.capacity_ns;
  for (const TotalLedger& ledger : profile.ledgers) {
    rest_ns -= ledger.running_ns;
    if (ledger.thread == waiter) continue;
    use.Add(RivalOf(ProgramOf(tables, waiter), ProgramOf(tables, ledger.thread)),
            ledger.running_ns);
  }
  const bool has_everything = std::ranges::any_of(
      profile.origins, [](const Origin& origin) { return origin.target == kAllProcesses; });
  if (!has_everything) use.Add({Rival::Kind::kOutOfScope}, std::max<TotalNs>(rest_ns, 1));
  for (const auto& [rival, share] : use.Ranked()) {
    rivals.Add(rival, static_cast<TotalNs>(share * static_cast<double>(total_ns)));
  }
}

}  // namespace

Rivals FindRivals(const Profile& profile, const Schedule* schedule,
                  const std::vector<Charge>& charges, std::span<const CpuWait> waits) {
  TimeByKey<Rival> rivals;
  TimeByKey<ThreadId> waiters;
  TotalNs queued_ns = 0;
  for (const Charge& charge : charges) {
    if (charge.state != State::kRunnable) continue;
    if (profile.tables()[charge.site].detail != StringId{}) {
      rivals.Add({Rival::Kind::kQuota}, charge.own_ns);
    } else {
      queued_ns += charge.own_ns;
      waiters.Add(charge.thread, charge.own_ns);
    }
  }
  if (queued_ns == 0) return rivals.Ranked();
  if (schedule != nullptr && schedule->exact()) {
    AddFromLog(*schedule, waits, queued_ns, rivals);
  } else {
    AddFromUse(profile, waiters.Top().key, queued_ns, rivals);
  }
  return rivals.Ranked();
}

}  // namespace perfd
