#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/views/flat.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

// The function of that name, with or without its parameters; or else the costliest match.
absl::StatusOr<uint32_t> FindFunction(const Report& report, const std::vector<Cost>& costs) {
  const std::string& wanted = report.options().argument;
  const std::vector<uint32_t> order = RankCosts(costs, /*by_self=*/false);
  std::vector<std::string_view> names;
  for (const uint32_t key : order) {
    const std::string_view name = report.functions().names[key];
    names.push_back(name.starts_with(wanted + "(") ? wanted : name);
  }
  const std::vector<bool> chosen = ChooseNames(names, wanted);
  const auto first = std::find(chosen.begin(), chosen.end(), true);
  if (first != chosen.end()) return order[first - chosen.begin()];
  return absl::NotFoundError(
      fmt::format("no function matches '{}'; `--view functions` lists them", wanted));
}

// Each sample that has the function is charged to the caller of its outermost call, and to the
// callee of its innermost, so that each side sums to the function's total.
struct Neighbours {
  std::vector<Cost> callers;  // by line, as totals
  std::vector<Cost> callees;  // by function, as totals
};

Neighbours FindNeighbours(const Report& report, uint32_t function,
                          const std::vector<Weight>& stacks) {
  const Tables& tables = report.tables();
  const auto key_of = [&](StackId stack) { return report.functions()[tables[stack].frame]; };
  Neighbours found{std::vector<Cost>(report.lines().names.size()),
                   std::vector<Cost>(report.functions().names.size())};
  std::vector<StackId> outermost(stacks.size());
  std::vector<StackId> callee(stacks.size());
  for (size_t id = 1; id < stacks.size(); ++id) {
    const auto stack = static_cast<StackId>(id);
    const StackId above = tables[stack].callers;
    const bool is_it = key_of(stack) == function;
    outermost[id] = is_it && outermost[Index(above)] == StackId{} ? stack : outermost[Index(above)];
    if (outermost[id] == StackId{}) continue;
    found.callers[report.lines()[tables[tables[outermost[id]].callers].frame]].total += stacks[id];
    if (is_it) continue;
    callee[id] = key_of(above) == function ? stack : callee[Index(above)];
    found.callees[key_of(callee[id])].total += stacks[id];
  }
  return found;
}

std::string CallerName(const Report& report, uint32_t line) {
  return report.lines().examples[line] == FrameId{} ? "[root]" : report.lines().names[line];
}

std::string NeighboursText(const Report& report, uint32_t function, const Cost& cost,
                           const Neighbours& found) {
  TextTable table({Fit::kRight, Fit::kLeft, Fit::kRight, Fit::kName, Fit::kKeepStart});
  const auto add = [&](const Weight& weight, const TextTable::Cell& name, std::string_view source) {
    table.Add({FinePercent(Share(weight.ns, report.whole().ns)),
               {Margin(weight, report.whole()), Ink::kDim},
               FormatDuration(weight.ns),
               name,
               {source, Ink::kDim}});
  };
  const auto add_side = [&](const std::vector<Cost>& side, bool callers) {
    const std::vector<uint32_t> order = RankCosts(side, /*by_self=*/false);
    const size_t shown = std::min(order.size(), report.RowLimit(15));
    for (const uint32_t key : std::span(order).first(shown)) {
      add(side[key].total,
          "  " + (callers ? CallerName(report, key) : report.functions().names[key]),
          callers ? report.SourceLine(report.lines().examples[key]) : "");
    }
    Weight rest;
    for (const uint32_t key : std::span(order).subspan(shown)) rest += side[key].total;
    if (rest.ns != 0) add(rest, {fmt::format("  {} more", order.size() - shown), Ink::kDim}, "");
  };
  add(cost.total, {report.functions().names[function], Ink::kBold}, "");
  table.Heading({"", "", "", "is called from"});
  add_side(found.callers, true);
  table.Heading({"", "", "", "and spends that in"});
  if (cost.self.ns != 0) add(cost.self, "  [itself]", "");
  add_side(found.callees, false);
  return table.Render(report.terminal());
}

}  // namespace

absl::StatusOr<ViewOutput> CallersView(const Report& report) {
  const std::vector<Weight> stacks = report.Stacks();
  const std::vector<Cost> costs = CostByKey(report.tables(), report.functions(), stacks);
  PERFD_ASSIGN(const uint32_t function, FindFunction(report, costs));
  const Cost& cost = costs[function];
  const Neighbours found = FindNeighbours(report, function, stacks);
  if (!report.options().json) return ViewOutput{NeighboursText(report, function, cost, found)};

  ViewOutput output;
  const auto add = [&](JsonObject row, std::string_view relation) {
    output.rows.push_back(row.Text("relation", relation).str());
  };
  add(JsonRow(report.functions().names[function], cost.total.ns, cost.self.ns), "self");
  for (const uint32_t line : RankCosts(found.callers, /*by_self=*/false)) {
    add(JsonRow(CallerName(report, line), found.callers[line].total.ns, 0)
            .Merge(FrameJson(report.tables(), report.lines().examples[line])),
        "caller");
  }
  for (const uint32_t key : RankCosts(found.callees, /*by_self=*/false)) {
    const TotalNs ns = found.callees[key].total.ns;
    add(JsonRow(report.functions().names[key], ns, ns), "callee");
  }
  if (const TotalNs ns = report.whole().ns - cost.total.ns; ns != 0) {
    add(JsonRow("[elsewhere]", ns, ns), "none");
  }
  return output;
}

}  // namespace perfd
