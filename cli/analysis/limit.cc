#include "cli/analysis/limit.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "cli/analysis/activity.h"
#include "cli/analysis/threads.h"

namespace perfd {
namespace {

// Chains are read off this many instants of waiting, so their cost does not grow with the profile.
constexpr int kChainInstants = 10'000;
constexpr int kMostHops = 64;
constexpr double kLeastAwakeShare = 0.005;

class LimitFinder {
 public:
  LimitFinder(const Breakdown& breakdown, const Schedule* schedule)
      : breakdown_(breakdown),
        profile_(breakdown.profile()),
        tables_(breakdown.tables()),
        schedule_(schedule),
        identities_(tables_),
        is_fed_(tables_.threads.size()),
        is_dormant_(is_fed_.size()) {}

  Limit Run(TimeWindow window) && {
    FindFedThreads();
    if (IsOfAMachine(profile_)) FindDormantThreads();
    std::vector<const Sample*> waits;
    std::vector<const Sample*> busy;
    TotalNs busy_ns = 0;
    for (const Sample& sample : profile_.samples) {
      const int64_t middle_ns = sample.time_ns + sample.weight_ns / 2;
      if (middle_ns < window.begin_ns || middle_ns >= window.end_ns) continue;
      if (schedule_ != nullptr && WaitsForThread(sample)) {
        waits.push_back(&sample);
      } else if (IsBusy(sample.thread, tables_[sample.site])) {
        busy.push_back(&sample);
        busy_ns += sample.weight_ns;
      }
    }
    for (const Total& total : profile_.totals) {
      if (IsBusy(total.thread, tables_[total.site])) busy_ns += total.weight_ns;
    }
    WeightThinner thinner(busy_ns, busy.size() + profile_.totals.size(), kMostCharges);
    const auto keep = [&](ThreadId thread, SiteId site, TotalNs weight_ns) {
      const TotalNs ns = thinner.Take(weight_ns);
      if (ns != 0) limit_.charges.Add({thread, site, tables_[site].state, site, /*link=*/0, ns});
      return ns;
    };
    for (const Total& total : profile_.totals) {
      if (IsBusy(total.thread, tables_[total.site]))
        keep(total.thread, total.site, total.weight_ns);
    }
    for (const Sample* sample : busy) {
      NoteCpuWait(*sample,
                  static_cast<int64_t>(keep(sample->thread, sample->site, sample->weight_ns)));
    }
    FollowChains(waits);
    return std::move(limit_);
  }

 private:
  // A thread that others give work to sleeps in the middle of that work. One that only ever wakes
  // by itself is a heartbeat.
  void FindFedThreads() {
    if (std::ranges::count(tables_.sites, WaitKind::kPause, &Site::wait_kind) == 0) return;
    std::vector<bool> feeds(tables_.sites.size());
    for (size_t id = 0; id < feeds.size(); ++id) {
      const Site& site = tables_.sites[id];
      const std::string_view call = SystemCallName(tables_, site.stack);
      feeds[id] = call.starts_with("accept") || call.starts_with("recv") ||
                  (site.wait_kind == WaitKind::kForWork && site.waker != WakerKind::kTimer);
    }
    const auto note = [&](const auto& row) {
      if (feeds[Index(row.site)]) is_fed_[identities_(row.thread)] = true;
    };
    std::ranges::for_each(profile_.samples, note);
    std::ranges::for_each(profile_.totals, note);
  }

  // A machine is full of daemons that sleep in a loop, or listen on a connection that they made.
  void FindDormantThreads() {
    for (const TotalLedger& ledger : LedgersByThread(profile_)) {
      is_dormant_[identities_(ledger.thread)] =
          Share(ledger.running_ns, ledger.elapsed_ns()) < kLeastAwakeShare;
    }
  }

  // Whether time that no other thread explains is the thread's work.
  bool IsBusy(ThreadId thread, const Site& site) {
    if (site.state != State::kBlocked) return site.state != State::kLost;
    const bool may_idle = site.wait_kind == WaitKind::kPause || site.reason == Reason::kNetwork ||
                          (site.reason == Reason::kPoll && site.waits_for != WaitsFor::kLock);
    if (may_idle && is_dormant_[identities_(thread)]) return false;
    if (site.wait_kind == WaitKind::kPause) {
      return is_fed_[identities_(thread)] && !profile_.IsIdle(thread);
    }
    return site.wait_kind == WaitKind::kHeldUp && !profile_.IsIdle(thread);
  }

  bool WaitsForThread(const Sample& sample) const {
    if (schedule_->Spins(&sample)) return true;
    const Site& site = tables_[sample.site];
    if (site.state != State::kBlocked || site.wait_kind == WaitKind::kPause) return false;
    if (site.waker_thread != ThreadId{} || site.owner != ThreadId{}) return true;
    const Moment moment =
        schedule_->At(schedule_->LaneOf(sample.thread), sample.time_ns + sample.weight_ns / 2);
    return site.exact && moment.wait != nullptr && moment.wait->awaited != LaneId::kNone;
  }

  void NoteCpuWait(const Sample& sample, int64_t ns) {
    if (ns == 0 || schedule_ == nullptr || tables_[sample.site].state != State::kRunnable) return;
    const LaneId lane = schedule_->LaneOf(sample.thread);
    if (const Wait* wait = schedule_->WaitBefore(lane, sample.time_ns + 1)) {
      limit_.cpu_waits.push_back({lane, wait, ns});
    }
  }

  // However many threads wait for work at one place, they lack only one supplier, so together they
  // count as one. This gives their number, by site.
  std::vector<int64_t> CountSharers(const std::vector<const Sample*>& waits) const {
    absl::flat_hash_map<WaitingPlace, absl::flat_hash_set<LaneId>> pools;
    std::vector<std::optional<WaitingPlace>> places(tables_.sites.size());
    for (const Sample* sample : waits) {
      const Site& site = tables_[sample->site];
      if (site.wait_kind == WaitKind::kHeldUp) continue;
      std::optional<WaitingPlace>& place = places[Index(sample->site)];
      if (!place) place = WaitingPlaceOf(breakdown_, site.stack);
      pools[*place].insert(schedule_->LaneOf(sample->thread));
    }
    std::vector<int64_t> sharers(places.size(), 1);
    for (size_t site = 0; site < places.size(); ++site) {
      if (places[site]) sharers[site] = std::ssize(pools[*places[site]]);
    }
    return sharers;
  }

  void FollowChains(const std::vector<const Sample*>& waits) {
    double total_ns = 0;
    for (const Sample* sample : waits) total_ns += sample->weight_ns;
    const auto step_ns = static_cast<int64_t>(std::clamp(total_ns / kChainInstants, 1.0, 1e18));
    const std::vector<int64_t> sharers = CountSharers(waits);
    int64_t offset_ns = step_ns / 2;
    for (const Sample* sample : waits) {
      for (; offset_ns < sample->weight_ns; offset_ns += step_ns) {
        ChargeFarEnd(*sample, InstantOf(*sample, offset_ns),
                     step_ns / sharers[Index(sample->site)]);
      }
      offset_ns -= sample->weight_ns;
    }
  }

  // A short wait's sample weighs more than the wait lasted.
  int64_t InstantOf(const Sample& sample, int64_t offset_ns) const {
    const Wait* wait = schedule_->WaitBefore(schedule_->LaneOf(sample.thread), sample.time_ns + 1);
    if (wait == nullptr || !wait->logged || wait->begin_ns != sample.time_ns ||
        tables_[sample.site].exact) {
      return sample.time_ns + offset_ns;
    }
    return sample.time_ns +
           static_cast<int64_t>(Share(offset_ns, sample.weight_ns) * wait->blocked_ns());
  }

  LaneId AwaitedAt(LaneId lane, const Moment& moment, int64_t time_ns) const {
    if (moment.state == State::kBlocked) return moment.wait->awaited;
    return schedule_->Spins(moment.sample) ? schedule_->SpunFor(lane, time_ns) : LaneId::kNone;
  }

  void ChargeFarEnd(const Sample& waiting, int64_t time_ns, int64_t ns) {
    const Site& first = tables_[waiting.site];
    LaneId lane = schedule_->LaneOf(waiting.thread);
    const Sample* end = &waiting;
    uint32_t link = 0;
    LaneId next = first.waker_thread != ThreadId{}
                      ? schedule_->LaneOf(first.waker_thread)
                      : AwaitedAt(lane, schedule_->At(lane, time_ns), time_ns);
    bool wants_lock = first.waits_for == WaitsFor::kLock;
    std::vector<LaneId> seen{lane};
    while (next != LaneId::kNone && std::ranges::count(seen, next) == 0 &&
           seen.size() < kMostHops) {
      const Moment moment = schedule_->At(next, time_ns);
      const Sample* sample = moment.sample;
      if (sample == nullptr) break;
      // Those that queue for the same thing add nothing to the story.
      if (link == 0 ||
          tables_[end->site].stack != tables_[limit_.charges.links()[link].site].stack) {
        link = limit_.charges.Add(Link{link, end->thread, end->site});
      }
      wants_lock = wants_lock || tables_[end->site].waits_for == WaitsFor::kLock;
      end = sample;
      seen.push_back(lane = next);
      next = AwaitedAt(lane, moment, time_ns);
    }
    const Site& site = tables_[end->site];
    if (end == &waiting) {
      if (IsBusy(end->thread, site)) {
        limit_.charges.Add({end->thread, end->site, site.state, end->site, 0, ns});
      }
    } else if (HoldsUp(*end, wants_lock)) {
      limit_.charges.Add({end->thread, end->site, site.state, end->site, link, 0, ns});
    }
  }

  // A thread that waits for work holds up nobody, unless it has a lock that they want.
  bool HoldsUp(const Sample& end, bool wants_lock) {
    const Site& site = tables_[end.site];
    if (IsBusy(end.thread, site)) return true;
    if (wants_lock) return !SystemCallName(tables_, site.stack).starts_with("accept");
    return site.wait_kind == WaitKind::kPause && !profile_.IsIdle(end.thread);
  }

  const Breakdown& breakdown_;
  const Profile& profile_;
  const Tables& tables_;
  const Schedule* schedule_;
  ThreadIdentities identities_;
  // By identity.
  std::vector<bool> is_fed_;
  std::vector<bool> is_dormant_;
  Limit limit_;
};

}  // namespace

bool IsOfAMachine(const Profile& profile) {
  const auto has_everything = [](const Origin& origin) {
    return origin.continuous || origin.target == kAllProcesses;
  };
  const Tables& tables = profile.tables();
  const auto is_another = [&](const TotalLedger& ledger) {
    return ProgramOf(tables, ledger.thread) != ProgramOf(tables, profile.ledgers.front().thread);
  };
  return !profile.narrowed && std::ranges::any_of(profile.origins, has_everything) &&
         std::ranges::any_of(profile.ledgers, is_another);
}

Limit FindLimit(const Breakdown& breakdown, const Schedule* schedule, TimeWindow window) {
  return LimitFinder(breakdown, schedule).Run(window);
}

}  // namespace perfd
