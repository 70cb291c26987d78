#include "cli/views/verdict.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/analysis/limit.h"
#include "cli/text/columns.h"
#include "cli/views/cause_text.h"
#include "cli/views/task_verdict.h"

namespace perfd {
namespace {

constexpr int kMostBrevity = 3;
constexpr double kLeastCpuWaitToTell = 0.2;  // of a cause's time
constexpr double kLeastSecondCause = 0.2;    // of the whole

using Sentences = std::vector<std::string>;

class VerdictWriter {
 public:
  explicit VerdictWriter(const Report& report)
      : whole_(report),
        report_(report.of_threads()),
        tables_(report_.tables()),
        answer_(report_.answer()),
        words_(report_) {}

  // The first sentence, and those that it cannot do without, are made briefer until they fit. Of
  // the others, those that fit are kept.
  std::string Write() {
    const bool of_threads = whole_.findings().lead == Lead::kThreads;
    std::string text;
    for (brevity_ = 0; brevity_ <= kMostBrevity; ++brevity_) {
      text = Printable(of_threads ? LeadText() : TaskLeadText(whole_, brevity_));
      if (Columns(text) <= kLongestVerdict) break;
    }
    brevity_ = 2;
    Sentences symptoms = TaskSymptoms(whole_);
    if (of_threads) std::ranges::move(Symptoms(), std::back_inserter(symptoms));
    for (const std::string& sentence : symptoms) {
      const std::string longer = text + " " + Printable(sentence);
      if (!sentence.empty() && Columns(longer) <= kLongestVerdict) text = longer;
    }
    return KeepStart(text, kLongestVerdict);
  }

 private:
  const Cause& first() const { return answer_.causes.front(); }
  std::string Phrase(const Cause& cause) const { return words_.Phrase(cause, brevity_); }

  std::string LeadText() const {
    if (answer_.kind == AnswerKind::kHang) return HangLead();
    switch (answer_.doubt) {
      case Doubt::kNone:
        return CauseSentence() + ".";
      case Doubt::kNothingSelected:
        return "No time is selected.";
      case Doubt::kIdle:
        return IdleLead();
      case Doubt::kFewSamples:
        return fmt::format(
            "There are too few samples to be sure, but {}. Record for longer, or "
            "more often: perfd-ctl record -F 4999 --max-overhead 10 …",
            CauseSentence(/*capital=*/false));
      case Doubt::kOutOfScope:
        return fmt::format(
            "The cause is outside the recording: {}. To see what it waited for, "
            "record that too: perfd-ctl record --all, or --pid with both.",
            CauseSentence(/*capital=*/false));
      case Doubt::kNoWakers:
        return fmt::format(
            "What ended the wait is not known: {}. To see it, record with wakers and "
            "a larger budget: perfd-ctl record --max-overhead 20 …",
            CauseSentence(/*capital=*/false));
      case Doubt::kNoneStandsOut:
        return fmt::format(
            "No one cause stands out: {}. For the rest: perfd-ctl report --view path",
            CauseSentence(/*capital=*/false));
    }
    return {};
  }

  std::string CauseSentence(bool capital = true) const {
    if (answer_.jobs > 0) {
      const std::optional<ShortProcesses>& many = answer_.short_processes;
      const std::string_view noun = report_.profile().of_operations ? "operation" : "run";
      return fmt::format("{} of the {}{} went to {}",
                         FormatDuration(many ? many->ns : first().own.ns),
                         FormatDuration(answer_.elapsed_ns),
                         answer_.jobs > 1 ? " of " + Plural(answer_.jobs, noun) : "",
                         many ? words_.Phrase(*many) : Phrase(first()) + CpuWaitClause());
    }
    if (answer_.elapsed_ns == 0 || report_.profile().narrowed || IsOfAMachine(report_.profile())) {
      return fmt::format(
          "{} of the {} time went to {}{}", Percent(Share(first().ns(), answer_.CausesNs())),
          report_.profile().narrowed ? "selected busy" : "busy", Phrase(first()), CpuWaitClause());
    }
    return fmt::format("{}he limit is {}{}{}", capital ? 'T' : 't', Phrase(first()), BusyClause(),
                       CpuWaitClause());
  }

  std::string BusyClause() const {
    const double threads = Share(first().own.ns, answer_.elapsed_ns);
    if (threads < 0.005) return {};
    const std::string length = FormatDuration(answer_.elapsed_ns);
    return threads <= 1.005
               ? fmt::format(", for {} of the {}", Percent(std::min(threads, 1.0)), length)
               : fmt::format(", with {:.1f} threads at it on average over {}", threads, length);
  }

  std::string CpuWaitClause() const {
    const double share = Share(first().cpu_wait_ns, first().own.ns);
    if (share < kLeastCpuWaitToTell || answer_.rivals.empty()) return {};
    return fmt::format("; {} of that was waiting for a CPU, because of {}", Percent(share),
                       words_.RivalsPhrase());
  }

  std::string IdleLead() const {
    const std::string advice =
        " If something was slow, record while it is under load, and with the processes that it "
        "waits for: perfd-ctl record --all";
    std::string text =
        "Nothing was busy or held up: the threads were idle, waiting for work or asleep.";
    if (const std::optional<Cause>& wait = answer_.longest_idle) {
      text += " One of them was " + Phrase(*wait) + ".";
    }
    return text + advice;
  }

  std::string StuckPhrase(const StuckThread& thread) const {
    const Site& site = tables_[thread.wait->sample->site];
    const std::string where = words_.Where(site.stack, brevity_ == 0 ? 2 : 1);
    return fmt::format("{} is {}{}", NameOf(thread.lane), words_.Doing(site),
                       where.empty() ? "" : " in " + where);
  }

  std::string NameOf(LaneId lane) const {
    const ThreadId thread = (*answer_.schedule)[lane].thread;
    return words_.has_many_processes() ? words_.NameAndTid(thread) : words_.Name(thread);
  }

  // With `merge`, only one at each place.
  std::string StuckList(std::span<const StuckThread> threads, bool merge = true) const {
    const size_t most = brevity_ < 2 ? 3 : 2;
    std::vector<StackId> places;
    std::vector<std::string> parts;
    for (const StuckThread& thread : threads) {
      const StackId place = report_.PlaceOf(tables_[thread.wait->sample->site].stack);
      if ((merge && std::ranges::count(places, place) != 0) || parts.size() == most) continue;
      places.push_back(place);
      parts.push_back(StuckPhrase(thread));
    }
    if (parts.size() < threads.size())
      parts.push_back(
          fmt::format("{} waiting too", Plural(threads.size() - parts.size(), "more thread")));
    return fmt::format("{}", fmt::join(parts, ", and "));
  }

  std::string HangLead() const {
    const Hangs& hangs = answer_.hangs;
    const StuckThread& longest = hangs.stuck.front();
    const std::string length = FormatDuration(longest.ns);
    if (!hangs.cycles.empty()) {
      const std::vector<StuckThread>& cycle = hangs.cycles.front();
      return fmt::format("Deadlock: {}; {}. Stuck for {} so far.",
                         StuckList(cycle, /*merge=*/false),
                         cycle.size() == 1   ? "it holds that lock itself"
                         : cycle.size() == 2 ? "each holds the lock that the other wants"
                                             : "each holds a lock that another of them wants",
                         FormatDuration(cycle.front().ns));
    }
    if (answer_.holder) {
      return fmt::format("Hang: the lock's {}holder is {}; for {}, {}.",
                         longest.holder == LaneId::kNone ? "likely " : "", Phrase(*answer_.holder),
                         length, StuckList(hangs.stuck));
    }
    return fmt::format("Hang{}: for {}, {}.{}", hangs.mutual ? ", likely a deadlock" : "", length,
                       StuckList(hangs.stuck), HangOutlook());
  }

  std::string_view HangOutlook() const {
    const Hangs& hangs = answer_.hangs;
    if (IsFileLock(tables_, tables_[hangs.stuck.front().wait->sample->site])) {
      return " The holder may be outside the recording; `lslocks` names it.";
    }
    if (!hangs.standstill) return {};
    return hangs.mutual ? " No thread is left to wake them."
                        : " No thread is left to wake them, so a wake-up was probably missed.";
  }

  Sentences Symptoms() const {
    if (answer_.kind == AnswerKind::kHang || answer_.doubt != Doubt::kNone) return {};
    if (answer_.short_processes) return {};
    Sentences sentences{WaiterSentence()};
    if (answer_.causes.size() > 1 &&
        Share(answer_.causes[1].ns(), answer_.CausesNs()) >= kLeastSecondCause) {
      const Cause& second = answer_.causes[1];
      sentences.push_back(
          answer_.jobs > 0
              ? fmt::format("Another {} went to {}.", FormatDuration(second.own.ns), Phrase(second))
              : fmt::format("Next comes {}.", Phrase(second)));
    }
    if (answer_.clock) {
      sentences.push_back(
          fmt::format("A clock fixed the run's length: {}.", Phrase(*answer_.clock)));
    }
    return sentences;
  }

  // A lock's holder does many things, and each is a cause with only its part of the waiters.
  double WaitersLike(const Site& site) const {
    TotalNs ns = 0;
    for (const Cause& cause : answer_.causes) {
      const Site& its = tables_[answer_.links[cause.link].site];
      if (report_.PlaceOf(its.stack) == report_.PlaceOf(site.stack)) ns += cause.others_ns;
    }
    return Share(ns, answer_.elapsed_ns);
  }

  std::string WaiterSentence() const {
    if (first().link == 0) return {};
    // That a parent waited goes without saying. It is news of the one at the top.
    uint32_t at = first().link;
    while (tables_[answer_.links[at].site].reason == Reason::kChild &&
           answer_.links[at].behind != 0) {
      at = answer_.links[at].behind;
    }
    const Link& link = answer_.links[at];
    const Site& site = tables_[link.site];
    const bool held_up = site.wait_kind == WaitKind::kHeldUp;
    const bool own = report_.IsOwn(tables_[report_.PlaceOf(site.stack)].frame);
    // A runtime's or a server's idle threads are no symptom.
    if (site.wait_kind == WaitKind::kForWork && !words_.has_many_processes() &&
        (!own || answer_.jobs == 0))
      return {};
    if (answer_.jobs == 0 && site.wait_kind == WaitKind::kForWorkers && answer_.clock) return {};
    const std::string name = words_.Name(link.thread);
    const double waiters = WaitersLike(site);
    return fmt::format("Meanwhile {} {}{}.",
                       held_up && waiters >= 1.5 ? fmt::format("about {:.0f} threads were", waiters)
                       : words_.has_many_processes() ? "`" + name + "` was"
                                                     : name + " was",
                       words_.Doing(site), own ? " in " + words_.Where(site.stack, 1) : "");
  }

  const Report& whole_;
  const Report& report_;  // of threads
  const Tables& tables_;
  const Answer& answer_;
  CauseWords words_;
  int brevity_ = 0;
};

}  // namespace

std::string VerdictText(const Report& report) { return VerdictWriter(report).Write(); }

JsonObject VerdictJson(const Report& report) {
  JsonObject object;
  object.Text("text", VerdictText(report))
      .Text("kind", kAnswerKindNames[Index(report.findings().kind)]);
  return object;
}

}  // namespace perfd
