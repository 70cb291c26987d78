#include "daemon/session/index_governor.h"

#include <algorithm>

#include "base/units.h"

namespace perfd {
namespace {

constexpr double kFilledShare = 0.75;  // of the budget, with all else that the capture spends
constexpr double kLongestTurnNs = 125 * kMillisecond;
constexpr double kLongestIndexDebtNs = 5 * kMinute;  // of the budget

}  // namespace

void IndexGovernor::Tick(const Spending& spent) {
  balance_ns_ =
      std::clamp(balance_ns_ + kFilledShare * cores_ * spent.elapsed_ns - spent.total_ns(),
                 -cores_ * kLongestIndexDebtNs, kLongestTurnNs);
  if (balance_ns_ <= 0 || (turn_ && turn_.progress() != Progress::kDone)) return;
  if (!background_.objects().awaits_indexing()) return;
  turn_ = background_.Run({"index", "the index of names"}, Lane::kIndexing,
                          [cpu_ns = static_cast<int64_t>(balance_ns_)](ObjectStore& objects) {
                            objects.Index(cpu_ns);
                            return true;
                          });
}

}  // namespace perfd
