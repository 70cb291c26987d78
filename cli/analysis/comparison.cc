#include "cli/analysis/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "cli/analysis/comparison_factor.h"
#include "cli/analysis/comparison_side.h"

namespace perfd {
namespace {

// Runs differ by more than their sampling does, so a change must also be of some size.
constexpr double kLeastOfRow = 0.1;
// Devices and the kernel serve everyone, so their speed drifts further.
constexpr double kLeastOfSharedService = 1.0 / 3;
constexpr double kLeastOfWhole = 0.01;
// The chance of any false alarm from sampling, over all rows together.
constexpr double kFalseAlarmRate = 0.01;
// A core takes half as long again when its other hardware thread is busy, as in a shared machine.
constexpr double kMostCpuSlowdown = 1.6;

struct RowPair {
  RowTime was;
  RowTime is;
};
using RowPairs = std::map<std::string, RowPair>;

RowPairs PairRows(const ComparisonSide& before, const ComparisonSide& after, bool by_line,
                  bool inclusive) {
  RowPairs pairs;
  for (const auto& [name, row] : before.Rows(by_line, inclusive)) pairs[name].was = row;
  for (const auto& [name, row] : after.Rows(by_line, inclusive)) pairs[name].is = row;
  return pairs;
}

// Time without a stack says how the recording went, and not the program.
bool IsGapRow(const RowPair& row) { return row.was.is_gap || row.is.is_gap; }

std::vector<TimePair> TimesOfRows(const RowPairs& rows, Weight (RowTime::*part)() const) {
  std::vector<TimePair> times;
  for (const auto& [name, row] : rows) {
    if (!IsGapRow(row)) times.push_back({(row.was.*part)(), (row.is.*part)()});
  }
  return times;
}

// How two runs differ as wholes, which no single row is to be blamed for.
struct RunDifferences {
  CommonFactor length;   // of all time, from how long the recordings are
  CommonFactor running;  // of time on a CPU, from that and the CPUs' speed
  double load_change = 0;
  // How far the time that a wait may be waiting for has moved.
  double work_moved_ns = 0;
  double running_moved_ns = 0;
  double elapsed_ns = 0;     // the shorter
  double gap_growth_ns = 0;  // of time without a stack, which may be any row's
  double trifle_ns = 0;
};

// A change of speed moves every row one way, but a regression can move two rows opposite ways.
template <class TimeOf>
double MovedNs(const RowPairs& rows, double length, TimeOf time_of) {
  double grown_ns = 0;
  double shrunk_ns = 0;
  for (const auto& [name, row] : rows) {
    const double ns =
        static_cast<double>(time_of(row.is)) - length * static_cast<double>(time_of(row.was));
    (ns > 0 ? grown_ns : shrunk_ns) += std::abs(ns);
  }
  return std::max(grown_ns, shrunk_ns);
}

RunDifferences CompareRuns(const ComparisonSide& before, const ComparisonSide& after,
                           bool same_work, bool same_speed) {
  // Each moment must count once, whichever rows are to be shown.
  const RowPairs rows = PairRows(before, after, /*by_line=*/false, /*inclusive=*/false);
  RunDifferences runs;
  if (!same_work) runs.length = FindCommonFactor(TimesOfRows(rows, &RowTime::all));
  const double length = runs.length.value;
  const std::vector<TimePair> running = TimesOfRows(rows, &RowTime::running);
  // One function cannot witness that the CPU slowed, rather than itself.
  if (same_speed || IsNearlyOneRow(running)) {
    runs.running = runs.length;
  } else {
    runs.running = FindCommonFactor(running);
    runs.running.value =
        std::clamp(runs.running.value, length / kMostCpuSlowdown, length * kMostCpuSlowdown);
  }
  const auto [busier, quieter] = std::minmax(before.cpu_share, after.cpu_share);
  runs.load_change = 1 - busier / quieter;
  const double queueing_ns = std::abs(static_cast<double>(after.runnable_ns) -
                                      length * static_cast<double>(before.runnable_ns));
  runs.work_moved_ns =
      queueing_ns + MovedNs(rows, length, [](const RowTime& row) { return row.own_ns(); });
  runs.running_moved_ns =
      queueing_ns + MovedNs(rows, length, [](const RowTime& row) { return row.running().ns; });
  runs.elapsed_ns = static_cast<double>(std::min(before.elapsed_ns, after.elapsed_ns));
  runs.gap_growth_ns =
      static_cast<double>(after.gap_ns) - length * static_cast<double>(before.gap_ns);
  runs.trifle_ns = kLeastOfWhole * static_cast<double>(std::min(before.whole_ns, after.whole_ns));
  return runs;
}

// The factors by which such time may change though the program has not. They always include 1,
// since code that waits on memory does not feel a slower core.
struct InnocentFactors {
  InnocentFactors(Pace pace, const RunDifferences& runs) {
    const bool runs_on_cpu = pace == Pace::kCpu || pace == Pace::kKernel;
    const CommonFactor& own = runs_on_cpu ? runs.running : runs.length;
    std::tie(low, high) = std::minmax({1.0, runs.length.value, own.value});
    likely = std::max(own.value, 1.0);
    error = std::max(runs.length.error, own.error);
  }

  double low = 1;
  double high = 1;
  double likely = 1;
  double error = 0;
};

double LargerNs(TotalNs was_ns, TotalNs is_ns) {
  return static_cast<double>(std::max(was_ns, is_ns));
}

// By how much two runs of one program may differ in such time, sampling aside.
double DriftNs(const RowPair& row, Pace pace, const RunDifferences& runs) {
  const double ns = LargerNs(row.was[pace].weight.ns, row.is[pace].weight.ns);
  const double of_row_ns = kLeastOfRow * LargerNs(row.was.own_ns(), row.is.own_ns());
  // Each thread that waits for some work feels all of its change.
  const double waiters = runs.elapsed_ns <= 0 ? 1 : std::max(std::round(ns / runs.elapsed_ns), 1.0);
  if (pace == Pace::kOthers) {
    return std::max(of_row_ns, std::max(kLeastOfRow, runs.load_change) * ns) +
           waiters * runs.work_moved_ns;
  }
  if (pace == Pace::kKernel || pace == Pace::kDisk) {
    return std::max(of_row_ns, std::max(kLeastOfSharedService, runs.load_change) * ns);
  }
  // A thread that only sleeps in a loop goes on for as long as the others work.
  const bool ticks =
      pace == Pace::kTimer && LargerNs(row.was.ticking_ns, row.is.ticking_ns) > ns / 2;
  return of_row_ns + (ticks ? waiters * runs.running_moved_ns : 0);
}

struct PaceChange {
  Pace pace{};
  double ns = 0;  // beyond InnocentFactors
  double noise_ns = 1;

  double strength() const { return std::abs(ns) / noise_ns; }
};

PaceChange ComparePace(const RowPair& row, Pace pace, const RunDifferences& runs,
                       double deviations) {
  const PacedTime& was = row.was[pace];
  const PacedTime& is = row.is[pace];
  const auto was_ns = static_cast<double>(was.weight.ns);
  const auto is_ns = static_cast<double>(is.weight.ns);
  const InnocentFactors innocent(pace, runs);
  const double change_ns = is_ns - std::clamp(is_ns, innocent.low * was_ns, innocent.high * was_ns);

  const double factor = is_ns > was_ns ? innocent.high : innocent.low;
  const double variance =
      std::max(factor * factor * was.weight.variance, factor * is.coarser_variance) +
      std::max(is.weight.variance, factor * was.coarser_variance);
  const double sampling_ns = deviations * std::sqrt(variance) + innocent.error * was_ns;
  // A row may have gained what the time without a stack lost, or the reverse.
  const double from_gap_ns = change_ns > 0 ? -runs.gap_growth_ns : runs.gap_growth_ns;
  return {pace, change_ns,
          std::max({sampling_ns, DriftNs(row, pace, runs), from_gap_ns, runs.trifle_ns, 1.0})};
}

TotalNs Rounded(double ns) { return static_cast<TotalNs>(std::round(ns)); }

// Of the row's own work, and of its waits for others if those are what changed. Otherwise a stage
// of a pipeline would hide its slower code behind its shorter waits.
TotalNs GrowthNs(const RowPair& row, Pace changed, const RunDifferences& runs) {
  double growth_ns = 0;
  for (const Pace pace : kAllPaces) {
    if (pace == Pace::kOthers && changed != Pace::kOthers) continue;
    growth_ns += static_cast<double>(row.is[pace].weight.ns) / InnocentFactors(pace, runs).likely -
                 static_cast<double>(row.was[pace].weight.ns);
  }
  return Rounded(growth_ns);
}

Change CompareRow(const RowPair& row, const RunDifferences& runs, double deviations) {
  const TotalNs was_ns = row.was.all().ns;
  const TotalNs is_ns = row.is.all().ns;
  PaceChange clearest = ComparePace(row, Pace::kCpu, runs, deviations);
  clearest.ns = 0;
  for (const Pace pace : kAllPaces) {
    const PaceChange change = ComparePace(row, pace, runs, deviations);
    // Time that only moved from one kind to another is no change.
    const TotalNs net_ns =
        pace == Pace::kOthers ? is_ns - was_ns : row.is.own_ns() - row.was.own_ns();
    const bool agrees = change.ns * static_cast<double>(net_ns) > 0;
    if (agrees && change.strength() > clearest.strength()) clearest = change;
  }
  return {.before_ns = was_ns,
          .after_ns = is_ns,
          .change_ns = Rounded(clearest.ns),
          .noise_ns = Rounded(clearest.noise_ns),
          .growth_ns = GrowthNs(row, clearest.pace, runs),
          .significant = clearest.strength() > 1 && !IsGapRow(row)};
}

// How many standard deviations make a change significant, among all that are large enough to be
// marked (Bonferroni).
double CriticalDeviations(const RowPairs& rows, double trifle_ns) {
  double tests = 0;
  for (const auto& [name, row] : rows) {
    for (const Pace pace : kAllPaces) {
      if (LargerNs(row.was[pace].weight.ns, row.is[pace].weight.ns) > trifle_ns) ++tests;
    }
  }
  double z = 2;
  while (std::erfc(z / std::sqrt(2)) * tests > kFalseAlarmRate) z += 0.01;
  return z;
}

}  // namespace

Comparison Compare(const Breakdown& before_breakdown, const Breakdown& after_breakdown,
                   const ComparisonOptions& options) {
  const ComparisonSide before(before_breakdown, SamplingPeriodNs(after_breakdown));
  const ComparisonSide after(after_breakdown, SamplingPeriodNs(before_breakdown));
  const bool same_work = options.absolute || (before.jobs > 0 && before.jobs == after.jobs);
  const RunDifferences runs = CompareRuns(before, after, same_work, options.absolute);
  Comparison comparison{.before_ns = before.whole_ns,
                        .after_ns = after.whole_ns,
                        .before_elapsed_ns = before.elapsed_ns,
                        .after_elapsed_ns = after.elapsed_ns,
                        .same_work = same_work,
                        .length_factor = runs.length.value,
                        .running_factor = runs.running.value};
  const RowPairs rows = PairRows(before, after, options.by_line, options.inclusive);
  const double deviations = CriticalDeviations(rows, runs.trifle_ns);
  for (const auto& [name, row] : rows) {
    comparison.changes.push_back(CompareRow(row, runs, deviations));
    comparison.changes.back().name = name;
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
