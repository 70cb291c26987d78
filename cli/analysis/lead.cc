#include "cli/analysis/lead.h"

#include "base/units.h"
#include "cli/analysis/limit.h"

namespace perfd {
namespace {

// Of the elapsed time.
constexpr double kLoopShareToTell = 0.1;
constexpr double kLoopShareToLead = 0.2;
constexpr double kSaturatedShare = 0.6;
// Tasks at once, on average.
constexpr double kLeastBusyTasks = 0.1;
constexpr double kLeastSleepers = 1.5;  // one alone is a heartbeat
constexpr double kLeastTasksOnAMachine = 2;

class LeadChooser {
 public:
  LeadChooser(const Breakdown& threads, const Answer& answer, const Breakdown* tasks)
      : threads_(threads),
        answer_(answer),
        tasks_(tasks),
        length_ns_(threads.profile().end_ns - threads.profile().begin_ns) {}

  Findings Choose() && {
    found_.kind = answer_.kind;
    if (threads_.profile().of_operations) return found_;
    if (tasks_ != nullptr) found_.tasks = FindTaskAnswer(*tasks_, answer_.jobs > 0);
    FindLoop();
    found_.lead = answer_.kind == AnswerKind::kHang && !answer_.hangs.cycles.empty()
                      ? Lead::kThreads
                      : BestLead();
    if (found_.lead == Lead::kIdleTasks) {
      found_.kind = AnswerKind::kUnclear;
    } else if (found_.lead == Lead::kTasks && found_.tasks->stuck_ns != 0 &&
               !IsOfAMachine(threads_.profile())) {
      found_.kind = AnswerKind::kHang;
    } else if (found_.lead != Lead::kThreads) {
      found_.kind =
          answer_.jobs > 0 && found_.lead != Lead::kPile ? AnswerKind::kPath : AnswerKind::kLimit;
    }
    return std::move(found_);
  }

 private:
  // A lone task holds up nobody.
  void FindLoop() {
    found_.loop = FindBlockedLoop(threads_);
    if (!found_.loop) return;
    const bool is_alone = found_.tasks && found_.tasks->tasks < 1.1;
    const bool matters = Share(found_.loop->ns, length_ns_) >= kLoopShareToTell ||
                         found_.loop->longest_ns >= kSecond;
    if (is_alone || !matters) found_.loop.reset();
  }

  Lead BestLead() const {
    if (found_.loop && answer_.kind != AnswerKind::kHang && LoopLeads()) return Lead::kEventLoop;
    if (!found_.tasks) return Lead::kThreads;
    const TaskAnswer& tasks = *found_.tasks;
    const TaskCause* first = tasks.causes.empty() ? nullptr : &tasks.causes.front();
    const bool waits = first != nullptr && IsAWaitThatMatters(*first);
    const bool held_up =
        waits && tasks_->tables()[first->activity.site].wait_kind == WaitKind::kHeldUp;
    if (tasks.pile && (!held_up || first->activity.kind == tasks.pile->activity.kind))
      return Lead::kPile;
    if (waits && !ThreadsSayMore(*first)) return Lead::kTasks;
    return answer_.doubt == Doubt::kIdle && !IsOfAMachine(threads_.profile()) ? Lead::kIdleTasks
                                                                              : Lead::kThreads;
  }

  bool LoopLeads() const {
    if (Share(found_.loop->ns, length_ns_) < kLoopShareToLead) return false;
    if (answer_.causes.empty()) return true;
    const Cause& first = answer_.causes.front();
    const Tables& tables = threads_.tables();
    const bool is_the_loops = tables[first.thread].process == tables[found_.loop->thread].process;
    return is_the_loops ? !first.collects : first.own.ns < found_.loop->ns;
  }

  bool IsAWaitThatMatters(const TaskCause& cause) const {
    const TaskAnswer& tasks = *found_.tasks;
    if (tasks_->tables()[cause.activity.site].state != State::kBlocked) return false;
    if (tasks.elapsed_ns == 0) return true;
    const double least = IsOfAMachine(threads_.profile())     ? kLeastTasksOnAMachine
                         : cause.may_be_idle && !tasks.of_job ? kLeastSleepers
                                                              : kLeastBusyTasks;
    return tasks.AtOnce(cause.ns) >= least;
  }

  bool CounterpartRuns() const {
    const std::optional<TaskActivity>& other = found_.tasks->counterpart;
    return other && tasks_->tables()[other->site].state == State::kRunning;
  }

  // If a thread was saturated: in another program, which these tasks may be waiting for; or in
  // theirs, while they only slept or, in a job, waited for it.
  bool ThreadsSayMore(const TaskCause& cause) const {
    if (answer_.causes.empty() || answer_.doubt != Doubt::kNone) return false;
    const Cause& first = answer_.causes.front();
    if (Share(first.own.ns, answer_.elapsed_ns) < kSaturatedShare) return false;
    const Tables& tables = threads_.tables();
    const Tables& of_tasks = tasks_->tables();
    if (tables[tables[first.thread].process].pid ==
        of_tasks[of_tasks[cause.activity.task].process].pid)
      return first.state == State::kRunning &&
             (cause.may_be_idle || (answer_.jobs > 0 && CounterpartRuns()));
    const Site& site = of_tasks[cause.activity.site];
    return answer_.jobs > 0 || cause.may_be_idle || site.reason == Reason::kNetwork ||
           site.reason == Reason::kPipe;
  }

  const Breakdown& threads_;
  const Answer& answer_;
  const Breakdown* tasks_;
  const int64_t length_ns_;
  Findings found_;
};

}  // namespace

Findings ChooseLead(const Breakdown& threads, const Answer& answer, const Breakdown* tasks) {
  return LeadChooser(threads, answer, tasks).Choose();
}

}  // namespace perfd
