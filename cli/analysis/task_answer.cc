#include "cli/analysis/task_answer.h"

#include <algorithm>
#include <set>

#include "base/units.h"
#include "cli/analysis/task_counterpart.h"
#include "cli/analysis/time_slices.h"
#include "cli/query/frame_clues.h"
#include "cli/text/matching.h"

namespace perfd {
namespace {

// How much a cause's time counts for, where there is more to go by than that.
constexpr double kRankOfQueueing = 1.5;  // at a lock or a full queue, which is always a delay
constexpr double kRankOfLoneSleep = 0.5;
constexpr double kRankOfLocalClient = 0.4;  // whose server may be among these tasks

constexpr size_t kWallSlices = 256;
constexpr double kSubscriptionShare = 0.8;  // of the profile, in one wait
constexpr double kLeastStuckShare = 0.4;
constexpr int64_t kLeastStuckNs = 500 * kMillisecond;

class TaskAnswerFinder {
 public:
  TaskAnswerFinder(const Breakdown& breakdown, bool of_job)
      : breakdown_(breakdown),
        profile_(breakdown.profile()),
        tables_(breakdown.tables()),
        activities_(GroupTasks(breakdown)),
        causes_(activities_.all.size()),
        answer_{profile_.timed ? profile_.end_ns - profile_.begin_ns : 0, of_job} {}

  TaskAnswer Run() && {
    Survey();
    AddTime();
    // If little else went on, then a job's one long wait is its answer.
    if (answer_.of_job && WallNs() < answer_.elapsed_ns / 2) {
      idle_too_ = true;
      AddTime();
    }
    std::vector<size_t> order;
    for (size_t index = 0; index < causes_.size(); ++index) {
      if (causes_[index].ns > 0) Rank(causes_[order.emplace_back(index)]);
    }
    std::ranges::stable_sort(order, std::greater(), [&](size_t it) { return causes_[it].rank; });
    for (const size_t index : order) answer_.causes.push_back(causes_[index]);
    if (!order.empty()) Explain(order.front());
    answer_.pile = FindPile(breakdown_, activities_);
    return std::move(answer_);
  }

 private:
  bool IsOwn(const Site& site) const {
    return breakdown_.IsOwn(tables_[breakdown_.PlaceOf(site.stack)].frame);
  }
  static bool Queues(const Site& site) {
    return site.wait_kind == WaitKind::kHeldUp &&
           (site.waits_for == WaitsFor::kLock || site.waits_for == WaitsFor::kQueue);
  }

  void Survey() {
    constexpr std::string_view kListener = "listening on ";
    for (size_t index = 0; index < causes_.size(); ++index) {
      const TaskActivity& activity = causes_[index].activity = activities_.all[index];
      const Site& site = tables_[activity.site];
      if (IsOwn(site)) answer_.tasks += answer_.AtOnce(activity.weight.ns);
      if (site.wait_kind == WaitKind::kForWork && site.reason != Reason::kSleep && IsOwn(site))
        fed_.insert(activity.kind);
    }
    for (const Site& site : tables_.sites) {
      const std::string_view detail = tables_[site.detail];
      if (detail.starts_with(kListener)) own_ports_.insert(PortOf(detail));
    }
  }
  static std::string_view PortOf(std::string_view peer) { return peer.substr(peer.rfind(':') + 1); }

  bool IsLocal(const Site& site) const {
    return site.reason == Reason::kNetwork &&
           BeginsWithAny(tables_[site.detail], {"127.", "[::1]", "unix:"});
  }

  // A library's own tasks wait on connections and timers for as long as the program lives. So does
  // a request that subscribes to something.
  bool Counts(ThreadId task, const Site& site, int64_t longest_ns) const {
    if (site.state != State::kBlocked) return site.state != State::kLost;
    if (!IsOwn(site) || site.wait_kind == WaitKind::kForWork ||
        site.wait_kind == WaitKind::kForWorkers)
      return false;
    // The server's own tasks say what its client waits for.
    if (IsLocal(site) && own_ports_.contains(PortOf(tables_[site.detail]))) return false;
    if (idle_too_ || (Queues(site) && site.detail != StringId{})) return true;
    return !profile_.IsIdle(task) &&
           (!site.exact || Share(longest_ns, answer_.elapsed_ns) < kSubscriptionShare);
  }

  void AddTime() {
    for (TaskCause& cause : causes_) cause.ns = cause.wall_ns = 0;
    profile_.ForEachTotal([&](const Total& total) {
      const uint32_t index = activities_.IndexOf(tables_, total.thread, total.site);
      if (index != TaskActivities::kNone &&
          Counts(total.thread, tables_[total.site], total.longest_ns))
        causes_[index].ns += total.weight_ns;
    });
    if (answer_.of_job && profile_.has_instants()) ShareOutWallTime();
  }

  TotalNs WallNs() const {
    TotalNs ns = 0;
    for (const TaskCause& cause : causes_) ns += cause.wall_ns;
    return ns;
  }

  void ShareOutWallTime() {
    const TimeSlices slices(
        profile_, std::clamp<size_t>(answer_.elapsed_ns / (100 * kMillisecond), 1, kWallSlices));
    const auto for_each_part = [&](auto take) {
      for (const Sample& sample : profile_.samples) {
        const uint32_t index = activities_.IndexOf(tables_, sample.thread, sample.site);
        if (index == TaskActivities::kNone ||
            !Counts(sample.thread, tables_[sample.site], sample.weight_ns))
          continue;
        slices.Spread(sample, [&](size_t slice, int64_t ns) { take(causes_[index], slice, ns); });
      }
    };
    std::vector<TotalNs> busy_ns(slices.size());
    for_each_part([&](TaskCause&, size_t slice, int64_t ns) { busy_ns[slice] += ns; });
    for_each_part([&](TaskCause& cause, size_t slice, int64_t ns) {
      cause.wall_ns +=
          static_cast<TotalNs>(ns * std::min(Share(slices.OffsetNs(1), busy_ns[slice]), 1.0));
    });
  }

  void Rank(TaskCause& cause) const {
    const Site& site = tables_[cause.activity.site];
    const bool in_request = std::ranges::any_of(tables_.FramesOf(site.stack), [&](FrameId frame) {
      return ServesRequest(tables_, tables_[frame]);
    });
    const bool has_work = in_request || fed_.contains(cause.activity.kind);
    cause.may_be_idle = site.wait_kind == WaitKind::kPause && !has_work;
    cause.may_be_load = IsLocal(site) && !has_work;
    cause.rank = static_cast<double>(cause.time_ns()) * (Queues(site)        ? kRankOfQueueing
                                                         : cause.may_be_idle ? kRankOfLoneSleep
                                                         : cause.may_be_load ? kRankOfLocalClient
                                                                             : 1);
  }

  void Explain(size_t first) {
    if (!Queues(tables_[activities_.all[first].site])) return;
    if (const std::optional<size_t> other = FindCounterpart(breakdown_, activities_, first))
      answer_.counterpart = activities_.all[*other];
    TotalNs stuck_ns = 0;
    int64_t longest_ns = 0;
    for (const Sample& sample : profile_.samples) {
      const bool lasts =
          tables_[sample.site].exact && sample.weight_ns >= kLeastStuckNs &&
          Share(sample.weight_ns, answer_.elapsed_ns) >= kLeastStuckShare &&
          profile_.end_ns - sample.time_ns - sample.weight_ns < answer_.elapsed_ns / 50;
      if (!lasts || activities_.IndexOf(tables_, sample.thread, sample.site) != first) continue;
      stuck_ns += sample.weight_ns;
      longest_ns = std::max(longest_ns, sample.weight_ns);
    }
    if (Share(stuck_ns, causes_[first].ns) > 0.9) answer_.stuck_ns = longest_ns;
  }

  const Breakdown& breakdown_;
  const Profile& profile_;
  const Tables& tables_;
  const TaskActivities activities_;
  std::vector<TaskCause> causes_;  // by activity
  std::set<TaskKind> fed_;         // those that wait for work at times
  std::set<std::string_view> own_ports_;
  bool idle_too_ = false;
  TaskAnswer answer_;
};

}  // namespace

TotalNs TaskAnswer::CausesNs() const {
  TotalNs ns = 0;
  for (const TaskCause& cause : causes) ns += cause.ns;
  return ns;
}

TaskAnswer FindTaskAnswer(const Breakdown& breakdown, bool of_job) {
  return TaskAnswerFinder(breakdown, of_job).Run();
}

}  // namespace perfd
