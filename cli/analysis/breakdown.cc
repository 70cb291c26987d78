#include "cli/analysis/breakdown.h"

#include <algorithm>

#include "base/units.h"
#include "cli/analysis/own_code.h"

namespace perfd {

Breakdown::Breakdown(std::shared_ptr<const Profile> profile,
                     const std::vector<std::string>& own_paths, bool folds_idle)
    : profile_(std::move(profile)),
      folded_(tables().threads.size()),
      own_(FindOwnCode(tables(), own_paths)),
      functions_(KeyByFunction(tables())),
      lines_(KeyByLine(tables())),
      places_(FindPlaces(tables(), own_)) {
  if (folds_idle) FoldIdleThreads();
  sites_ = WeighSites(*profile_, [&](ThreadId thread) { return !IsFolded(thread); });
  whole_ = Sum(sites_);
}

void Breakdown::FoldIdleThreads() {
  std::vector<TotalNs> selected_ns(folded_.size());
  std::vector<TotalNs> awaiting_children_ns(folded_.size());
  profile_->ForEachTotal([&](const Total& total) {
    selected_ns[Index(total.thread)] += total.weight_ns;
    if (tables()[total.site].reason == Reason::kChild) {
      awaiting_children_ns[Index(total.thread)] += total.weight_ns;
    }
  });
  TotalNs busy_ns = 0;
  for (const TotalLedger& ledger : profile_->ledgers) {
    if (!profile_->IsIdle(ledger.thread)) busy_ns += ledger.elapsed_ns();
  }
  // If other threads do not account for the time, then the long wait is the answer. A wait for a
  // child never is, while there is a child to show.
  const bool accounted =
      busy_ns >= std::min((profile_->end_ns - profile_->begin_ns) / 2, 5 * kSecond);
  TotalNs shown_ns = 0;
  for (size_t row = 0; row < folded_.size(); ++row) {
    folded_[row] = profile_->IsIdle(static_cast<ThreadId>(row)) &&
                   (accounted || awaiting_children_ns[row] > selected_ns[row] / 2);
    (folded_[row] ? folded_ns_ : shown_ns) += selected_ns[row];
  }
  if (shown_ns == 0) {
    folded_.assign(folded_.size(), false);
    folded_ns_ = 0;
  }
}

bool Breakdown::HasOwnCode() const {
  for (size_t id = 0; id < sites_.size(); ++id) {
    if (sites_[id].ns > 0 && IsOwn(tables()[PlaceOf(tables().sites[id].stack)].frame)) return true;
  }
  return false;
}

}  // namespace perfd
