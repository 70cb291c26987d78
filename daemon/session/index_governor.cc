#include "daemon/session/index_governor.h"

#include <algorithm>

#include "base/units.h"

namespace perfd {
namespace {

constexpr double kFilledShare = 0.75;  // of the budget, with all else that the capture spends
constexpr double kLeastIndexShare = 0.1;
constexpr double kLongestTurnNs = 125 * kMillisecond;
constexpr double kLongestIndexDebtNs = 5 * kMinute;  // of the budget

}  // namespace

void IndexGovernor::Tick(const Spending& spent) {
  const double budget_ns = cores_ * spent.elapsed_ns;
  const double left_ns = kFilledShare * budget_ns - (spent.total_ns() - spent.helper_ns);
  balance_ns_ += std::max(left_ns, kLeastIndexShare * budget_ns) - spent.helper_ns;
  balance_ns_ = std::clamp(balance_ns_, -cores_ * kLongestIndexDebtNs, kLongestTurnNs);
  if (balance_ns_ <= 0 || (turn_ && turn_.progress() != Progress::kDone)) return;
  const std::optional<std::string> path = background_.objects().AwaitingIndex();
  if (!path) return;
  turn_ = background_.Run({kIndexSubjectKey, *path}, Lane::kIndexing,
                          [cpu_ns = static_cast<int64_t>(balance_ns_)](ObjectStore& objects) {
                            objects.Index(cpu_ns);
                            return true;
                          });
}

}  // namespace perfd
