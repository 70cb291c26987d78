#include "daemon/session/hook_pace.h"

#include <algorithm>

#include "base/units.h"

namespace perfd {
namespace {

// As shares of the budget. A recording is short, so it pays more for exact waits, and for windows.
struct HookShares {
  double full_time;
  double windows;
};
constexpr HookShares kRecordingShares = {0.55, 0.2};
constexpr HookShares kHistoryShares = {0.3, 0.06};
constexpr double kAttachingShare = 0.06;
constexpr double kLookingShare = 0.25;
constexpr double kDenseSamplingShare = 0.08;
constexpr double kMostDensity = 4;

// A burst of switches is watched in full if it costs less than the budget allows in this time.
constexpr double kBurstNs = kSecond;

// Of a CPU. The stamps are two fifths of the hooks' cost, and waits this frequent gain little by
// them.
constexpr double kMostLoadWithStamps = 0.015;

constexpr double kShortestWindowIntervalNs = 200 * kMillisecond;
constexpr double kLongestWindowIntervalNs = 2 * kSecond;
constexpr double kShortestWindowNs = 2 * kMillisecond;
constexpr double kUsualLookIntervalNs = 250 * kMillisecond;
// Even at its random longest, a look then falls in every wait of a second while it can be claimed.
constexpr double kLongestLookIntervalNs = 400 * kMillisecond;
constexpr int64_t kShortestClaimNs = 250 * kMillisecond;
constexpr int64_t kLongestClaimNs = 8 * kSecond;
constexpr double kCopyingShare = 0.5;
constexpr double kCopyingBurstNs = 10 * kSecond;  // of the budget: threads often stall all at once

void Smooth(double& mean, double latest) { mean += mean == 0 ? latest : (latest - mean) / 4; }

}  // namespace

HookPace::HookPace(double share, double cores, bool continuous)
    : share_(share),
      cores_(cores),
      continuous_(continuous),
      most_load_(share * (continuous ? kHistoryShares : kRecordingShares).full_time),
      window_share_(share * (continuous ? kHistoryShares : kRecordingShares).windows),
      shortest_look_interval_ns_((continuous ? 15 : 5) * kMillisecond),
      balance_ns_(share * kBurstNs),
      wanted_look_interval_ns_(shortest_look_interval_ns_),
      claim_ns_(kShortestClaimNs) {}

void HookPace::Observe(int64_t elapsed_ns, int64_t on_ns, int64_t cost_ns, int64_t sampling_ns) {
  const double most_balance_ns = share_ * kBurstNs;
  balance_ns_ = std::clamp(balance_ns_ + most_load_ * elapsed_ns - cost_ns, 0.0, most_balance_ns);
  if (on_ns <= 0) return;
  const double load = 1.0 * cost_ns / on_ns;
  if (part_time_) {
    // Windows are rare while attaching is dear. A recording is too short to wait for many of them,
    // so there a quiet one counts for all the time since the last.
    const bool stands_for_more = !continuous_ && load < most_load_ / 2;
    const double windows = stands_for_more ? elapsed_ns / kShortestWindowIntervalNs : 1;
    for (int left = static_cast<int>(std::clamp(windows, 1.0, 10.0)); left > 0; --left) {
      Smooth(load_, load);
    }
    const double room = kDenseSamplingShare * share_ * elapsed_ns / (sampling_ns + 1);
    density_ = std::clamp(density_ * std::clamp(room, 0.7, 1.5), 1.0, kMostDensity);
    part_time_ = load_ > most_load_ / 2 || balance_ns_ < most_balance_ns / 4;
  } else {
    load_ = load;
    part_time_ = balance_ns_ == 0 && share_ < 1;
    stamps_switches_ = load < (stamps_switches_ ? kMostLoadWithStamps : kMostLoadWithStamps / 4);
  }
}

void HookPace::ObserveAttaching(int64_t cost_ns) { Smooth(attaching_ns_, cost_ns); }

void HookPace::ObserveLook(int64_t cost_ns, bool outpaced) {
  Smooth(look_cost_ns_, cost_ns);
  wanted_look_interval_ns_ = std::clamp<double>(wanted_look_interval_ns_ * (outpaced ? 0.5 : 1.05),
                                                shortest_look_interval_ns_, kUsualLookIntervalNs);
}

void HookPace::ObserveCopying(int64_t elapsed_ns, int64_t cost_ns) {
  const double most_debt_ns = cores_ * kCopyingBurstNs;
  const double debt_ns = copying_debt_ns_ + cost_ns - kCopyingShare * cores_ * elapsed_ns;
  if (debt_ns > most_debt_ns) claim_ns_ = std::min(2 * claim_ns_, kLongestClaimNs);
  if (debt_ns < 0) claim_ns_ = std::max(claim_ns_ / 2, kShortestClaimNs);
  copying_debt_ns_ = std::clamp(debt_ns, 0.0, most_debt_ns);
}

bool HookPace::may_miss_stalls() const { return claim_ns_ > kShortestClaimNs; }

int64_t HookPace::window_interval_ns() const {
  const double for_attaching_ns = attaching_ns_ / (kAttachingShare * share_);
  const double for_hooks_ns = kShortestWindowNs * load_ / window_share_;
  return static_cast<int64_t>(std::clamp(std::max(for_attaching_ns, for_hooks_ns),
                                         kShortestWindowIntervalNs, kLongestWindowIntervalNs));
}

// No look is taken during a window, so it is short beside the time between looks.
int64_t HookPace::window_ns() const {
  const double duty = window_share_ / std::max(load_, 2 * window_share_);
  return static_cast<int64_t>(
      std::clamp(duty * window_interval_ns(), kShortestWindowNs, kShortestWindowIntervalNs / 2));
}

int64_t HookPace::look_interval_ns() const {
  const double affordable_ns = look_cost_ns_ / (kLookingShare * cores_);
  return static_cast<int64_t>(
      std::min(std::max(wanted_look_interval_ns_, affordable_ns), kLongestLookIntervalNs));
}

// A window sees few of the waits that are about as long as itself.
int64_t HookPace::head_ns() const { return std::max(window_ns() / 8, kMillisecond); }

}  // namespace perfd
