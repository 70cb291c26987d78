#include "cli/views/path.h"

#include <fmt/format.h>

#include "base/units.h"
#include "cli/text/columns.h"
#include "cli/views/activity_text.h"
#include "cli/views/flat.h"
#include "cli/views/tasks.h"
#include "cli/views/threads.h"
#include "cli/views/verdict.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

constexpr size_t kCauseNoteColumn = 3;
constexpr double kLeastCauseExplained = 0.1;

void AddCauseNotes(const Report& report, const CauseWords& words, const Cause& cause,
                   TextTable& table) {
  const bool has_line =
      !cause.frames.empty() && !cause.spread && report.IsOwn(cause.frames.front());
  if (const std::string_view source = has_line ? report.SourceLine(cause.frames.front()) : "";
      !source.empty()) {
    table.Note(kCauseNoteColumn, {KeepStart(source, report.terminal().columns - 26), Ink::kDim});
  }
  const Site& site = report.tables()[cause.site];
  if (const std::string subject = SubjectLabel(report.tables(), site);
      words.Doing(cause).ends_with(')')) {
    table.Note(kCauseNoteColumn, "on " + KeepEnd(subject, report.terminal().columns - 30));
  }
  if (const std::string way = words.Way(cause); !way.empty()) table.Note(kCauseNoteColumn, way);
}

std::string StateOf(const Report& report, const Cause& cause) {
  Site site = report.tables()[cause.site];
  site.state = cause.state;
  return cause.site == SiteId{} ? std::string(Name(cause.state))
                                : DoingLabel(report.tables(), site);
}

// A limit's rows share out the profile's length, so that they add up as a path's do.
std::vector<std::string> PathRows(const Report& report, const CauseWords& words) {
  const Answer& answer = report.answer();
  const Tables& tables = report.tables();
  const TotalNs all_ns = answer.CausesNs();
  const TotalNs elapsed_ns = answer.elapsed_ns == 0 ? all_ns : answer.elapsed_ns;
  std::vector<std::string> rows;
  TotalNs passed_ns = 0;
  TotalNs given_ns = 0;
  for (const Cause& cause : answer.causes) {
    passed_ns += cause.ns();
    const TotalNs until_ns = all_ns == elapsed_ns || passed_ns == all_ns
                                 ? passed_ns + elapsed_ns - all_ns
                                 : static_cast<TotalNs>(Share(passed_ns, all_ns) * elapsed_ns);
    const TotalNs ns = until_ns - std::exchange(given_ns, until_ns);
    const Site& site = tables[cause.site];
    const Thread& thread = tables[cause.thread];
    const Process& process = tables[thread.process];
    std::vector<std::string> frames;
    for (const FrameId frame : cause.frames) frames.push_back(FrameJson(tables, frame).str());
    rows.push_back(
        JsonRow(words.Phrase(cause), ns, ns)
            .Text("state", Name(cause.state))
            .TextOrNull("reason", Name(site.reason))
            .TextOrNull("waits_for", WaitsForName(site))
            .TextOrNull("detail", tables[site.detail])
            .Merge(FrameJson(tables, cause.frames.empty() ? FrameId{} : cause.frames.front()))
            .Text("process", tables[process.name])
            .TextOrNull("command", tables[process.command])
            .Text("thread", tables[thread.name])
            .Integer("pid", process.pid)
            .Integer("tid", thread.tid)
            .Integer("own_ns", cause.own.ns)
            .Integer("runnable_ns", cause.cpu_wait_ns)
            .Integer("waiters_ns", cause.others_ns)
            .TextOrNull("way", words.Way(cause))
            .Raw("frames", JsonArray(frames))
            .str());
  }
  if (rows.empty() && elapsed_ns != 0)
    rows.push_back(JsonRow("[idle]", elapsed_ns, elapsed_ns).str());
  return rows;
}

}  // namespace

std::string_view CausesTitle(const Answer& answer) {
  return answer.jobs > 0 ? "What set the elapsed time"
                         : "What kept threads busy, with the time of those that waited for it";
}

std::string CausesText(const Report& report, const CauseWords& words, size_t rows,
                       size_t explained) {
  const Answer& answer = report.answer();
  if (answer.causes.empty()) return {};
  Weight whole;
  for (const Cause& cause : answer.causes) whole += {cause.ns(), cause.own.variance};
  TextTable table(
      {Fit::kRight, Fit::kLeft, Fit::kRight, Fit::kLeft, Fit::kKeepStart, Fit::kKeepStart});
  size_t shown = 0;
  TotalNs rest_ns = whole.ns;
  for (const Cause& cause : answer.causes) {
    const double share = Share(cause.ns(), whole.ns);
    if (shown == rows || (shown > 0 && share < kLeastCauseShown && report.options().rows == 0))
      break;
    std::string who = words.Who(cause);
    std::erase(who, '`');
    std::string where = words.Where(cause, 3);
    if (cause.spread && !where.empty() && cause.leaf == FrameId{}) where.insert(0, "under ");
    if (where.empty()) where = words.Unnamed(cause);
    if (cause.collects) where = words.Doing(cause);
    table.Add({Percent(share),
               {Margin({cause.ns(), cause.own.variance}, whole), Ink::kDim},
               FormatDuration(cause.ns()),
               {StateOf(report, cause), InkOf(cause.state)},
               who,
               {where, Ink::kBold}});
    if (shown++ < explained && share >= kLeastCauseExplained)
      AddCauseNotes(report, words, cause, table);
    rest_ns -= cause.ns();
  }
  if (Share(rest_ns, whole.ns) >= kLeastCauseShown) {
    table.Add({Percent(Share(rest_ns, whole.ns)),
               "",
               FormatDuration(rest_ns),
               {FormatCount(answer.causes.size() - shown) + " more", Ink::kDim}});
  }
  return fmt::format("{}\n{}", CausesTitle(answer), table.Render(report.terminal()));
}

std::string StuckText(const Report& report, const CauseWords& words, size_t threads,
                      size_t frames) {
  const Answer& answer = report.answer();
  const Tables& tables = report.tables();
  std::vector<StuckThread> stuck;
  for (const std::vector<StuckThread>& cycle : answer.hangs.cycles) {
    stuck.insert(stuck.end(), cycle.begin(), cycle.end());
  }
  const auto in_cycles = std::ssize(stuck);
  for (const StuckThread& thread : answer.hangs.stuck) {
    if (std::ranges::count(stuck.begin(), stuck.begin() + in_cycles, thread.lane,
                           &StuckThread::lane) == 0) {
      stuck.push_back(thread);
    }
  }
  const auto name_of = [&](LaneId lane) {
    return words.NameAndTid((*answer.schedule)[lane].thread);
  };
  std::string text = stuck.empty() ? "" : "Still stuck at the end\n";
  for (const StuckThread& thread : std::span(stuck).first(std::min(threads, stuck.size()))) {
    const Site& site = tables[thread.wait->sample->site];
    text += report.terminal().Paragraph(
        fmt::format("{}, {} {}{}", name_of(thread.lane), FormatDuration(thread.ns),
                    words.Doing(site),
                    thread.holder == LaneId::kNone ? "" : ", held by " + name_of(thread.holder)),
        InkOf(State::kBlocked), 0, 2);
    TextTable table({Fit::kName, Fit::kLeft, Fit::kKeepStart});
    StackId stack = report.PlaceOf(site.stack);
    for (size_t shown = 0; shown < frames && stack != StackId{};
         stack = NamedCaller(tables, stack)) {
      const FrameId frame = tables[stack].frame;
      if (!IsWorthNaming(tables, frame)) continue;
      const Ink ink = report.IsOwn(frame) ? Ink::kPlain : Ink::kDim;
      table.Add({{"    " + PlainFunction(tables, frame), ink},
                 {LocationLabel(tables, tables[frame]), ink},
                 {report.SourceLine(frame), Ink::kDim}});
      ++shown;
    }
    text += table.Render(report.terminal());
  }
  if (stuck.size() > threads)
    text += fmt::format("and {} more\n", FormatCount(stuck.size() - threads));
  return text;
}

std::string CpuWaitText(const Report& report, const CauseWords& words) {
  if (report.answer().rivals.empty()) return {};
  TotalNs ns = 0;
  for (const Cause& cause : report.answer().causes) ns += cause.cpu_wait_ns;
  return report.terminal().Paragraph(
      fmt::format("These times include {} of waiting for a CPU, because of {}.", FormatDuration(ns),
                  words.RivalsPhrase()));
}

absl::StatusOr<ViewOutput> PathView(const Report& report) {
  const Answer& answer = report.answer();
  const CauseWords words(report);
  if (report.options().json) {
    ViewOutput output{.rows = PathRows(report, words)};
    output.members.Integer("elapsed_ns", answer.elapsed_ns).Bool("exact", answer.exact);
    return output;
  }
  if (report.findings().IsOfTasks(report.profile())) {
    return ViewOutput{report.terminal().Paragraph(VerdictText(report), Ink::kBold) + "\n" +
                      TaskCausesText(*report.of_tasks(), *report.findings().tasks,
                                     report.RowLimit(kPathRows), SIZE_MAX)};
  }
  const std::string stuck = StuckText(report, words, report.RowLimit(kPathRows), 12);
  return ViewOutput{fmt::format(
      "{}\n{}{}{}{}", report.terminal().Paragraph(VerdictText(report), Ink::kBold), stuck,
      stuck.empty() ? "" : "\n", CausesText(report, words, report.RowLimit(kPathRows), SIZE_MAX),
      CpuWaitText(report, words))};
}

}  // namespace perfd
