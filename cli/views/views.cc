#include "cli/views/views.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/units.h"
#include "cli/analysis/threads.h"
#include "cli/views/heading.h"
#include "cli/views/quality.h"
#include "cli/views/threads.h"
#include "cli/views/verdict.h"

namespace perfd {
namespace {

constexpr int kScreenLines = 40;

struct CountedCall {
  std::string function;
  std::string caller;
  int64_t count = 0;
};

std::vector<CountedCall> CountedCalls(const Report& report) {
  if (report.profile().calls.empty()) return {};
  FrameKeys functions = report.functions();
  std::vector<CountedCall> calls;
  for (const CountedEdge& edge : CountedEdges(report.profile(), report.lines(), functions)) {
    calls.push_back({functions.names[edge.callee], report.lines().names[edge.caller], edge.count});
  }
  std::ranges::stable_sort(calls, std::greater(), &CountedCall::count);
  return calls;
}

std::string CallsText(const Report& report) {
  const std::vector<CountedCall> calls = CountedCalls(report);
  if (calls.empty()) return {};
  TextTable table({Fit::kRight, Fit::kName, Fit::kName});
  table.Heading({"calls", "of", "from"});
  const size_t shown = std::min(calls.size(), report.RowLimit(10));
  for (const CountedCall& call : std::span(calls).first(shown)) {
    table.Add({FormatCount(call.count), call.function, call.caller});
  }
  if (shown < calls.size())
    table.Add({"", {fmt::format("{} more", calls.size() - shown), Ink::kDim}});
  return "\n" + table.Render(report.terminal());
}

std::string ReportJson(const Report& report, const View& view, const ViewOutput& output) {
  std::vector<std::string> threads;
  for (const TotalLedger& ledger : SelectedLedgers(report.profile())) {
    threads.push_back(JsonObject()
                          .Text("name", ThreadLabel(report.tables(), ledger.thread))
                          .Merge(LedgerJson(report, ledger))
                          .str());
  }
  std::vector<std::string> calls;
  for (const CountedCall& call : CountedCalls(report)) {
    calls.push_back(JsonObject()
                        .Text("function", call.function)
                        .Text("caller", call.caller)
                        .Integer("count", call.count)
                        .str());
  }
  return JsonObject()
             .Text("view", view.name)
             .Text("target", TargetLabel(report.profile().origins))
             .Integer("begin_ns", report.profile().begin_ns)
             .Integer("end_ns", report.profile().end_ns)
             .Integer("selected_ns", report.whole().ns)
             .Raw("verdict", VerdictJson(report).str())
             .Raw("quality", QualityJson(report).str())
             .Raw("threads", JsonArray(threads, ",\n"))
             .Raw("calls", JsonArray(calls, ",\n"))
             .Merge(output.members)
             .Raw("rows", JsonArray(output.rows, ",\n"))
             .str() +
         "\n";
}

}  // namespace

JsonObject JsonRow(std::string_view name, TotalNs total_ns, TotalNs self_ns) {
  JsonObject row;
  row.Text("name", name).Integer("total_ns", total_ns).Integer("self_ns", self_ns);
  return row;
}

Needs ViewNeeds(const View& view, const ReportOptions& options) {
  // JSON has the verdict, whatever the view.
  Needs needs = ReportNeeds(
      options, options.json ? std::max(view.instants, Instants::kOfWakers) : view.instants);
  needs.causes = needs.causes || options.json;
  if (view.render == SpansView) needs.keeps_span = KeepsEverySpan;
  needs.memory = view.render == MemoryView || (view.render == SummaryView && !options.json);
  needs.events = view.render == EventsView || view.render == SummaryView;
  return needs;
}

absl::StatusOr<std::string> RenderReport(const Report& report, const View& view) {
  PERFD_ASSIGN(const ViewOutput output, view.render(report));
  if (report.options().json) return ReportJson(report, view, output);
  const std::string heading = HeadingText(report) + "\n";
  const std::string calls = CallsText(report) + "\n";
  if (report.profile().has_only_events()) return output.text;
  std::vector<std::string> quality = QualityParagraphs(report);
  const auto screen = [&](const std::string& body) {
    return fmt::format("{}{}{}{}", heading, body, calls, fmt::join(quality, ""));
  };
  std::string text = screen(report.whole().ns == 0 ? "No time is selected.\n" : output.text);
  const auto fits = [&] { return std::ranges::count(text, '\n') <= kScreenLines; };
  for (size_t i = 0; i < output.briefer.size() && !fits(); ++i) text = screen(output.briefer[i]);
  while (!output.briefer.empty() && !fits() && quality.size() > 2) {
    quality.pop_back();
    quality.back() = report.terminal().Paragraph("More notes: see --view path", Ink::kDim, 2);
    text = screen(output.briefer.back());
  }
  return text;
}

}  // namespace perfd
