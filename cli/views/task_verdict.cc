#include "cli/views/task_verdict.h"

#include <cmath>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/views/task_text.h"

namespace perfd {
namespace {

constexpr double kLeastShareToFollow = 0.2;  // of the tasks' busy time
constexpr double kLeastTasksToMention = 0.5;

std::string LoopSentence(const Report& report, int brevity) {
  const BlockedLoop& loop = *report.findings().loop;
  const Report& threads = report.of_threads();
  const CauseWords words(threads);
  const Site& site = threads.tables()[loop.site];
  return fmt::format(
      "The event loop{} was blocked by {}{} {}, which held up everything else for {} of the {}{}.",
      words.has_many_processes() ? " of `" + words.Name(loop.thread) + "`" : "",
      site.reason == Reason::kPoll ? "waiting" : words.Doing(site),
      site.state == State::kRunning ? "" : " in",
      words.Where(site.stack, std::clamp<int>(3 - brevity, 1, loop.functions)),
      FormatDuration(loop.ns),
      FormatDuration(threads.profile().end_ns - threads.profile().begin_ns),
      loop.longest_ns == 0 ? "" : ", up to " + FormatDuration(loop.longest_ns) + " at a time");
}

class TaskSentences {
 public:
  TaskSentences(const Report& report, int brevity)
      : tables_(report.of_tasks()->tables()),
        answer_(*report.findings().tasks),
        words_(*report.of_tasks()),
        brevity_(brevity) {}

  std::string Pile() const {
    const TaskPile& pile = *answer_.pile;
    const std::string made_at = words_.MadeAt(pile.activity);
    return fmt::format(
        "A pile of {}s only grows: {} at {:.0f} a second, from about {} to {}, and they stay {}.",
        words_.Noun(pile.activity),
        made_at.empty() ? words_.Function(pile.activity.task) + " is started"
                        : made_at + " starts " + words_.Function(pile.activity.task),
        pile.per_second, FormatCount(std::llround(pile.at_first)),
        FormatCount(std::llround(pile.at_last)), Phrase(pile.activity));
  }

  std::string Cause() const {
    const TaskCause& first = answer_.causes.front();
    const std::string phrase = Phrase(first.activity);
    if (answer_.elapsed_ns == 0) {
      return fmt::format("{} of the {}s' busy time went to {}.",
                         Percent(Share(first.ns, answer_.CausesNs())), words_.Noun(first.activity),
                         phrase);
    }
    const std::string length = FormatDuration(answer_.elapsed_ns);
    if (answer_.stuck_ns != 0) {
      return fmt::format("Hang: for {}, {} been {}{}.", FormatDuration(answer_.stuck_ns),
                         Subject(Share(first.ns, answer_.stuck_ns), first, "has", "have"), phrase,
                         answer_.counterpart ? "; " + Counterpart() : "");
    }
    if (answer_.counterpart) {
      return fmt::format("The limit is that {}: over {}, {} {}.", Counterpart(), length,
                         Subject(answer_.AtOnce(first.ns), first, "was", "were"), phrase);
    }
    if (answer_.of_job && first.wall_ns != 0) {
      const double at_once = Share(first.ns, first.wall_ns);
      return fmt::format(
          "{} of the {} went to {}{}.", FormatDuration(first.wall_ns), length, phrase,
          at_once < 1.5 ? "" : ", among " + words_.Count(at_once, first.activity) + " at once");
    }
    return fmt::format("The limit is {}, with {} at it on average over {}.", phrase,
                       words_.Count(answer_.AtOnce(first.ns), first.activity), length);
  }

  std::string Idle() const {
    return fmt::format(
        "Nothing was busy or held up: the tasks were idle, waiting for work or asleep.{} If "
        "something "
        "was slow, record while it is under load. To see where they wait: perfd-ctl report --view "
        "tasks --idle",
        answer_.causes.empty()
            ? ""
            : " One of them was " + Phrase(answer_.causes.front().activity) + ".");
  }

  // Empty unless it is a wait that matters.
  std::string Meanwhile(size_t number) const {
    if (number >= answer_.causes.size()) return {};
    const TaskCause& cause = answer_.causes[number];
    if (cause.may_be_load && number != 0) return {};
    if (cause.wall_ns != 0 && number != 0 && !answer_.counterpart) {
      if (answer_.AtOnce(cause.wall_ns) < kLeastShareToFollow) return {};
      return fmt::format("Another {} went to {}.", FormatDuration(cause.wall_ns),
                         Phrase(cause.activity));
    }
    if (cause.may_be_idle && answer_.AtOnce(cause.ns) < 1.5) return {};
    if (Share(cause.ns, answer_.CausesNs()) < kLeastShareToFollow ||
        answer_.AtOnce(cause.ns) < kLeastTasksToMention ||
        tables_[cause.activity.site].state != State::kBlocked ||
        (answer_.counterpart && answer_.counterpart->site == cause.activity.site)) {
      return {};
    }
    return fmt::format("Meanwhile {} {}.", Subject(answer_.AtOnce(cause.ns), cause, "was", "were"),
                       Phrase(cause.activity));
  }

 private:
  std::string Phrase(const TaskActivity& activity) const {
    return words_.Phrase(activity, brevity_);
  }

  std::string Subject(double tasks, const TaskCause& cause, std::string_view one,
                      std::string_view many) const {
    const std::string count = words_.Count(tasks, cause.activity);
    return fmt::format("{} {}", count, count.ends_with('s') ? many : one);
  }

  std::string Counterpart() const {
    const Site& wait = tables_[answer_.causes.front().activity.site];
    const bool is_same_kind = answer_.counterpart->kind == answer_.causes.front().activity.kind;
    return fmt::format("{} {}",
                       wait.waits_for == WaitsFor::kLock ? "a lock's likely holder is"
                       : wait.detail == StringId{}       ? "the likely source of results is"
                       : is_same_kind                    ? "a pool's likely users are"
                                                         : "the likely consumer is",
                       Phrase(*answer_.counterpart));
  }

  const Tables& tables_;
  const TaskAnswer& answer_;
  TaskWords words_;
  const int brevity_;
};

}  // namespace

std::string TaskLeadText(const Report& report, int brevity) {
  const Lead lead = report.findings().lead;
  if (lead == Lead::kEventLoop) return LoopSentence(report, brevity);
  const TaskSentences sentences(report, brevity);
  return lead == Lead::kPile    ? sentences.Pile()
         : lead == Lead::kTasks ? sentences.Cause()
                                : sentences.Idle();
}

std::vector<std::string> TaskSymptoms(const Report& report) {
  constexpr int kBrevity = 2;
  const Findings& found = report.findings();
  std::vector<std::string> texts;
  if (found.loop && found.lead != Lead::kEventLoop) texts.push_back(LoopSentence(report, kBrevity));
  if (!found.tasks || found.lead == Lead::kIdleTasks) return texts;
  const TaskSentences sentences(report, kBrevity);
  if (found.tasks->pile && found.lead != Lead::kPile) texts.push_back(sentences.Pile());
  if (found.lead == Lead::kPile && found.tasks->counterpart) texts.push_back(sentences.Cause());
  if (found.lead == Lead::kTasks) texts.push_back(sentences.Meanwhile(1));
  if (found.lead == Lead::kThreads && !found.tasks->causes.empty() &&
      !found.tasks->causes.front().may_be_idle)
    texts.push_back(sentences.Meanwhile(0));
  return texts;
}

}  // namespace perfd
