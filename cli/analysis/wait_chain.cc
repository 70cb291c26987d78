#include "cli/analysis/wait_chain.h"

namespace perfd {
namespace {

// A chain is read off this many instants, spread evenly over the waits, so that its cost does not
// grow with their number. That puts each share within about 3 points.
constexpr int kChainSteps = 1000;
constexpr size_t kMaxChainDepth = 4;
constexpr int kMaxQueueHops = 64;
constexpr double kLeastChainShare = 0.05;

bool WokenByThread(const Site& site) {
  return site.state == State::kBlocked && site.waker_thread != ThreadId{};
}

}  // namespace

void WaitChains::IndexSamples() {
  const Tables& tables = breakdown_.tables();
  const Profile& profile = breakdown_.profile();
  schedule_.emplace(profile);
  for (const Sample& sample : profile.samples) {
    if (WokenByThread(tables[sample.site])) woken_.push_back(&sample);
  }
  std::ranges::stable_sort(woken_, {}, &Sample::site);
}

std::vector<WaitChains::Instant> WaitChains::DrawInstants(const Activity& waits) const {
  std::vector<const Sample*> samples;
  double total_ns = 0;
  for (const SiteWeight& entry : waits.sites) {
    for (const Sample* sample :
         std::span(std::ranges::lower_bound(woken_, entry.site, {}, &Sample::site),
                   std::ranges::upper_bound(woken_, entry.site, {}, &Sample::site))) {
      samples.push_back(sample);
      total_ns += sample->weight_ns;
    }
  }
  const double step_ns = std::max(total_ns / kChainSteps, 1.0);
  std::vector<Instant> instants;
  double offset_ns = step_ns / 2;
  for (const Sample* sample : samples) {
    while (offset_ns < sample->weight_ns) {
      instants.push_back({sample->time_ns + static_cast<int64_t>(offset_ns), sample->site});
      offset_ns += step_ns;
    }
    offset_ns -= sample->weight_ns;
  }
  return instants;
}

const Sample* WaitChains::CauseOf(const Instant& wait) {
  const Tables& tables = breakdown_.tables();
  const Site& first = tables[wait.site];
  const Site* site = &first;
  const Sample* cause = nullptr;
  // A waker that was queueing for the same lock is not the cause: whoever was ahead of it is.
  for (int hop = 0; hop < kMaxQueueHops && WokenByThread(*site); ++hop) {
    cause = schedule_->At(schedule_->LaneOf(site->waker_thread), wait.time_ns).sample;
    if (cause == nullptr) break;
    site = &tables[cause->site];
    const bool same_lock =
        site->reason == Reason::kLock && site->detail == first.detail && first.detail != StringId{};
    const bool same_place =
        WaitingPlaceOf(breakdown_, site->stack) == WaitingPlaceOf(breakdown_, first.stack);
    if (site->reason != first.reason || !WokenByThread(*site) || !(same_lock || same_place)) break;
    cause = nullptr;
  }
  return cause;
}

void WaitChains::Extend(const std::vector<Instant>& waits, double share, size_t depth,
                        std::vector<ChainLink>& chain) {
  std::map<SiteId, std::vector<Instant>> causes;
  size_t explained = 0;
  for (const Instant& wait : waits) {
    if (const Sample* cause = CauseOf(wait)) {
      causes[cause->site].push_back({wait.time_ns, cause->site});
      ++explained;
    }
  }
  if (explained < waits.size() * kLeastChainShare) return;
  std::vector<SiteWeight> sites;
  sites.reserve(causes.size());
  for (const auto& [site, instants] : causes) sites.push_back({site, {std::ssize(instants)}});
  for (const Activity& activity : GroupActivities(breakdown_, sites, Grouping::kByPlace)) {
    const double part = share * Share(activity.weight.ns, explained);
    if (part < kLeastChainShare) break;
    chain.push_back({activity, part, depth});
    std::vector<Instant> next;
    for (const SiteWeight& entry : activity.sites) {
      next.insert(next.end(), causes[entry.site].begin(), causes[entry.site].end());
    }
    if (depth + 1 < kMaxChainDepth) Extend(next, part, depth + 1, chain);
  }
}

std::vector<ChainLink> WaitChains::Follow(const Activity& waits) {
  std::vector<ChainLink> chain;
  const auto woken = [&](const SiteWeight& entry) {
    return WokenByThread(breakdown_.tables()[entry.site]);
  };
  if (!breakdown_.profile().has_instants() || std::ranges::none_of(waits.sites, woken))
    return chain;
  if (!schedule_) IndexSamples();
  Extend(DrawInstants(waits), 1, 0, chain);
  return chain;
}

}  // namespace perfd
