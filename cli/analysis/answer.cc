#include "cli/analysis/answer.h"

#include <algorithm>

#include "base/units.h"
#include "cli/analysis/limit.h"
#include "cli/analysis/path.h"

namespace perfd {
namespace {

constexpr double kClockShare = 0.7;             // of a job, in one wait for a timer
constexpr double kLeastBusyShare = 0.1;         // of one thread, for something to be a limit
constexpr int64_t kBusyEnoughNs = 5 * kSecond;  // however long the profile
constexpr double kLeastWorkBesideClock = 0.25;
constexpr double kLeastCauseShare = 0.15;
constexpr double kLeastCpuWaitShare = 0.05;
constexpr double kLeastTellingWaitShare = 0.01;  // of the longest, when all is idle
constexpr int kFewestSamples = 10;

class AnswerFinder {
 public:
  AnswerFinder(const Breakdown& breakdown, size_t described)
      : breakdown_(breakdown),
        profile_(breakdown.profile()),
        tables_(breakdown.tables()),
        described_(std::max<size_t>(described, 2)) {}

  Answer Run() && {
    if (profile_.has_instants()) answer_.schedule = std::make_unique<const Schedule>(profile_);
    const Schedule* schedule = answer_.schedule.get();
    answer_.exact = schedule != nullptr && schedule->exact();
    if (schedule != nullptr && !profile_.of_operations) FindSelectedHangs();
    if (!TryPath()) UseLimit(FindLimit(breakdown_, schedule));
    Judge();
    return std::move(answer_);
  }

 private:
  void FindSelectedHangs() {
    answer_.hangs = FindHangs(*answer_.schedule);
    // Somewhere on a machine, a daemon is always queueing for a lock file or a turn.
    if (IsOfAMachine(profile_) && answer_.hangs.cycles.empty()) answer_.hangs = {};
    if (!profile_.narrowed) return;
    const auto is_selected = [&](const StuckThread& thread) {
      return breakdown_.sites()[Index(thread.wait->sample->site)].ns > 0;
    };
    if (std::ranges::none_of(answer_.hangs.stuck, is_selected)) answer_.hangs = {};
  }

  std::vector<TimedJob> Jobs() const {
    const Schedule* schedule = answer_.schedule.get();
    if (schedule == nullptr) return {};
    if (!profile_.of_operations)
      return profile_.narrowed ? std::vector<TimedJob>() : FindJobs(*schedule);
    std::vector<TimedJob> jobs;
    jobs.reserve(profile_.spans.size());
    for (const Span& span : profile_.spans) jobs.push_back(JobOf(*schedule, span));
    return jobs;
  }

  // False if there is no job.
  bool TryPath() {
    const std::vector<TimedJob> jobs = Jobs();
    if (jobs.empty()) return false;
    Path path = FollowPath(*answer_.schedule, jobs);
    if (!profile_.of_operations && IsFixedByClock(path)) {
      answer_.clock = GroupCauses(breakdown_, {path.longest_timeout}, 1).front();
      UseLimit(FindLimit(breakdown_, answer_.schedule.get()), path.longest_timeout.site);
      return true;
    }
    answer_.hangs = {};  // it came to its end
    answer_.jobs = jobs.size();
    answer_.steps = std::move(path.steps);
    answer_.elapsed_ns = path.elapsed_ns;
    Use(path.charges.all(), path.charges.links(), path.cpu_waits);
    if (!answer_.causes.empty() && !IsPlainCause(answer_.causes.front())) {
      answer_.short_processes = FindShortProcesses(*answer_.schedule, path.charges.all());
    }
    return true;
  }

  // One function or wait, with most of the time.
  bool IsPlainCause(const Cause& cause) const {
    return !cause.spread && Share(cause.own.ns, answer_.elapsed_ns) > 0.5;
  }

  // Only what goes on during the timer's wait makes it a clock. Work before or after it adds to the
  // job's length, and so does the wait.
  bool IsFixedByClock(const Path& path) const {
    const Charge& clock = path.longest_timeout;
    if (Share(clock.own_ns, path.elapsed_ns) < kClockShare) return false;
    if (!answer_.hangs.stuck.empty()) return true;
    const Limit meanwhile =
        FindLimit(breakdown_, answer_.schedule.get(), path.longest_timeout_window);
    TotalNs busy_ns = 0;
    for (const Charge& charge : meanwhile.charges.all()) {
      if (charge.site == clock.site) continue;
      // A queue for a lock shows work to be done, even if the holder only sleeps.
      const Site& waiter = tables_[meanwhile.charges.links()[charge.link].site];
      busy_ns += charge.own_ns + (waiter.waits_for == WaitsFor::kLock ? charge.others_ns : 0);
    }
    return Share(busy_ns, clock.own_ns) >= kLeastWorkBesideClock;
  }

  void UseLimit(const Limit& limit, std::optional<SiteId> clock = std::nullopt) {
    answer_.elapsed_ns = profile_.timed ? profile_.end_ns - profile_.begin_ns : 0;
    std::vector<Charge> charges = limit.charges.all();
    std::erase_if(charges, [&](const Charge& charge) { return charge.site == clock; });
    Use(charges, limit.charges.links(), limit.cpu_waits);
  }

  void Use(const std::vector<Charge>& charges, const std::vector<Link>& links,
           std::span<const CpuWait> cpu_waits) {
    answer_.links = links;
    TotalNs own_ns = 0;
    TotalNs cpu_wait_ns = 0;
    for (const Charge& charge : charges) {
      own_ns += charge.own_ns;
      if (charge.state == State::kRunnable) cpu_wait_ns += charge.own_ns;
    }
    if (Share(cpu_wait_ns, own_ns) >= kLeastCpuWaitShare) {
      answer_.rivals = FindRivals(profile_, answer_.schedule.get(), charges, cpu_waits);
    }
    double foreign_share = 0;
    for (const auto& [rival, share] : answer_.rivals) {
      if (rival.kind == Rival::Kind::kOutOfScope) foreign_share = share;
    }
    answer_.causes = GroupCauses(breakdown_, charges, described_, foreign_share);
  }

  void Judge() {
    if (!answer_.hangs.stuck.empty()) {
      answer_.kind = AnswerKind::kHang;
      if (answer_.hangs.cycles.empty()) FindHolder();
      return;
    }
    answer_.doubt = FindDoubt();
    if (answer_.doubt == Doubt::kIdle) FindLongestIdle();
    if (answer_.doubt != Doubt::kNone) return;
    answer_.kind = answer_.jobs > 0 ? AnswerKind::kPath : AnswerKind::kLimit;
  }

  // A wait that could be the answer after all comes before a wait for work, unless it is trivial.
  void FindLongestIdle() {
    TotalNs longest_ns = 0;
    profile_.ForEachTotal(
        [&](const Total& total) { longest_ns = std::max<TotalNs>(longest_ns, total.weight_ns); });
    Charges waits;
    profile_.ForEachTotal([&](const Total& total) {
      const Site& site = tables_[total.site];
      if (site.state != State::kBlocked) return;
      const bool telling =
          (site.wait_kind == WaitKind::kHeldUp || site.wait_kind == WaitKind::kPause) &&
          Share(total.weight_ns, longest_ns) >= kLeastTellingWaitShare;
      waits.Add({total.thread, total.site, site.state, total.site, /*link=*/0,
                 telling ? total.weight_ns : total.weight_ns / 1000});
    });
    if (!waits.all().empty())
      answer_.longest_idle = GroupCauses(breakdown_, waits.all(), 1).front();
  }

  // What the far end of the first stuck thread's chain did during the wait. If no owner is known,
  // it is the one other thread of that program which was not waiting for work.
  void FindHolder() {
    const Schedule& schedule = *answer_.schedule;
    const std::vector<StuckThread>& stuck = answer_.hangs.stuck;
    const StuckThread& first = stuck.front();
    LaneId holder = first.holder;
    for (size_t hops = 0; hops < stuck.size(); ++hops) {
      const auto next = std::ranges::find(stuck, holder, &StuckThread::lane);
      if (next != stuck.end() && next->holder != LaneId::kNone) holder = next->holder;
    }
    if (holder == LaneId::kNone &&
        schedule.SiteOf(first.wait->sample).waits_for == WaitsFor::kLock) {
      holder = OnlySuspect(first);
    }
    std::vector<Charge> charges;
    for (const Sample& sample : profile_.every_sample()) {
      const int64_t ns = std::min(
          sample.weight_ns, sample.time_ns + sample.weight_ns - (first.wait->woken_ns - first.ns));
      if (schedule.LaneOf(sample.thread) != holder || ns <= 0) continue;
      charges.push_back(
          {sample.thread, sample.site, tables_[sample.site].state, sample.site, 0, ns});
    }
    if (!charges.empty()) answer_.holder = GroupCauses(breakdown_, charges, 1).front();
  }

  // One that wakes again and again is getting on with its own work.
  LaneId OnlySuspect(const StuckThread& waiter) const {
    const Schedule& schedule = *answer_.schedule;
    const bool shared = schedule.SiteOf(waiter.wait->sample).reason != Reason::kLock ||
                        !tables_[schedule.SiteOf(waiter.wait->sample).detail].starts_with("0x");
    const int64_t middle_ns = waiter.wait->woken_ns - waiter.ns / 2;
    std::vector<LaneId> suspects;
    for (size_t id = 0; id < schedule.lanes().size(); ++id) {
      const ThreadLane& lane = schedule.lanes()[id];
      const auto lane_id = static_cast<LaneId>(id);
      const bool related = shared ? ProgramOf(tables_, lane.thread) ==
                                        ProgramOf(tables_, schedule[waiter.lane].thread)
                                  : lane.main == schedule[waiter.lane].main;
      if (!related || lane.end_ns < waiter.wait->woken_ns - waiter.ns / 10 ||
          std::ranges::count(answer_.hangs.stuck, lane_id, &StuckThread::lane) != 0) {
        continue;
      }
      const Moment moment = schedule.At(lane_id, middle_ns);
      const WaitKind kind = schedule.SiteOf(moment.sample).wait_kind;
      const bool computes = moment.state != State::kBlocked && moment.state != State::kLost &&
                            !profile_.IsIdle(lane.thread);
      if (computes ||
          (moment.state == State::kBlocked && moment.wait->blocked_ns() > waiter.ns / 2 &&
           (kind == WaitKind::kPause || kind == WaitKind::kHeldUp))) {
        suspects.push_back(lane_id);
      }
    }
    return suspects.size() == 1 ? suspects.front() : LaneId::kNone;
  }

  Doubt FindDoubt() const {
    if (profile_.empty()) return Doubt::kNothingSelected;
    if (answer_.causes.empty()) return Doubt::kIdle;
    if (answer_.short_processes) return Doubt::kNone;
    const Cause& first = answer_.causes.front();
    if (answer_.jobs == 0 && profile_.timed) {
      TotalNs busy_ns = first.others_ns;
      for (const Cause& cause : answer_.causes) busy_ns += cause.own.ns - cause.cpu_wait_ns;
      // Filters may leave less than one thread's time.
      const TotalNs length_ns =
          std::min(answer_.elapsed_ns, breakdown_.whole().ns + breakdown_.folded_ns());
      if (Share(busy_ns, length_ns) < kLeastBusyShare && busy_ns < kBusyEnoughNs)
        return Doubt::kIdle;
    }
    const Site& site = tables_[first.site];
    // Of many short processes few are sampled, but their name and their time are known.
    const bool unsampled = first.site == SiteId{} || site.cut == Cut::kUnsampled;
    if ((unsampled && (first.state != State::kRunning || first.processes == 1)) ||
        first.state == State::kLost ||
        (!site.exact &&
         first.ns() < TotalNs{kFewestSamples} * profile_.quality.shortest_period_ns)) {
      return Doubt::kFewSamples;
    }
    if (Share(first.ns(), answer_.CausesNs()) < kLeastCauseShare) return Doubt::kNoneStandsOut;
    return first.state == State::kBlocked && first.others_ns == 0 ? DoubtOfWait(site)
                                                                  : Doubt::kNone;
  }

  static Doubt DoubtOfWait(const Site& site) {
    const bool is_a_cause = site.wait_kind == WaitKind::kPause || site.waker == WakerKind::kTimer ||
                            site.reason == Reason::kDisk || site.reason == Reason::kMemory ||
                            site.reason == Reason::kStopped;
    if (is_a_cause) return Doubt::kNone;
    const bool peer_unseen = site.reason == Reason::kNetwork && site.waker != WakerKind::kThread;
    return peer_unseen || (site.waker != WakerKind::kUnknown && site.waker != WakerKind::kThread)
               ? Doubt::kOutOfScope
               : Doubt::kNoWakers;
  }

  const Breakdown& breakdown_;
  const Profile& profile_;
  const Tables& tables_;
  const size_t described_;
  Answer answer_;
};

}  // namespace

TotalNs Answer::CausesNs() const {
  TotalNs ns = 0;
  for (const Cause& cause : causes) ns += cause.ns();
  return ns;
}

Answer FindAnswer(const Breakdown& breakdown, size_t described) {
  return AnswerFinder(breakdown, described).Run();
}

}  // namespace perfd
