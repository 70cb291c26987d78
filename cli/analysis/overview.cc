#include "cli/analysis/overview.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/analysis/median.h"
#include "cli/fleet/columns.h"
#include "cli/query/selection.h"

namespace perfd {
namespace {

// Only sums are kept, so this many rows take about a second. A week then has 84 steps.
constexpr int64_t kOverviewQuickRows = 4'500'000;
constexpr size_t kMostShownGroups = 50;
// Each takes 6 KB.
constexpr size_t kMostGroups = 4000;
constexpr size_t kMostTerms = 4000;

// A level is unusual if it is above the median by all of these.
constexpr double kLeastRiseThreads = 0.2;
constexpr double kLeastRiseOfMedian = 0.5;
constexpr double kLeastRiseDeviations = 6;  // median absolute ones
constexpr double kLeastRiseSamples = 3;

constexpr size_t kLoads = std::size(kLoadNames);
// Each column's level less that of the one before, so a long wait costs no more than a short one.
using LoadSteps = std::array<std::array<double, kOverviewColumns + 2>, kLoads>;

std::string GroupTerm(const Tables& tables, const Process& process, GroupBy group_by) {
  if (group_by == GroupBy::kHost) return "host=" + tables[process.host];
  if (group_by == GroupBy::kService) {
    for (const auto& [key, value] : process.labels) {
      if (tables[key] == kServiceLabel) return "service=" + tables[value];
    }
    if (process.container != StringId{}) return "cgroup=" + tables[process.container].substr(0, 12);
    if (process.unit != StringId{}) return "cgroup=" + tables[process.unit];
  }
  return "process=" + tables[process.name];
}

class OverviewSums {
 public:
  OverviewSums(TimeWindow window, GroupBy group_by)
      : window_(window),
        column_ns_(1.0 * (window.end_ns - window.begin_ns) / kOverviewColumns),
        group_by_(group_by) {}

  void Add(const DecodedBatch& decoded) {
    const Tables& tables = decoded.tables;
    const Batch& batch = decoded.batch;
    if (decoded.starts_segment || !classifier_) {
      classifier_.emplace(tables);
      groups_of_processes_.assign(1, &others_);
      seen_.clear();
    }
    groups_of_processes_.resize(tables.processes.size());
    period_ns_ = std::max(period_ns_, batch.health.period_ns);
    if (batch.end_ns != 0) Cover({batch.begin_ns, batch.end_ns});
    for (const Sample& sample : batch.samples) {
      Spread(tables, sample, {sample.time_ns, sample.time_ns + sample.weight_ns});
    }
    for (const Total& total : batch.totals) Spread(tables, total, {batch.begin_ns, batch.end_ns});
  }

  Overview Finish() && {
    std::vector<std::pair<double, const std::pair<const std::string, LoadSteps>*>> ranked;
    LoadSteps all = others_;
    for (const auto& group : groups_) {
      AddTo(all, group.second);
      if (const double sum = SumOf(group.second); sum > 1e-9) ranked.emplace_back(sum, &group);
    }
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.first; });
    const std::vector<double> coverage = Coverage();
    overview_.rows.push_back(RowOf("all", "", all, coverage));
    for (const auto& [sum, group] : ranked) {
      const auto& [term, steps] = *group;
      if (overview_.rows.size() > kMostShownGroups) {
        AddTo(others_, steps);
        continue;
      }
      const std::string name = term.substr(term.find('=') + 1);
      overview_.rows.push_back(RowOf(name.empty() ? "[unnamed]" : name, term, steps, coverage));
    }
    if (SumOf(others_) > 1e-9) overview_.rows.push_back(RowOf("others", "", others_, coverage));
    return std::move(overview_);
  }

 private:
  // The tables also have the processes that the filters reject, and those must not be offered.
  LoadSteps& GroupOf(const Tables& tables, ProcessId id) {
    LoadSteps*& known = groups_of_processes_[Index(id)];
    if (known != nullptr) return *known;
    const Process& process = tables[id];
    LoadSteps*& group = seen_[{process.host, process.name, process.cgroup, process.labels}];
    if (group == nullptr) group = NoteKind(tables, process);
    known = group;
    return *group;
  }

  LoadSteps* NoteKind(const Tables& tables, const Process& process) {
    const auto offer = [&](std::string term) {
      if (overview_.terms.size() < kMostTerms && !term.ends_with('='))
        overview_.terms.insert(std::move(term));
    };
    for (const GroupBy way : {GroupBy::kProcess, GroupBy::kService, GroupBy::kHost}) {
      offer(GroupTerm(tables, process, way));
    }
    for (const auto& [key, value] : process.labels)
      offer(fmt::format("{}={}", tables[key], tables[value]));
    const std::string term = GroupTerm(tables, process, group_by_);
    return groups_.size() < kMostGroups || groups_.contains(term) ? &groups_[term] : &others_;
  }

  void Cover(TimeWindow window) {
    std::vector<TimeWindow>& covered = overview_.covered;
    const bool goes_on = !covered.empty() && window.begin_ns >= covered.back().begin_ns &&
                         window.begin_ns <= covered.back().end_ns;
    TimeWindow& latest = goes_on ? covered.back() : covered.emplace_back(window);
    latest.end_ns = std::max(latest.end_ns, window.end_ns);
  }

  template <class Row>
  void Spread(const Tables& tables, const Row& row, TimeWindow during) {
    LoadSteps& group = GroupOf(tables, tables[row.thread].process);
    const State state = tables[row.site].state;
    if (state == State::kLost || during.end_ns <= during.begin_ns) return;
    if (state == State::kBlocked &&
        classifier_->Classified(row.site).wait_kind != WaitKind::kHeldUp)
      return;
    Raise(group[Index(state)], during,
          static_cast<double>(row.weight_ns) / (during.end_ns - during.begin_ns));
  }

  void Raise(LoadSteps::value_type& steps, TimeWindow during, double level) const {
    for (const auto& [time_ns, change] :
         {std::pair(during.begin_ns, level), {during.end_ns, -level}}) {
      const double at =
          std::clamp<double>((time_ns - window_.begin_ns) / column_ns_, 0, kOverviewColumns);
      const auto column = static_cast<size_t>(at);
      steps[column] += change * (1 - (at - column));
      steps[column + 1] += change * (at - column);
    }
  }

  static std::vector<double> LevelsOf(const LoadSteps::value_type& steps) {
    std::vector<double> levels(kOverviewColumns);
    std::partial_sum(steps.begin(), steps.begin() + kOverviewColumns, levels.begin());
    for (double& level : levels) level = std::max(level, 0.0);
    return levels;
  }

  static double SumOf(const LoadSteps& group) {
    double sum = 0;
    for (const auto& steps : group) {
      for (const double level : LevelsOf(steps)) sum += level;
    }
    return sum;
  }

  static void AddTo(LoadSteps& sum, const LoadSteps& more) {
    for (size_t load = 0; load < kLoads; ++load) {
      std::ranges::transform(sum[load], more[load], sum[load].begin(), std::plus());
    }
  }

  std::vector<double> Coverage() const {
    LoadSteps::value_type steps{};
    for (const TimeWindow& window : overview_.covered) Raise(steps, window, 1);
    return LevelsOf(steps);
  }

  OverviewRow RowOf(std::string name, std::string term, const LoadSteps& group,
                    const std::vector<double>& coverage) const {
    OverviewRow row{std::move(name), std::move(term), {}, std::vector<bool>(kOverviewColumns)};
    for (size_t load = 0; load < kLoads; ++load) {
      std::vector<double> known = row.levels[load] = LevelsOf(group[load]);
      for (size_t column = 0; column < kOverviewColumns; ++column) {
        if (coverage[column] < 0.5) known[column] = NAN;
      }
      const std::vector<bool> unusual = FindUnusual(known, period_ns_ / column_ns_);
      std::transform(unusual.begin(), unusual.end(), row.unusual.begin(), row.unusual.begin(),
                     std::logical_or());
    }
    return row;
  }

  const TimeWindow window_;
  const double column_ns_;
  const GroupBy group_by_;
  Overview overview_;
  int64_t period_ns_ = 0;                    // the longest
  std::map<std::string, LoadSteps> groups_;  // by term
  LoadSteps others_{};
  // Of the segment.
  std::optional<WaitClassifier> classifier_;
  std::vector<LoadSteps*> groups_of_processes_;
  std::map<std::tuple<StringId, StringId, StringId, std::vector<Label>>, LoadSteps*> seen_;
};

}  // namespace

std::vector<bool> FindUnusual(const std::vector<double>& levels, double sample_level) {
  std::vector<bool> unusual(levels.size());
  std::vector<double> known = levels;
  std::erase_if(known, [](double level) { return std::isnan(level); });
  const double median = MedianOf(known);
  for (double& level : known) level = std::abs(level - median);
  const double least_rise =
      std::max({kLeastRiseThreads, kLeastRiseSamples * sample_level, kLeastRiseOfMedian * median,
                kLeastRiseDeviations * MedianOf(known)});
  for (size_t column = 0; column < levels.size(); ++column) {
    unusual[column] = levels[column] - median > least_rise;
  }
  return unusual;
}

absl::StatusOr<Overview> TakeOverview(const Source& source, const Filters& filters,
                                      TimeWindow window, GroupBy group_by) {
  const auto read_only_time = [&](ReadRequest request, const BatchVisitor& visit) {
    request.quick_rows = kOverviewQuickRows;
    return source.read(request, [&](DecodedBatch& decoded) {
      Batch& batch = decoded.batch;
      batch.ledgers.clear();
      batch.holdings.clear();
      batch.wakeups.clear();
      return visit(decoded);
    });
  };
  const Source lean{read_only_time, source.history};
  Selection selection(lean, filters, {.totals_suffice = true, .may_read_again = true});
  std::optional<OverviewSums> sums;
  PERFD_TRY(selection.VisitOrRestart(
      [&](DecodedBatch& decoded) {
        sums->Add(decoded);
        return absl::OkStatus();
      },
      [&] { sums.emplace(window, group_by); }));
  return std::move(*sums).Finish();
}

}  // namespace perfd
