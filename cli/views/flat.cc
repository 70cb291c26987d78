#include "cli/views/flat.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/views/quality.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

constexpr size_t kFlatRows = 30;

struct FlatCosts {
  FlatCosts(const Report& report, const FrameKeys& keys, bool by_self)
      : keys(keys),
        costs(CostByKey(report.tables(), keys, report.Stacks())),
        order(RankCosts(costs, by_self)) {}

  const FrameKeys& keys;
  std::vector<Cost> costs;
  std::vector<uint32_t> order;
};

std::vector<std::string> FlatRows(const Report& report, const FlatCosts& flat,
                                  const std::function<JsonObject(uint32_t key)>& more) {
  std::vector<std::string> rows;
  for (const uint32_t key : flat.order) {
    const Cost& cost = flat.costs[key];
    rows.push_back(JsonRow(flat.keys.names[key], cost.total.ns, cost.self.ns)
                       .Number("total_margin", ShareMargin(cost.total, report.whole()))
                       .Number("self_margin", ShareMargin(cost.self, report.whole()))
                       .Merge(more(key))
                       .str());
  }
  return rows;
}

// The figures, and then the columns that `describe` gives.
class FlatTable {
 public:
  FlatTable(const Report& report, std::vector<Fit> fits, std::vector<std::string> titles)
      : report_(report),
        table_(Prefixed({Fit::kRight, Fit::kLeft, Fit::kRight, Fit::kLeft, Fit::kRight},
                        std::move(fits))) {
    table_.Heading(Prefixed({"self", "", "total", "", ""}, std::move(titles)));
  }

  std::string Render(const FlatCosts& flat, size_t limit,
                     const std::function<std::vector<TextTable::Cell>(uint32_t key)>& describe) {
    const size_t shown = std::min(flat.order.size(), limit);
    for (const uint32_t key : std::span(flat.order).first(shown)) {
      const Cost& cost = flat.costs[key];
      std::vector<TextTable::Cell> figures = Prefixed(Figures(cost.self), Figures(cost.total));
      figures.emplace_back(FormatDuration(cost.total.ns));
      table_.Add(Prefixed(std::move(figures), describe(key)));
    }
    TotalNs rest_ns = 0;
    for (const uint32_t key : std::span(flat.order).subspan(shown)) {
      rest_ns += flat.costs[key].self.ns;
    }
    std::string text = table_.Render(report_.terminal());
    if (shown == flat.order.size()) return text;
    return text + report_.terminal().Paragraph(
                      fmt::format("{} more, with {} of the self time; --rows shows them",
                                  FormatCount(flat.order.size() - shown),
                                  Percent(Share(rest_ns, report_.whole().ns))),
                      Ink::kDim, 2);
  }

 private:
  template <class T>
  static std::vector<T> Prefixed(std::vector<T> first, std::vector<T> rest) {
    first.insert(first.end(), rest.begin(), rest.end());
    return first;
  }

  std::vector<TextTable::Cell> Figures(const Weight& weight) const {
    if (weight.ns == 0) return {{"-", Ink::kDim}, ""};
    return {FinePercent(Share(weight.ns, report_.whole().ns)),
            {Margin(weight, report_.whole()), Ink::kDim}};
  }

  const Report& report_;
  TextTable table_;
};

std::string FunctionTable(const Report& report, const FlatCosts& flat, size_t rows) {
  return FlatTable(report, {Fit::kName}, {"function"}).Render(flat, rows, [&](uint32_t key) {
    return std::vector<TextTable::Cell>{
        {flat.keys.names[key], report.IsOwn(flat.keys.examples[key]) ? Ink::kBold : Ink::kPlain}};
  });
}

}  // namespace

std::vector<uint32_t> RankCosts(const std::vector<Cost>& costs, bool by_self) {
  std::vector<uint32_t> order;
  for (uint32_t key = 0; key < costs.size(); ++key) {
    if (costs[key].total.ns != 0) order.push_back(key);
  }
  std::ranges::stable_sort(order, std::greater(), [&](uint32_t key) {
    return std::pair(by_self ? costs[key].self.ns : 0, costs[key].total.ns);
  });
  return order;
}

JsonObject FrameJson(const Tables& tables, FrameId id) {
  const Frame& frame = tables[id];
  JsonObject object;
  object.Text("function", FunctionLabel(tables, frame))
      .TextOrNull("file", tables[frame.file])
      .Raw("line", frame.line == 0 ? "null" : std::to_string(frame.line))
      .Text("module", ModuleLabel(tables, frame));
  return object;
}

std::string FunctionsText(const Report& report, size_t rows) {
  FlatCosts flat(report, report.functions(), /*by_self=*/true);
  std::erase_if(flat.order, [&](uint32_t key) { return flat.costs[key].self.ns == 0; });
  flat.order.resize(std::min(flat.order.size(), rows));
  return FunctionTable(report, flat, rows);
}

absl::StatusOr<ViewOutput> FunctionsView(const Report& report) {
  const FlatCosts flat(report, report.functions(), !report.options().by_total);
  if (!report.options().json) {
    return ViewOutput{FunctionTable(report, flat, report.RowLimit(kFlatRows))};
  }
  std::map<StringId, int64_t> calls;
  for (const CallCount& call : report.profile().calls) {
    AddCount(calls[call.function], call.count);
  }
  return ViewOutput{.rows = FlatRows(report, flat, [&](uint32_t key) {
                      const Frame& frame = report.tables()[flat.keys.examples[key]];
                      JsonObject more;
                      more.Text("module", ModuleLabel(report.tables(), frame));
                      if (calls.contains(frame.function))
                        more.Integer("calls", calls[frame.function]);
                      return more;
                    })};
}

absl::StatusOr<ViewOutput> LinesView(const Report& report) {
  const Tables& tables = report.tables();
  FlatCosts flat(report, report.lines(), /*by_self=*/false);
  if (report.options().json) {
    const auto more = [&](uint32_t key) { return FrameJson(tables, flat.keys.examples[key]); };
    return ViewOutput{.rows = FlatRows(report, flat, more)};
  }
  // The libraries' lines that only pass a call on would push the user's off the screen.
  if (report.options().rows == 0 && report.HasOwnCode()) {
    std::erase_if(flat.order, [&](uint32_t key) {
      const Cost& cost = flat.costs[key];
      return !report.IsOwn(flat.keys.examples[key]) && cost.self.ns < cost.total.ns / 10;
    });
  }
  const auto describe = [&](uint32_t key) {
    const FrameId frame = flat.keys.examples[key];
    return std::vector<TextTable::Cell>{
        {FunctionLabel(tables, tables[frame]), report.IsOwn(frame) ? Ink::kBold : Ink::kPlain},
        LocationLabel(tables, tables[frame]),
        {report.SourceLine(frame), Ink::kDim}};
  };
  FlatTable table(report, {Fit::kName, Fit::kLeft, Fit::kKeepStart}, {"function", "line"});
  return ViewOutput{table.Render(flat, report.RowLimit(kFlatRows), describe)};
}

absl::StatusOr<ViewOutput> ModulesView(const Report& report) {
  const Tables& tables = report.tables();
  const FrameKeys modules = KeyByModule(tables);
  const FlatCosts flat(report, modules, !report.options().by_total);
  const auto id_of = [&](uint32_t key) { return tables[modules.examples[key]].module; };
  std::vector<ModuleId> advised;
  for (const uint32_t key : flat.order) {
    if (tables[id_of(key)].advice != StringId{}) advised.push_back(id_of(key));
  }
  std::map<ModuleId, std::string> remedies = NamingAdvice(tables, advised);
  if (report.options().json) {
    return ViewOutput{.rows = FlatRows(report, flat, [&](uint32_t key) {
                        JsonObject more;
                        return more.TextOrNull("path", tables[tables[id_of(key)].path])
                            .TextOrNull("build_id", tables[tables[id_of(key)].build_id])
                            .TextOrNull("advice", remedies[id_of(key)]);
                      })};
  }
  std::string advice;
  const auto describe = [&](uint32_t key) {
    if (const auto remedy = remedies.find(id_of(key)); remedy != remedies.end()) {
      advice +=
          report.terminal().Paragraph(modules.names[key] + ": " + remedy->second, Ink::kPlain, 2);
    }
    return std::vector<TextTable::Cell>{modules.names[key]};
  };
  const std::string table = FlatTable(report, {Fit::kName}, {"module"})
                                .Render(flat, report.RowLimit(kFlatRows), describe);
  return ViewOutput{table + (advice.empty() ? "" : "\nMissing names\n" + advice)};
}

}  // namespace perfd
