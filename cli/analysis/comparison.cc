#include "cli/analysis/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/units.h"
#include "cli/analysis/threads.h"

namespace perfd {
namespace {

// Runs differ by more than their sampling does, so a change must also be of some size.
constexpr double kLeastOfRow = 0.1;
constexpr double kLeastOfPacedRow = 1.0 / 3;
constexpr double kLeastOfWhole = 0.01;
// The chance of any false alarm from sampling, over all rows together.
constexpr double kFalseAlarmRate = 0.01;

struct RowTime {
  Weight weight;
  bool is_gap = false;       // it stands for time without a stack
  TotalNs paced_ns = 0;      // the part that IsPacedByTheMachine
  TotalNs dependent_ns = 0;  // the part that AwaitsOthers
};

struct Side {
  std::map<std::string, RowTime> rows;
  Weight whole;
  TotalNs runnable_ns = 0;
  double cpu_share = 1;  // of the time that threads wanted a CPU, the part that they had one
};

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

// Devices and the kernel serve everyone, so their speed drifts from run to run.
bool IsPacedByTheMachine(const Tables& tables, const Site& site) {
  if (site.state == State::kBlocked)
    return site.reason == Reason::kDisk || site.reason == Reason::kMemory;
  return tables[tables[site.stack].frame].kind == FrameKind::kKernel;
}

// Such a wait includes the other side's wait for a CPU.
bool AwaitsOthers(const Tables& tables, const Site& site) {
  return site.state == State::kBlocked && site.reason != Reason::kSleep &&
         site.waker != WakerKind::kTimer && !IsPacedByTheMachine(tables, site);
}

bool HasNoStack(const Tables&, const Site& site) {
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

Side Measure(const Breakdown& breakdown, const ComparisonOptions& options) {
  const Tables& tables = breakdown.tables();
  std::vector<Weight> sites = breakdown.sites();
  AddSpreadOfWaits(breakdown, sites);
  // How long a thread waits for a CPU depends on what else the machine was doing.
  Side side;
  std::vector<Weight> own_doing = sites;
  for (size_t id = 0; id < sites.size(); ++id) {
    if (tables.sites[id].state == State::kRunnable) {
      side.runnable_ns += std::exchange(own_doing[id], {}).ns;
    }
  }
  if (side.runnable_ns == breakdown.whole().ns) {
    side.runnable_ns = 0;
  } else {
    sites = std::move(own_doing);
  }
  side.whole = Sum(sites);
  side.cpu_share = CpuShare(breakdown.profile());

  const FrameKeys& keys = options.by_line ? breakdown.lines() : breakdown.functions();
  const std::vector<Weight> all = WeighRows(breakdown, keys, sites, options.inclusive);
  const auto rows_where = [&](auto wanted) {
    std::vector<Weight> some = sites;
    for (size_t id = 0; id < some.size(); ++id) {
      if (!wanted(tables, tables.sites[id])) some[id] = {};
    }
    return WeighRows(breakdown, keys, some, options.inclusive);
  };
  const std::vector<Weight> paced = rows_where(IsPacedByTheMachine);
  const std::vector<Weight> dependent = rows_where(AwaitsOthers);
  const std::vector<Weight> gaps = rows_where(HasNoStack);
  for (size_t key = 0; key < all.size(); ++key) {
    if (all[key].ns == 0) continue;
    RowTime& row = side.rows[keys.names[key]];
    row.weight += all[key];
    row.is_gap =
        gaps[key].ns == all[key].ns && tables[keys.examples[key]].role == FrameRole::kMarker;
    row.paced_ns += paced[key].ns;
    row.dependent_ns += dependent[key].ns;
  }
  return side;
}

// How many standard deviations make a change significant, among so many rows (Bonferroni).
double CriticalDeviations(size_t rows) {
  double z = 2;
  while (std::erfc(z / std::sqrt(2)) * rows > kFalseAlarmRate) z += 0.01;
  return z;
}

TotalNs Rounded(double ns) { return static_cast<TotalNs>(std::round(ns)); }

TotalNs GrowthNs(TotalNs was_ns, TotalNs is_ns, TotalNs before_ns, TotalNs after_ns,
                 bool absolute) {
  if (absolute || is_ns == after_ns) return is_ns - was_ns;
  const double scale = Share(before_ns - was_ns, after_ns - is_ns);
  return Rounded(is_ns * std::min(scale, 1.0)) - was_ns;
}

// The fraction of a row by which two runs of one program may differ.
double LeastOfRow(const RowTime& was, const RowTime& is, const Side& before, const Side& after) {
  const auto [busier, quieter] = std::minmax(before.cpu_share, after.cpu_share);
  const double load_change = 1 - busier / quieter;
  const TotalNs ns = was.weight.ns + is.weight.ns;
  const double paced = Share(was.paced_ns + is.paced_ns, ns);
  const double dependent = Share(was.dependent_ns + is.dependent_ns, ns);
  return paced * std::max(kLeastOfPacedRow, load_change) +
         dependent * std::max(kLeastOfRow, load_change) + (1 - paced - dependent) * kLeastOfRow;
}

// One way to measure how a row changed.
struct Difference {
  double ns = 0;
  double variance = 0;
  double room_ns = 0;  // what LeastOfRow is a fraction of
};

Difference ByTime(const Weight& was, const Weight& is) {
  return {static_cast<double>(is.ns - was.ns), was.variance + is.variance,
          static_cast<double>(std::max(was.ns, is.ns))};
}

// The change of its share, as that part of `whole_ns`.
Difference ByShare(const Weight& was, const Weight& is, const Side& before, const Side& after,
                   double whole_ns) {
  const double was_share = Share(was.ns, before.whole.ns);
  const double is_share = Share(is.ns, after.whole.ns);
  // A share has less room to move as it nears the whole.
  const double room = std::min(std::max(was_share, is_share), 1 - std::min(was_share, is_share));
  return {(is_share - was_share) * whole_ns,
          (ShareVariance(was, before.whole) + ShareVariance(is, after.whole)) * whole_ns * whole_ns,
          room * whole_ns};
}

// A longer recording moves every time and no share. One function that slows moves every share and
// no other time. Only a true change moves both, and the same way. So the smaller of the two counts,
// and nothing does if they disagree.
Difference ByBoth(const Difference& by_time, const Difference& by_share) {
  Difference smaller = std::abs(by_share.ns) < std::abs(by_time.ns) ? by_share : by_time;
  const bool disagree = by_time.ns * by_share.ns < 0;
  if (disagree) smaller.ns = 0;
  return smaller;
}

Change CompareRow(const RowTime& was_row, const RowTime& is_row, const Side& before,
                  const Side& after, bool absolute, double deviations) {
  const Weight& was = was_row.weight;
  const Weight& is = is_row.weight;
  const auto whole_ns =
      static_cast<double>(absolute ? before.whole.ns : std::min(before.whole.ns, after.whole.ns));
  const Difference change =
      absolute || whole_ns == 0
          ? ByTime(was, is)
          : ByBoth(ByTime(was, is), ByShare(was, is, before, after, whole_ns));
  const double sampling_ns = deviations * std::sqrt(change.variance);
  const double drift_ns = LeastOfRow(was_row, is_row, before, after) * change.room_ns;
  const double trifle_ns = kLeastOfWhole * whole_ns;
  const double noise_ns = std::max({sampling_ns, drift_ns, trifle_ns});
  return {.before_ns = was.ns,
          .after_ns = is.ns,
          .change_ns = Rounded(change.ns),
          .noise_ns = Rounded(noise_ns),
          .growth_ns = GrowthNs(was.ns, is.ns, before.whole.ns, after.whole.ns, absolute),
          .significant = std::abs(change.ns) > noise_ns};
}

}  // namespace

Comparison Compare(const Breakdown& before_breakdown, const Breakdown& after_breakdown,
                   const ComparisonOptions& options) {
  const Side before = Measure(before_breakdown, options);
  const Side after = Measure(after_breakdown, options);
  std::map<std::string_view, std::pair<RowTime, RowTime>> rows;
  for (const auto& [name, row] : before.rows) rows[name].first = row;
  for (const auto& [name, row] : after.rows) rows[name].second = row;

  Comparison comparison{before.whole.ns, after.whole.ns};
  const double deviations = CriticalDeviations(rows.size());
  for (const auto& [name, weights] : rows) {
    Change change =
        CompareRow(weights.first, weights.second, before, after, options.absolute, deviations);
    change.name = name;
    // Time without a stack says how the recording went, and not the program.
    change.significant = change.significant && !weights.first.is_gap && !weights.second.is_gap;
    comparison.changes.push_back(std::move(change));
  }
  if (before.runnable_ns != 0 || after.runnable_ns != 0) {
    comparison.changes.push_back(
        {std::string(kRunnableRow), before.runnable_ns, after.runnable_ns});
  }
  std::ranges::stable_sort(comparison.changes, std::greater(), [](const Change& change) {
    return std::tuple(std::max(change.change_ns, -change.change_ns),
                      change.after_ns - change.before_ns);
  });
  return comparison;
}

}  // namespace perfd
