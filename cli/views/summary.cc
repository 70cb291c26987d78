// The first screen: the verdict, the evidence for it, and where to look next.
#include <fmt/ranges.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/text/columns.h"
#include "cli/views/activity_table.h"
#include "cli/views/flat.h"
#include "cli/views/memory_text.h"
#include "cli/views/path.h"
#include "cli/views/tasks.h"
#include "cli/views/threads.h"
#include "cli/views/verdict.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

struct SummaryLayout {
  size_t causes = 0;
  size_t explained = 0;
  size_t thread_rows = 0;
  size_t stuck_threads = 0;
  size_t stuck_frames = 0;
};
// The first that fits the screen is used.
constexpr SummaryLayout kSummaryLayouts[] = {
    {6, 3, 4, 4, 4}, {4, 2, 3, 3, 3}, {3, 1, 2, 2, 3}, {3, 1, 0, 2, 2}, {2, 0, 0, 2, 1}};

std::string OffPathText(const Report& report) {
  const Answer& answer = report.answer();
  if (answer.jobs == 0 || report.profile().of_operations) return {};
  TotalNs off_ns = 0;
  for (const TotalLedger& ledger : report.profile().ledgers) off_ns += ledger.running_ns;
  for (const Cause& cause : answer.causes) {
    for (const Charge& charge : cause.charges)
      off_ns -= charge.state == State::kRunning ? charge.own_ns : 0;
  }
  if (Share(off_ns, answer.elapsed_ns) < 0.05) return {};
  return report.terminal().Paragraph(fmt::format(
      "Off the path: {} of CPU time. Making only that quicker would gain little or nothing.",
      FormatDuration(off_ns)));
}

std::string NextText(const Report& report, const CauseWords& words) {
  const Answer& answer = report.answer();
  if (answer.kind == AnswerKind::kUnclear) return {};
  std::string next = "perfd-ctl report --view locks";
  if (answer.kind != AnswerKind::kHang) {
    const Cause& cause = answer.causes.front();
    const Tables& tables = report.tables();
    const std::string& program = tables[tables[tables[cause.thread].process].name];
    std::vector<std::string> command{"perfd-ctl", "report"};
    if (words.has_many_processes()) command.insert(command.end(), {"--process", program});
    const bool own = !cause.frames.empty() && report.IsOwn(cause.frames.front());
    command.insert(command.end(), {"--view", cause.state != State::kRunning ? "waits"
                                             : own                          ? "source"
                                                                            : "tree"});
    next = ShellLine(command);
  }
  if (answer.jobs > 0 && answer.exact && !report.profile().of_operations)
    next += " · perfd-ctl whatif";
  if (!report.profile().events.empty()) next += " · perfd-ctl report --view events";
  return report.terminal().Paragraph("Next: " + next, Ink::kPlain, 0, 2);
}

std::vector<std::string> PartsOnThreads(const Report& report, const CauseWords& words,
                                        const SummaryLayout& layout) {
  const bool hangs = report.answer().kind == AnswerKind::kHang;
  const bool idles = report.answer().doubt == Doubt::kIdle;
  const size_t rows = report.RowLimit(layout.causes);
  return {hangs
              ? StuckText(report, words, report.RowLimit(layout.stuck_threads), layout.stuck_frames)
          : idles ? "Where the threads waited\n" +
                        PlainActivityTable(report, WeighSites(report.profile()), rows)
                  : CausesText(report, words, rows, layout.explained),
          report.profile().timed && layout.thread_rows > 0
              ? ThreadFamiliesText(report, layout.thread_rows)
              : "",
          (hangs || idles ? "" : CpuWaitText(report, words) + OffPathText(report)) +
              NextText(report, words)};
}

std::vector<std::string> PartsOnTasks(const Report& report, const SummaryLayout& layout) {
  const Report& tasks = *report.of_tasks();
  return {TaskCausesText(tasks, *report.findings().tasks, report.RowLimit(layout.causes),
                         layout.explained),
          layout.thread_rows > 0 ? TaskKindsText(tasks, layout.thread_rows, 0) : "",
          report.terminal().Paragraph(
              "Next: perfd-ctl report --view tasks · perfd-ctl report --tasks --view tree",
              Ink::kPlain, 0, 2)};
}

}  // namespace

absl::StatusOr<ViewOutput> SummaryView(const Report& report) {
  if (report.profile().has_only_events()) return EventsView(report);
  const bool has_own_code = report.HasOwnCode();
  if (report.options().json) return (has_own_code ? MineView : FunctionsView)(report);
  if (report.whole().ns == 0) return ViewOutput{};
  // Bare stacks of names have nothing to tell places by.
  if (!has_own_code && report.tables().modules.size() == 1) return FunctionsView(report);

  const CauseWords words(report);
  const std::string verdict = report.terminal().Paragraph(VerdictText(report), Ink::kBold);
  const bool on_tasks = report.findings().IsOfTasks(report.profile());
  const std::string memory = MemoryNewsText(report);
  ViewOutput output;
  for (const SummaryLayout& layout : kSummaryLayouts) {
    std::vector<std::string> parts =
        on_tasks ? PartsOnTasks(report, layout) : PartsOnThreads(report, words, layout);
    parts.back().insert(0, memory);
    parts.insert(parts.begin(), verdict);
    std::erase(parts, "");
    (output.text.empty() ? output.text : output.briefer.emplace_back()) =
        fmt::format("{}", fmt::join(parts, "\n"));
    if (report.options().rows != 0) break;
  }
  return output;
}

}  // namespace perfd
