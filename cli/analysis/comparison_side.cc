#include "cli/analysis/comparison_side.h"

#include <algorithm>
#include <utility>

#include "cli/analysis/answer.h"
#include "cli/analysis/path.h"
#include "cli/analysis/threads.h"

namespace perfd {
namespace {

// A thread that runs for less of its life than this may only be keeping time for the others.
constexpr double kMostRunningOfTicker = 0.02;

// A measured wait has no sampling error, but another run's would differ as this run's do from each
// other.
void AddSpreadOfWaits(const Breakdown& breakdown, std::vector<Weight>& sites) {
  const Tables& tables = breakdown.tables();
  struct Waits {
    double count = 0;
    double ns = 0;
    double squares = 0;
    SiteId site{};
  };
  std::map<StackId, Waits> by_stack;
  breakdown.profile().ForEachTotal([&](const Total& total) {
    const Site& site = tables[total.site];
    if (!site.exact || site.state != State::kBlocked || total.squares == 0) return;
    Waits& sums = by_stack[site.stack];
    sums = {sums.count + total.samples, sums.ns + static_cast<double>(total.weight_ns),
            sums.squares + total.squares, total.site};
  });
  for (const auto& [stack, sums] : by_stack) {
    sites[Index(sums.site)].variance +=
        std::max(sums.squares - sums.ns * sums.ns / sums.count, 0.0);
  }
}

Pace PaceOf(const Tables& tables, const Site& site) {
  if (site.state != State::kBlocked) {
    return tables[tables[site.stack].frame].kind == FrameKind::kKernel ? Pace::kKernel : Pace::kCpu;
  }
  if (site.reason == Reason::kDisk || site.reason == Reason::kMemory) return Pace::kDisk;
  // A wait for Python's lock times out every 5 ms, and begins again.
  if (site.waits_for == WaitsFor::kLock) return Pace::kOthers;
  const bool timed = site.reason == Reason::kSleep || site.waker == WakerKind::kTimer;
  return timed ? Pace::kTimer : Pace::kOthers;
}

bool HasNoStack(const Site& site) {
  return site.cut == Cut::kUnsampled || site.cut == Cut::kLost || site.state == State::kLost;
}

double CpuShare(const Profile& profile) {
  TotalLedger sum;
  for (const TotalLedger& ledger : profile.ledgers) Accumulate(sum, ledger);
  return sum.running_ns == 0 ? 1 : Share(sum.running_ns, sum.running_ns + sum.runnable_ns);
}

// The deepest line of the user's, or else the way into the kernel: within it, where time falls
// depends on whose interrupts arrive.
StackId ChargedStack(const Breakdown& breakdown, StackId stack) {
  const Tables& tables = breakdown.tables();
  if (const StackId place = breakdown.PlaceOf(stack); breakdown.IsOwn(tables[place].frame))
    return place;
  for (StackId at = stack; at != StackId{}; at = tables[at].callers) {
    const Frame& frame = tables[tables[at].frame];
    if (frame.kind != FrameKind::kKernel || frame.role == FrameRole::kSystemCall) return at;
  }
  return stack;
}

// While a thread stays in one row, the timer measures that exactly. Chance comes in only where the
// thread arrives and leaves, so a sample that follows one of the same row adds no variance.
void DiscountUnbrokenRuns(const Breakdown& breakdown, const FrameKeys& keys,
                          std::vector<Weight>& sites) {
  const Tables& tables = breakdown.tables();
  using RowKey = std::pair<size_t, Pace>;
  std::vector<RowKey> rows;
  for (const Site& site : tables.sites) {
    rows.emplace_back(keys[tables[ChargedStack(breakdown, site.stack)].frame],
                      PaceOf(tables, site));
  }
  std::vector<const Sample*> latest(tables.threads.size());
  for (const Sample& sample : breakdown.profile().samples) {
    if (tables[sample.site].state != State::kRunning) continue;
    const Sample* before = std::exchange(latest[Index(sample.thread)], &sample);
    if (before == nullptr || rows[Index(before->site)] != rows[Index(sample.site)]) continue;
    const int64_t apart_ns = sample.time_ns - before->time_ns;
    if (apart_ns <= 0 || apart_ns / 2 >= sample.weight_ns) continue;
    const auto weight_ns = static_cast<double>(sample.weight_ns);
    double& variance = sites[Index(sample.site)].variance;
    variance = std::max(variance - weight_ns * weight_ns, 0.0);
  }
}

// By key.
std::vector<Weight> WeighRows(const Breakdown& breakdown, const FrameKeys& keys,
                              const std::vector<Weight>& sites, bool inclusive) {
  const Tables& tables = breakdown.tables();
  const std::vector<Weight> stacks = WeighStacks(tables, sites);
  std::vector<Weight> rows(keys.names.size());
  if (inclusive) {
    std::ranges::transform(CostByKey(tables, keys, stacks), rows.begin(), &Cost::total);
    return rows;
  }
  for (size_t id = 1; id < stacks.size(); ++id) {
    if (stacks[id].ns == 0) continue;
    rows[keys[tables[ChargedStack(breakdown, static_cast<StackId>(id))].frame]] += stacks[id];
  }
  return rows;
}

// By site. Running time is always sampled, and so is a wait that is shorter than the period.
std::vector<Weight> WeighAtPeriod(const Breakdown& breakdown, double period_ns) {
  const Tables& tables = breakdown.tables();
  const double extra_ns = std::max(period_ns - SamplingPeriodNs(breakdown), 0.0);
  std::vector<Weight> sites(tables.sites.size());
  breakdown.profile().ForEachTotal([&](const Total& total) {
    const auto ns = static_cast<double>(total.weight_ns);
    if (IsEstimate(tables[total.site]) || ns < period_ns * static_cast<double>(total.samples)) {
      sites[Index(total.site)] += {total.weight_ns, ns * extra_ns};
    }
  });
  return sites;
}

std::vector<Weight> WeighTickers(const Profile& profile) {
  ThreadIdentities identities(profile.tables());
  std::vector<bool> hardly_runs(profile.tables().threads.size());
  for (const TotalLedger& ledger : LedgersByThread(profile)) {
    hardly_runs[identities(ledger.thread)] =
        Share(ledger.running_ns, ledger.elapsed_ns()) < kMostRunningOfTicker;
  }
  return WeighSites(profile,
                    [&](ThreadId thread) -> bool { return hardly_runs[identities(thread)]; });
}

}  // namespace

Weight RowTime::all() const {
  Weight sum;
  for (const PacedTime& part : by_pace) sum += part.weight;
  return sum;
}

Weight RowTime::running() const {
  Weight sum = (*this)[Pace::kCpu].weight;
  sum += (*this)[Pace::kKernel].weight;
  return sum;
}

double SamplingPeriodNs(const Breakdown& breakdown) {
  Weight sampled;
  for (const Weight& site : breakdown.sites()) {
    if (site.variance > 0) sampled += site;
  }
  const double mean_ns = sampled.ns == 0 ? 0 : sampled.variance / static_cast<double>(sampled.ns);
  return std::max(mean_ns, static_cast<double>(breakdown.profile().quality.longest_period_ns));
}

ComparisonSide::ComparisonSide(const Breakdown& breakdown, double other_period_ns)
    : cpu_share(CpuShare(breakdown.profile())),
      breakdown_(breakdown),
      sites_(breakdown.sites()),
      coarser_(WeighAtPeriod(breakdown, other_period_ns)),
      of_tickers_(WeighTickers(breakdown.profile())) {
  const std::vector<Site>& sites = breakdown.tables().sites;
  AddSpreadOfWaits(breakdown, sites_);
  for (size_t id = 0; id < sites_.size(); ++id) {
    if (sites[id].state == State::kRunnable) runnable_ns += sites_[id].ns;
  }
  // How long a thread waits for a CPU depends on what else the machine was doing, so that is left
  // out, unless it is all that was selected.
  if (runnable_ns == breakdown.whole().ns) runnable_ns = 0;
  for (size_t id = 0; id < sites_.size(); ++id) {
    if (runnable_ns != 0 && sites[id].state == State::kRunnable) sites_[id] = coarser_[id] = {};
    whole_ns += sites_[id].ns;
    if (HasNoStack(sites[id])) gap_ns += sites_[id].ns;
  }
  FindElapsed();
}

void ComparisonSide::FindElapsed() {
  const Profile& profile = breakdown_.profile();
  const Answer answer = FindAnswer(breakdown_, 0);
  jobs = answer.jobs;
  elapsed_ns = answer.elapsed_ns;
  // A filter leaves no path to follow, but the job is still there.
  if (!profile.narrowed || profile.of_operations || answer.schedule == nullptr) return;
  const std::vector<TimedJob> found = FindJobs(*answer.schedule);
  if (found.empty()) return;
  jobs = found.size();
  elapsed_ns = 0;
  for (const TimedJob& job : found) elapsed_ns += job.end_ns - job.begin_ns;
}

RowTimes ComparisonSide::Rows(bool by_line, bool inclusive) const {
  const Tables& tables = breakdown_.tables();
  const FrameKeys& keys = by_line ? breakdown_.lines() : breakdown_.functions();
  const auto weigh = [&](std::vector<Weight> some, const auto& wanted) {
    for (size_t id = 0; id < some.size(); ++id) {
      if (!wanted(tables.sites[id])) some[id] = {};
    }
    return WeighRows(breakdown_, keys, some, inclusive);
  };
  const auto paced_by = [&](Pace pace) {
    return [&tables, pace](const Site& site) { return PaceOf(tables, site) == pace; };
  };
  std::vector<Weight> sites = sites_;
  DiscountUnbrokenRuns(breakdown_, keys, sites);
  RowTimes rows;
  for (const Pace pace : kAllPaces) {
    const std::vector<Weight> weights = weigh(sites, paced_by(pace));
    const std::vector<Weight> coarser = weigh(coarser_, paced_by(pace));
    for (size_t key = 0; key < weights.size(); ++key) {
      if (weights[key].ns == 0) continue;
      PacedTime& part = rows[keys.names[key]].by_pace[Index(pace)];
      part.weight += weights[key];
      part.coarser_variance += coarser[key].variance;
    }
  }
  const std::vector<Weight> ticking = weigh(of_tickers_, paced_by(Pace::kTimer));
  const std::vector<Weight> gaps = weigh(sites_, HasNoStack);
  for (size_t key = 0; key < gaps.size(); ++key) {
    const auto found = rows.find(keys.names[key]);
    if (found == rows.end()) continue;
    RowTime& row = found->second;
    row.ticking_ns += ticking[key].ns;
    row.is_gap =
        gaps[key].ns == row.all().ns && tables[keys.examples[key]].role == FrameRole::kMarker;
  }
  return rows;
}

}  // namespace perfd
