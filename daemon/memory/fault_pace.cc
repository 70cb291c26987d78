#include "daemon/memory/fault_pace.h"

#include <algorithm>
#include <utility>

#include "base/units.h"

namespace perfd {
namespace {

// What a share that goes unused can add up to. It pays for about 700 MB of faults.
constexpr int64_t kMostBalanceNs = 50 * kMillisecond;
// A slower leak takes so many turns that those which are sampled show it well.
constexpr int64_t kRiseBytesPerSecond = 4 << 20;

}  // namespace

FaultPace::FaultPace(double cores, int64_t reserve_ns)
    : cores_(cores),
      most_reserve_ns_(reserve_ns),
      reserve_ns_(reserve_ns),
      balance_ns_(kMostBalanceNs) {}

// A rise begins with a second's worth, and ends a second after that at the latest.
void FaultPace::NoteRise(int64_t elapsed_ns, int64_t risen_bytes) {
  const int64_t due_bytes = kRiseBytesPerSecond * std::min(elapsed_ns, kSecond) / kSecond;
  recent_rise_bytes_ =
      std::clamp<int64_t>(recent_rise_bytes_ + risen_bytes - due_bytes, 0, kRiseBytesPerSecond);
  rising_ = recent_rise_bytes_ >= (rising_ ? 1 : kRiseBytesPerSecond);
}

FaultPace::Turn FaultPace::Tick(int64_t elapsed_ns, int64_t cost_ns, int64_t risen_bytes) {
  (from_reserve_ ? reserve_ns_ : balance_ns_) -= cost_ns;
  balance_ns_ += ShareOf(elapsed_ns);
  const int64_t spare_ns = std::max<int64_t>(balance_ns_ - kMostBalanceNs, 0);
  balance_ns_ -= spare_ns;
  reserve_ns_ = std::min(reserve_ns_ + spare_ns, most_reserve_ns_);

  NoteRise(elapsed_ns, risen_bytes);
  from_reserve_ = balance_ns_ < 0 && rising_ && reserve_ns_ > 0;
  if (turns_missed_ > 0) missed_ns_ += elapsed_ns;
  if (balance_ns_ < 0 && !from_reserve_) {
    ++turns_missed_;
    return {.samples = false};
  }
  const Turn turn{true, std::exchange(turns_missed_, 0) + 1, std::exchange(missed_ns_, 0)};
  return from_reserve_ ? Turn{} : turn;  // a rise that has just begun says nothing of the gap
}

}  // namespace perfd
