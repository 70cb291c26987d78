#include "cli/analysis/task_counterpart.h"

#include <algorithm>
#include <set>

#include "cli/analysis/time_slices.h"

namespace perfd {
namespace {

constexpr size_t kMostPresenceSlices = 256;
constexpr double kLeastPresence = 0.2;
constexpr double kLeastContrast = 0.4;
constexpr double kMostHoldersAtOnce = 1.3;
// What each piece of evidence adds to a candidate's presence, which is at most 1.
constexpr double kForTakingTheLock = 1;
constexpr double kForUsingIt = 0.75;
constexpr double kAgainstManyHolders = 1;

// How much of the time some task was at an activity.
struct Presence {
  double meanwhile = 0;  // while others waited
  double otherwise = 1;
  double at_once = 0;  // how many were, meanwhile
};

class CounterpartFinder {
 public:
  CounterpartFinder(const Breakdown& breakdown, const TaskActivities& activities, size_t waiting)
      : breakdown_(breakdown),
        tables_(breakdown.tables()),
        activities_(activities),
        waiting_(waiting),
        wait_(tables_[activities.all[waiting].site]),
        is_lock_(wait_.waits_for == WaitsFor::kLock) {}

  std::optional<size_t> Find() {
    NoteWaits();
    CountTasks();
    std::optional<size_t> best;
    double best_score = 0;
    std::vector<size_t> others;  // against which there is no evidence, but none for them either
    for (size_t index = 0; index < activities_.all.size(); ++index) {
      const Presence presence = IsCandidate(index) ? PresenceOf(index) : Presence{};
      if (presence.meanwhile < kLeastPresence) continue;
      const TaskActivity& activity = activities_.all[index];
      const double contrast = std::max(presence.meanwhile - presence.otherwise, 0.0);
      const double evidence = (FollowsLocking(activity) ? kForTakingTheLock : 0) +
                              (users_.contains(activity.kind) ? kForUsingIt : 0) +
                              (contrast >= kLeastContrast && !IsIdle(activity) ? contrast : 0);
      const bool too_many = is_lock_ && presence.at_once > kMostHoldersAtOnce;
      if (evidence == 0 && !too_many && !IsIdle(activity)) others.push_back(index);
      const double score = presence.meanwhile + evidence - (too_many ? kAgainstManyHolders : 0);
      if (evidence == 0 || score <= best_score) continue;
      best = index;
      best_score = score;
    }
    return !best && others.size() == 1 ? others.front() : best;
  }

 private:
  static bool IsIdle(const TaskActivity& activity) {
    return activity.idle_ns > activity.weight.ns / 2;
  }

  bool IsSameWait(const Site& site) const {
    return site.detail == wait_.detail && site.waits_for == wait_.waits_for &&
           site.wait_kind == wait_.wait_kind;
  }

  // The lines that take the lock, and the kinds of task that the daemon found to use it.
  void NoteWaits() {
    for (const Site& site : tables_.sites) {
      if (!IsSameWait(site)) continue;
      if (site.counterpart != ThreadId{}) users_.insert(KindOf(tables_, site.counterpart));
      const FrameId place = tables_[breakdown_.PlaceOf(site.stack)].frame;
      if (!is_lock_) continue;
      uint32_t& line =
          locking_.try_emplace(breakdown_.functions()[place], UINT32_MAX).first->second;
      line = std::min(line, tables_[place].line);
    }
  }

  bool IsCandidate(size_t index) const {
    const TaskActivity& activity = activities_.all[index];
    const TaskKind& waiters = activities_.all[waiting_].kind;
    const Site& site = tables_[activity.site];
    if (std::get<0>(activity.kind) != std::get<0>(waiters) || IsSameWait(site) ||
        !breakdown_.IsOwn(tables_[breakdown_.PlaceOf(site.stack)].frame)) {
      return false;
    }
    // A queue's maker still refers to it, while it sleeps until the end.
    if (!is_lock_ && IsIdle(activity) && tables_[std::get<1>(activity.kind)].ends_with("main"))
      return false;
    const bool has_work =
        site.wait_kind != WaitKind::kForWork && site.wait_kind != WaitKind::kForWorkers;
    return is_lock_ ? has_work || FollowsLocking(activity) || users_.contains(activity.kind)
                    : has_work;
  }

  bool FollowsLocking(const TaskActivity& activity) const {
    const FrameId waiting_at = tables_[breakdown_.PlaceOf(wait_.stack)].frame;
    return std::ranges::any_of(tables_.FramesOf(tables_[activity.site].stack), [&](FrameId frame) {
      const uint32_t function = breakdown_.functions()[frame];
      if (!is_lock_) {  // a semaphore, whose places are held by tasks like those that wait
        return users_.empty() && function == breakdown_.functions()[waiting_at] &&
               tables_[frame].line > tables_[waiting_at].line;
      }
      const auto found = locking_.find(function);
      return found != locking_.end() && tables_[frame].line > found->second;
    });
  }

  // How many tasks were at each activity, in each slice of time. Totals have only one slice.
  void CountTasks() {
    const Profile& profile = breakdown_.profile();
    const int64_t length_ns = std::max<int64_t>(profile.end_ns - profile.begin_ns, 1);
    const bool crowded = std::ranges::any_of(profile.samples, [&](const Sample& sample) {
      return tables_.IsCrowd(sample.thread) && tables_[sample.site].wait_kind == WaitKind::kHeldUp;
    });
    const bool of_history = profile.has_history();
    const int64_t least_ns = of_history || crowded ? CrowdSliceNs(of_history) : 1;
    const size_t count = profile.has_instants()
                             ? std::clamp<size_t>(length_ns / least_ns, 1, kMostPresenceSlices)
                             : 1;
    const TimeSlices slices(profile, count);
    counts_.resize(activities_.all.size());
    const auto add = [&](size_t index, size_t slice, TotalNs ns) {
      counts_[index].resize(count);
      counts_[index][slice] += static_cast<float>(Share(ns * count, length_ns));
    };
    if (count == 1) {
      for (size_t i = 0; i < counts_.size(); ++i) add(i, 0, activities_.all[i].weight.ns);
      return;
    }
    for (const Sample& sample : profile.samples) {
      const uint32_t index = activities_.IndexOf(tables_, sample.thread, sample.site);
      if (index == TaskActivities::kNone) continue;
      slices.Spread(sample, [&](size_t slice, int64_t ns) { add(index, slice, ns); });
    }
  }

  Presence PresenceOf(size_t index) const {
    double waited = 0, unwaited = 0, meanwhile = 0, otherwise = 0, tasks = 0;
    const std::vector<float>& waiters = counts_[waiting_];
    for (size_t slice = 0; slice < counts_[index].size(); ++slice) {
      const double waits = std::min(waiters[slice], 1.0F);
      const double present = std::min(counts_[index][slice], 1.0F);
      waited += waits;
      meanwhile += std::min(waits, present);
      tasks += waits * counts_[index][slice];
      unwaited += 1 - waits;
      otherwise += std::max(present - waits, 0.0);
    }
    if (waited == 0) return {};
    // With next to no time without waiters, there is nothing to contrast.
    const bool contrasts = unwaited > 0.1 * (waited + unwaited) && waiters.size() > 1;
    return {meanwhile / waited, contrasts ? otherwise / unwaited : 1, tasks / waited};
  }

  const Breakdown& breakdown_;
  const Tables& tables_;
  const TaskActivities& activities_;
  const size_t waiting_;
  const Site& wait_;
  const bool is_lock_;
  std::set<TaskKind> users_;
  absl::flat_hash_map<uint32_t, uint32_t> locking_;  // the first line, by function
  std::vector<std::vector<float>> counts_;           // by activity and slice
};

}  // namespace

std::optional<size_t> FindCounterpart(const Breakdown& breakdown, const TaskActivities& activities,
                                      size_t waiting) {
  return CounterpartFinder(breakdown, activities, waiting).Find();
}

}  // namespace perfd
