#include "cli/views/views.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/units.h"
#include "cli/analysis/threads.h"
#include "cli/views/heading.h"
#include "cli/views/quality.h"
#include "cli/views/threads.h"

namespace perfd {
namespace {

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
  for (const TotalLedger& ledger : LedgersByThread(report.profile())) {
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
  Needs needs = ReportNeeds(options, view.instants);
  if (view.render == SpansView) needs.keeps_span = KeepsEverySpan;
  return needs;
}

absl::StatusOr<std::string> RenderReport(const Report& report, const View& view) {
  PERFD_ASSIGN(const ViewOutput output, view.render(report));
  if (report.options().json) return ReportJson(report, view, output);
  return fmt::format("{}\n{}{}\n{}", HeadingText(report),
                     report.whole().ns == 0 ? "No time is selected.\n" : output.text,
                     CallsText(report), QualityText(report));
}

}  // namespace perfd
