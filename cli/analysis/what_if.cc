#include "cli/analysis/what_if.h"

#include <algorithm>
#include <cmath>

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include "base/units.h"
#include "cli/analysis/locks.h"

namespace perfd {
namespace {

constexpr double kMostReplayError = 0.1;  // of the elapsed time, with nothing changed
constexpr double kMostSpinning = 0.1;     // of the CPU time
constexpr double kMostOutsidersPerCpu = 16;
constexpr int kHalvings = 10;
constexpr double kNearlyAllGain = 0.95;
constexpr double kSavingStep = 0.05;
constexpr size_t kMostLocks = 4;
constexpr size_t kMostRuns = 20;  // each run's script has a place for every thread

absl::Status CannotTell(std::string_view why) {
  return absl::FailedPreconditionError(fmt::format("cannot predict: {}", why));
}

double Unchanged(const Sample&) { return 1; }

absl::Status CheckReplayable(const Profile& profile, const Answer& answer) {
  if (profile.narrowed || profile.of_operations) {
    return CannotTell("a replay needs every thread's whole time; leave out the filters");
  }
  if (answer.kind == AnswerKind::kHang) return CannotTell("it hung; see `perfd-ctl report`");
  if (answer.clock) {
    return CannotTell(
        "a clock fixed this run's length, so quicker code would do more and not end "
        "sooner; record a fixed amount of work");
  }
  if (answer.jobs == 0) {
    return CannotTell(
        "this is not a recording of a job from start to end; record one with "
        "`perfd-ctl record -- COMMAND`");
  }
  if (!answer.exact) {
    return CannotTell(
        "the recording lacks a whole log of wake-ups; record again without --no-wakers, "
        "and with a larger --max-overhead if load was shed");
  }
  TotalNs running_ns = 0;
  TotalNs spinning_ns = 0;
  for (const Sample& sample : profile.samples) {
    if (profile.tables()[sample.site].state == State::kRunning) running_ns += sample.weight_ns;
    if (answer.schedule->Spins(&sample)) spinning_ns += sample.weight_ns;
  }
  if (Share(spinning_ns, running_ns) > kMostSpinning) {
    return CannotTell(
        "its threads spin while they wait, which leaves no trace of who needs whom; "
        "record with waits that sleep, as with OMP_WAIT_POLICY=passive");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<WhatIf> WhatIf::Of(const Breakdown& breakdown, const Answer& answer) {
  PERFD_TRY(CheckReplayable(breakdown.profile(), answer));
  WhatIf what_if(breakdown, answer);
  const std::vector<TimedJob> jobs = FindJobs(*answer.schedule);
  for (const TimedJob& job : std::span(jobs).first(std::min(jobs.size(), kMostRuns))) {
    what_if.scripts_.push_back(ScriptOf(*answer.schedule, job));
    what_if.elapsed_ns_ += job.end_ns - job.begin_ns;
  }
  PERFD_TRY(what_if.Calibrate());
  what_if.FindCriticalSections();
  return what_if;
}

double WhatIf::Replay(const Shortening& left_of, double outsiders) const {
  double total_ns = 0;
  for (const Script& script : scripts_) {
    const double ns = ReplayNs(script, left_of, outsiders);
    if (ns < 0) return ns;
    total_ns += ns;
  }
  return total_ns;
}

// What else wanted the CPUs was not recorded. It is taken to be whatever makes the replay as slow
// as the run was.
absl::Status WhatIf::Calibrate() {
  replayed_ns_ = Replay(Unchanged, 0);
  if (replayed_ns_ >= 0 && replayed_ns_ < 0.99 * elapsed_ns_ && !answer_->rivals.empty()) {
    double fewest = 0;
    double most = kMostOutsidersPerCpu * answer_->schedule->cpus();
    for (int i = 0; i < kHalvings; ++i) {
      outsiders_ = std::midpoint(fewest, most);
      replayed_ns_ = Replay(Unchanged, outsiders_);
      (replayed_ns_ < elapsed_ns_ ? fewest : most) = outsiders_;
    }
  }
  if (std::abs(replayed_ns_ - elapsed_ns_) <= kMostReplayError * elapsed_ns_)
    return absl::OkStatus();
  return CannotTell(fmt::format(
      "with nothing changed, the replay {}, and the run took {}; record again on a quieter machine",
      replayed_ns_ < 0 ? "never ends"
                       : "takes " + FormatDuration(static_cast<int64_t>(replayed_ns_)),
      FormatDuration(elapsed_ns_)));
}

// A lock that was seldom waited for left few edges, but still lets in one thread at a time.
void WhatIf::FindCriticalSections() {
  const Tables& tables = breakdown_->tables();
  const std::vector<LockUse> locks = FindLocks(*breakdown_);
  for (const LockUse& lock : std::span(locks).first(std::min(locks.size(), kMostLocks))) {
    const std::vector<bool> holding = StacksHolding(tables, lock);
    std::vector<ReplayStep> inside;
    int64_t inside_ns = 0;
    ForEachStep([&](const ReplayStep& step) {
      const Site& site = tables[step.sample->site];
      if (!holding[Index(site.stack)] || site.waits_for == WaitsFor::kQueue) return;
      inside.push_back(step);
      inside_ns += step.ns;
    });
    // Or else those lines take one of several locks, or share this one.
    if (inside_ns <= elapsed_ns_) under_locks_.push_back(std::move(inside));
  }
}

void WhatIf::ForEachStep(const std::function<void(const ReplayStep&)>& visit) const {
  for (const Script& script : scripts_) {
    for (const std::vector<ReplayStep>& steps : script.threads) {
      for (const ReplayStep& step : steps) {
        if (step.sample != nullptr) visit(step);
      }
    }
  }
}

int64_t WhatIf::PredictNs(const Shortening& left_of) const {
  double ns = std::min(Replay(left_of, outsiders_) / replayed_ns_, 1.0) * elapsed_ns_;
  for (const std::vector<ReplayStep>& inside : under_locks_) {
    double held_ns = 0;
    for (const ReplayStep& step : inside) held_ns += step.ns * left_of(*step.sample);
    ns = std::max(ns, held_ns);
  }
  return std::llround(ns);
}

absl::StatusOr<Prediction> WhatIf::Predict(const std::vector<Speedup>& speedups) const {
  const Tables& tables = breakdown_->tables();
  std::vector<SpeedupReach> matches;
  Prediction prediction;
  for (const Speedup& speedup : speedups) {
    const SpeedupReach& taken = matches.emplace_back(tables, speedup.pattern);
    prediction.with_deletions = prediction.with_deletions || taken.takes_deletions();
    TotalNs& ns = prediction.matched_ns.emplace_back();
    ForEachStep([&](const ReplayStep& step) { ns += taken.Takes(*step.sample) ? step.ns : 0; });
    if (ns > 0) continue;
    const bool seen = std::ranges::any_of(
        breakdown_->profile().samples, [&](const Sample& sample) { return taken.Takes(sample); });
    return CannotTell(fmt::format("'{}' {}", speedup.pattern.text(),
                                  seen ? "only waits for other threads; name what they do"
                                       : "matches no function or command that was sampled; "
                                         "`perfd-ctl report --view functions` lists them"));
  }
  prediction.predicted_ns = PredictNs([&](const Sample& sample) {
    double left = 1;
    for (size_t i = 0; i < speedups.size(); ++i) {
      if (matches[i].Takes(sample)) left *= 1 - speedups[i].saved;
    }
    return left;
  });
  return prediction;
}

std::vector<Opportunity> WhatIf::Rank(size_t causes) const {
  std::vector<Opportunity> ranked;
  for (const Cause& cause :
       std::span(answer_->causes).first(std::min(causes, answer_->causes.size()))) {
    if (cause.site == SiteId{} || Share(cause.own.ns, answer_->elapsed_ns) < 0.01) continue;
    absl::flat_hash_set<const Sample*> samples;
    const std::function<bool(const Sample&)> belongs =
        MembersOf(*breakdown_, cause, answer_->causes);
    for (const Sample& sample : breakdown_->profile().samples) {
      if (belongs(sample)) samples.insert(&sample);
    }
    const auto with = [&](double saved) {
      return PredictNs(
          [&](const Sample& sample) { return samples.contains(&sample) ? 1 - saved : 1; });
    };
    Opportunity& found = ranked.emplace_back(Opportunity{&cause, with(0.5), with(1), 1});
    const double wanted_ns = elapsed_ns_ - kNearlyAllGain * (elapsed_ns_ - found.removed_ns);
    for (double too_little = 0; found.enough - too_little > kSavingStep;) {
      const double saved = std::midpoint(too_little, found.enough);
      (with(saved) <= wanted_ns ? found.enough : too_little) = saved;
    }
  }
  std::ranges::stable_sort(ranked, {},
                           [](const Opportunity& one) { return one.halved_ns + one.removed_ns; });
  return ranked;
}

}  // namespace perfd
