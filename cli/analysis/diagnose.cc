#include "cli/analysis/diagnose.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/units.h"
#include "cli/analysis/features.h"

namespace perfd {
namespace {

// Some operations are above the threshold in any run, and a tree can always tell which. These keep
// ordinary jitter from being called a cause.
constexpr double kLeastSlowdown = 1.2;          // of the operation
constexpr double kLeastFunctionSlowdown = 1.5;  // of the function
constexpr double kLeastCpuSlowdown = 1.75;      // a shared core's own speed varies
constexpr double kLeastPartOfDelay = 0.25;      // the function's excess, of the operation's
constexpr double kLeastCost = 0.02;             // of all the operations' time
// Every machine preempts a few operations, or holds them up briefly. Such a cause must touch this
// share of them, or of their time.
constexpr double kLeastShareOfHiccups = 0.1;
constexpr int64_t kLongestHiccupNs = 5 * kMillisecond;
constexpr double kMostChance = 0.002;
constexpr double kLeastAccuracy = 0.65;

constexpr double kLeastPartOfResource = 0.2;  // of the function's excess
constexpr size_t kNameColumnsInRule = 60;

Rows RowsWhere(size_t count, const std::function<bool(size_t)>& wanted) {
  Rows rows;
  for (size_t row = 0; row < count; ++row) {
    if (wanted(row)) rows.push_back(row);
  }
  return rows;
}

std::vector<bool> LabelSlow(const Column& times, double threshold_ns) {
  std::vector<bool> slow;
  slow.reserve(times.size());
  for (const int64_t ns : times) slow.push_back(ns > threshold_ns);
  return slow;
}

int64_t MedianOf(const Column& times, const Rows& rows) {
  Column chosen;
  chosen.reserve(rows.size());
  for (const size_t row : rows) chosen.push_back(times[row]);
  return Quantile(std::move(chosen), 0.5);
}

double MeanOf(const Column& times, const Rows& rows) {
  double sum = 0;
  for (const size_t row : rows) sum += times[row];
  return sum / std::max<size_t>(rows.size(), 1);
}

// Upper bounds only say that an earlier rule did not hold, so they are left out.
std::string RuleText(const Rule& rule, const std::function<std::string(size_t)>& name_of) {
  std::map<size_t, int64_t> thresholds_ns;
  for (const Condition& condition : rule.conditions) {
    if (condition.above) thresholds_ns[condition.feature] = condition.threshold_ns;
  }
  std::vector<std::string> parts;
  parts.reserve(thresholds_ns.size());
  for (const auto& [feature, ns] : thresholds_ns) {
    parts.push_back(fmt::format("{} > {}", name_of(feature), FormatDuration(ns)));
  }
  return fmt::format("{}", fmt::join(parts, " and "));
}

bool Requires(const Rule& rule, size_t feature) {
  return std::ranges::any_of(rule.conditions, [&](const Condition& condition) {
    return condition.above && condition.feature == feature;
  });
}

// A function that waits for a future or a join has only passed its work on. One that waits for a
// lock or a peer has a choice in the matter, and keeps the blame.
void BlameHandedOverWork(const Tables& tables, Finding& finding) {
  const WaitsFor what = tables[finding.slow_example].waits_for;
  if (!finding.behind || (what != WaitsFor::kQueue && what != WaitsFor::kJoin)) return;
  finding.handed_over_by = std::exchange(finding.function, finding.behind->function);
  finding.resource = finding.behind->resource;
  finding.slow_example = finding.behind->example;
}

class Diagnoser {
 public:
  Diagnoser(const std::vector<Span>& spans, const CallPaths& paths, Evidence& evidence,
            OtherThreads& others, const Population& population, double k, int64_t period_ns)
      : spans_(spans),
        others_(others),
        paths_(paths),
        population_(population),
        k_(k),
        period_ns_(period_ns),
        all_(RowsWhere(spans.size(), [](size_t) { return true; })) {
    for (const Span& span : spans) {
      latencies_.push_back(LatencyNs(span));
      operations_.push_back(evidence.Of(span));
    }
    slow_ = LabelSlow(latencies_, population.threshold_ns);
    fast_ = RowsWhere(all_.size(), [&](size_t row) { return !slow_[row]; });
  }

  Diagnosis Run() const {
    const Rows slow = RowsWhere(all_.size(), [&](size_t row) { return slow_[row]; });
    Diagnosis diagnosis{.operations = population_.operations,
                        .slow = population_.slow,
                        .threshold_ns = static_cast<int64_t>(population_.threshold_ns),
                        .latency = Compare(latencies_, slow)};
    diagnosis.verdict = Examine(diagnosis);
    return diagnosis;
  }

 private:
  Contrast Compare(const Column& times, const Rows& slow) const {
    return {MedianOf(times, slow), MedianOf(times, fast_)};
  }

  Verdict Examine(Diagnosis& diagnosis) const {
    if (diagnosis.operations < kFewestOperations) return Verdict::kTooFew;
    const int64_t slow_ns =
        diagnosis.slow > 0 ? diagnosis.latency.slow_ns : std::ranges::max(latencies_);
    if (slow_ns <= kLeastSlowdown * diagnosis.latency.fast_ns) return Verdict::kUniform;
    if (diagnosis.slow < kFewestSlowOperations) {
      diagnosis.better_k = KWithoutOutliers();
      return Verdict::kTooFewSlow;
    }
    diagnosis.score = CrossValidate(slow_, [&](const Rows& rows) {
      return Learn(ChooseFeatures(operations_, paths_, slow_, rows), rows);
    });
    if (diagnosis.score.Chance() > kMostChance || diagnosis.score.Accuracy() < kLeastAccuracy) {
      return Verdict::kChance;
    }
    const std::vector<uint32_t> functions = ChooseFeatures(operations_, paths_, slow_, all_);
    const Model model = Learn(functions, all_);
    for (size_t feature = 0; feature < functions.size(); ++feature) {
      std::optional<Finding> finding = FindingFor(functions, model, feature);
      if (finding && IsMaterial(*finding)) diagnosis.findings.push_back(*std::move(finding));
    }
    std::ranges::stable_sort(diagnosis.findings, std::greater(), &Finding::cost_ns);
    return diagnosis.findings.empty() ? Verdict::kSlight : Verdict::kExplained;
  }

  // A few very long operations, such as a warm-up, raise the threshold over all the others. 0 if
  // too few would be slow even without them.
  double KWithoutOutliers() const {
    Column rest;
    for (const size_t row : fast_) rest.push_back(latencies_[row]);
    const double wanted_ns = SlowThresholdNs(rest);
    const double median_ns = population_.spread.median_ns;
    const auto is_slow = [&](int64_t ns) {
      return ns > std::max(wanted_ns, kLeastSlowdown * median_ns);
    };
    if (std::ranges::count_if(rest, is_slow) < kFewestSlowOperations) return 0;
    return std::max(wanted_ns - median_ns, 0.0) / population_.spread.deviation_ns;
  }

  Model Learn(const std::vector<uint32_t>& functions, const Rows& rows) const {
    Model model;
    for (const uint32_t key : functions) model.features.push_back(TimeIn(operations_, paths_, key));
    model.rules = LearnTree(model.features, slow_, rows);
    return model;
  }

  // Nothing unless the function is critical: a rule needs it to be slow.
  std::optional<Finding> FindingFor(const std::vector<uint32_t>& functions, const Model& model,
                                    size_t feature) const {
    std::vector<Rule> rules;
    for (Rule rule : model.rules) {
      std::erase_if(rule.conditions, [](const Condition& condition) { return !condition.above; });
      if (Requires(rule, feature)) rules.push_back(std::move(rule));
    }
    if (rules.empty()) return std::nullopt;
    const auto explained_by = [&](const Rule& rule) {
      return RowsWhere(all_.size(),
                       [&](size_t row) { return slow_[row] && rule.Holds(model.features, row); });
    };
    const Rule widest =
        std::ranges::max(rules, {}, [&](const Rule& rule) { return explained_by(rule).size(); });
    const Rows explained = explained_by(widest);
    const std::vector<std::string>& names = paths_.functions().names;
    const uint32_t function = functions[feature];
    Finding finding{
        .function = names[function],
        .rule = RuleText(
            widest, [&](size_t i) { return ShortName(names[functions[i]], kNameColumnsInRule); }),
        .explained =
            std::ssize(explained) * population_.slow / (std::ssize(all_) - std::ssize(fast_)),
        .latency = Compare(latencies_, explained),
        .in_function = Compare(model.features[feature], explained)};
    FindResource(function, model.features[feature], explained, finding);
    FindExamples(function, explained, finding);
    FindOtherThread(function, explained, finding);
    return finding;
  }

  // The second tree. Its features are the resources that the function's excess went on, the largest
  // first.
  void FindResource(uint32_t function, const Column& times, const Rows& explained,
                    Finding& finding) const {
    struct Use {
      Resource resource;
      Column times;
      double excess_ns;
    };
    std::vector<Use> uses;
    for (size_t number = 0; number < kResources; ++number) {
      const auto resource = static_cast<Resource>(number);
      Column used = TimeIn(operations_, paths_, function, resource);
      const double excess_ns = MeanOf(used, explained) - MeanOf(used, fast_);
      uses.push_back({resource, std::move(used), excess_ns});
    }
    std::ranges::stable_sort(uses, std::greater(), &Use::excess_ns);
    const double least_ns =
        kLeastPartOfResource * (MeanOf(times, explained) - MeanOf(times, fast_));
    // On a busy machine, more work or more waking brings more queueing, as an effect.
    const auto has_grown = [&](const Use& use) {
      return use.resource != Resource::kRunQueue && use.excess_ns >= least_ns &&
             use.excess_ns >= std::max<double>(MeanOf(use.times, fast_), period_ns_);
    };
    if (std::ranges::any_of(uses, has_grown)) {
      std::erase_if(uses, [](const Use& use) { return use.resource == Resource::kRunQueue; });
    }
    std::vector<Column> features;
    for (const Use& use : uses) {
      if (features.empty() || use.excess_ns >= least_ns) features.push_back(use.times);
    }

    const std::vector<bool> slow = LabelSlow(times, SlowThresholdNs(times, k_));
    const auto learn = [&](const Rows& rows) {
      return Model{features, LearnTree(features, slow, rows)};
    };
    const std::vector<Rule> rules = LearnTree(features, slow, all_);
    const bool split = !rules.empty() && !rules.front().conditions.empty();
    const Use& blamed = uses[split ? rules.front().conditions.front().feature : 0];
    finding.resource = blamed.resource;
    finding.on_resource = Compare(blamed.times, explained);
    finding.resource_accuracy = CrossValidate(slow, learn).Accuracy();
    for (const Rule& rule : rules) {
      finding.resource_rule +=
          (finding.resource_rule.empty() ? "" : " or ") +
          RuleText(rule, [&](size_t i) { return std::string(Name(uses[i].resource)); });
    }
  }

  SiteId HeaviestSite(const Rows& rows, const std::function<bool(const Spent&)>& wanted) const {
    std::map<SiteId, int64_t> by_site = {{SiteId{}, 0}};
    for (const size_t row : rows) {
      for (const Spent& spent : operations_[row]) {
        if (spent.path != 0 && wanted(spent)) by_site[spent.site] += spent.ns;
      }
    }
    return std::ranges::max_element(by_site, {}, [](auto& entry) { return entry.second; })->first;
  }

  void FindExamples(uint32_t function, const Rows& explained, Finding& finding) const {
    finding.slow_example = HeaviestSite(explained, [&](const Spent& spent) {
      return spent.resource == finding.resource && paths_.Contains(spent.path, function);
    });
    finding.fast_example = HeaviestSite(fast_, [&](const Spent& spent) {
      return finding.in_function.fast_ns == 0 || paths_.Contains(spent.path, function);
    });
  }

  void FindOtherThread(uint32_t function, const Rows& explained, Finding& finding) const {
    if (finding.resource == Resource::kCpu || finding.resource == Resource::kRunQueue) return;
    const auto spans_of = [&](const Rows& rows) {
      std::vector<Span> chosen;
      for (const size_t row : rows) chosen.push_back(spans_[row]);
      return chosen;
    };
    const auto is_blamed = [&](const Site& site) {
      return paths_.Contains(paths_.PathOf(site.stack), function);
    };
    finding.behind = others_.Behind(is_blamed, spans_of(explained), spans_of(fast_),
                                    finding.on_resource.excess_ns());
  }

  bool IsMaterial(const Finding& finding) const {
    const Contrast& time = finding.in_function;
    const double cost = finding.cost_ns() / population_.total_ns;
    const int64_t delay_ns = finding.latency.excess_ns();
    if ((finding.resource == Resource::kRunQueue || delay_ns < kLongestHiccupNs) &&
        std::max(cost, 1.0 * finding.explained / population_.operations) < kLeastShareOfHiccups) {
      return false;
    }
    const double slowdown =
        finding.resource == Resource::kCpu ? kLeastCpuSlowdown : kLeastFunctionSlowdown;
    // One sample more or less is no evidence. A wait of a period is measured, and not sampled.
    const double periods = finding.resource == Resource::kCpu ? 1.5 : 1;
    return std::min(time.excess_ns(), delay_ns) >= periods * period_ns_ && cost >= kLeastCost &&
           time.fast_ns + std::min(time.excess_ns(), delay_ns) >= slowdown * time.fast_ns &&
           time.excess_ns() >= kLeastPartOfDelay * delay_ns;
  }

  const std::vector<Span>& spans_;
  OtherThreads& others_;
  const CallPaths& paths_;
  const Population& population_;
  const double k_;
  const int64_t period_ns_;
  const Rows all_;
  Column latencies_;
  std::vector<Operation> operations_;
  std::vector<bool> slow_;
  Rows fast_;
};

}  // namespace

std::vector<Diagnosis> Diagnose(const Breakdown& breakdown, const OperationSample& sample) {
  const Profile& profile = breakdown.profile();
  const CallPaths paths(profile.tables(), breakdown.own_frames());
  Evidence evidence(profile, paths);
  OtherThreads others(breakdown);
  std::vector<Diagnosis> diagnoses;
  for (const auto& [name, spans] : SpansByName(profile.spans)) {
    diagnoses.push_back(Diagnoser(spans, paths, evidence, others, sample.Of(profile.tables()[name]),
                                  sample.k(), profile.quality.shortest_period_ns)
                            .Run());
    diagnoses.back().name = profile.tables()[name];
    for (Finding& finding : diagnoses.back().findings)
      BlameHandedOverWork(profile.tables(), finding);
  }
  std::ranges::stable_sort(diagnoses, std::greater(), [](const Diagnosis& diagnosis) {
    return std::pair(diagnosis.findings.empty() ? 0 : diagnosis.findings.front().cost_ns(),
                     diagnosis.operations);
  });
  return diagnoses;
}

}  // namespace perfd
