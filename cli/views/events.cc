// Counts of events by function and by line.
#include "cli/analysis/events.h"

#include <fmt/ranges.h>

#include "base/units.h"
#include "cli/analysis/activity.h"
#include "cli/text/columns.h"
#include "cli/views/flat.h"
#include "cli/views/views.h"
#include "proto/event_kinds.h"

namespace perfd {
namespace {

constexpr size_t kEventRows = 12;
constexpr size_t kColumnsPerEvent = 20;  // with its share; a row's name takes twice that

// Of each event, in the order of WeighEvents.
using Amounts = std::vector<TotalNs>;

class EventTables {
 public:
  explicit EventTables(const Report& report)
      : report_(report),
        events_(WeighEvents(report.profile())),
        selves_(report.functions().names.size(), Amounts(events_.size())),
        totals_(selves_),
        lines_(report.lines().names.size(), Amounts(events_.size())) {
    for (size_t event = 0; event < events_.size(); ++event) Add(event);
  }

  bool empty() const { return events_.empty(); }

  std::string Text() const {
    const bool by_total = report_.options().by_total;
    return fmt::format("{}\n{}\n{}\nBy line, with the libraries that it called\n{}",
                       report_.terminal().Paragraph(WholeText(), Ink::kBold),
                       by_total ? "By function, with its callees" : "By function",
                       Table(by_total ? totals_ : selves_, report_.functions(), false),
                       Table(lines_, report_.lines(), true));
  }

  ViewOutput Json() const {
    ViewOutput output{.rows = FunctionRows()};
    std::vector<std::string> kinds;
    for (size_t event = 0; event < events_.size(); ++event) {
      kinds.push_back(JsonObject()
                          .Text("name", NameOf(event))
                          .Text("unit", UnitOf(event))
                          .Integer("count", wholes_[event])
                          .str());
    }
    std::vector<std::string> lines;
    for (const uint32_t key : Ranked(lines_)) {
      lines.push_back(FrameJson(report_.tables(), report_.lines().examples[key])
                          .Merge(AmountsJson(lines_[key]))
                          .str());
    }
    output.members.Raw("events", JsonArray(kinds)).Raw("lines", JsonArray(lines, ",\n"));
    return output;
  }

 private:
  void Add(size_t event) {
    const Tables& tables = report_.tables();
    const std::vector<Weight>& sites = events_[event].sites;
    const std::vector<Cost> costs =
        CostByKey(tables, report_.functions(), WeighStacks(tables, sites));
    for (size_t key = 0; key < costs.size(); ++key) {
      selves_[key][event] = costs[key].self.ns;
      totals_[key][event] = costs[key].total.ns;
    }
    for (const auto& [site, weight] : SitesWithWeight(sites)) {
      lines_[PlaceKey(report_, tables[site].stack)][event] += weight.ns;
    }
    wholes_.push_back(events_[event].amount);
    if (NameOf(event) == kCycles) cycles_ = event;
    if (NameOf(event) == kInstructions) instructions_ = event;
  }

  const std::string& NameOf(size_t event) const {
    return report_.tables()[report_.tables()[events_[event].type].name];
  }
  const std::string& UnitOf(size_t event) const {
    return report_.tables()[report_.tables()[events_[event].type].unit];
  }

  std::string AmountText(size_t event, TotalNs amount) const {
    if (UnitOf(event) == "nanoseconds") return FormatDuration(amount);
    const auto count = static_cast<int64_t>(std::min<TotalNs>(amount, INT64_MAX));
    return UnitOf(event) == "bytes" ? FormatSize(count) : FormatCount(count);
  }

  std::optional<double> InstructionsPerCycle(const Amounts& amounts) const {
    if (!cycles_ || !instructions_ || amounts[*cycles_] == 0) return std::nullopt;
    return Share(amounts[*instructions_], amounts[*cycles_]);
  }

  double LargestShare(const Amounts& amounts) const {
    double share = 0;
    for (size_t event = 0; event < amounts.size(); ++event) {
      share = std::max(share, Share(amounts[event], wholes_[event]));
    }
    return share;
  }

  std::vector<uint32_t> Ranked(const std::vector<Amounts>& by_key) const {
    std::vector<uint32_t> keys;
    for (uint32_t key = 0; key < by_key.size(); ++key) {
      if (LargestShare(by_key[key]) > 0) keys.push_back(key);
    }
    std::ranges::stable_sort(keys, std::greater(),
                             [&](uint32_t key) { return LargestShare(by_key[key]); });
    return keys;
  }

  std::string WholeText() const {
    std::vector<std::string> parts;
    for (size_t event = 0; event < events_.size(); ++event) {
      parts.push_back(
          fmt::format("{} {}", AmountText(event, wholes_[event]), KeepStart(NameOf(event), 40)));
    }
    if (const std::optional<double> rate = InstructionsPerCycle(wholes_)) {
      parts.push_back(fmt::format("{:.2f} instructions a cycle", *rate));
    }
    return fmt::format("{}", fmt::join(parts, " · "));
  }

  std::string Table(const std::vector<Amounts>& by_key, const FrameKeys& keys,
                    bool of_lines) const {
    std::vector<Fit> fits(2 * events_.size() + 1, Fit::kRight);
    fits.insert(fits.end(), {Fit::kName, Fit::kLeft});
    std::vector<std::string> titles;
    for (size_t event = 0; event < events_.size(); ++event) {
      titles.insert(titles.end(), {KeepStart(NameOf(event), 24), ""});
    }
    titles.insert(titles.end(),
                  {cycles_ && instructions_ ? "a cycle" : "", "function", of_lines ? "line" : ""});
    TextTable table(std::move(fits));
    table.Heading(titles);
    std::vector<uint32_t> ranked = Ranked(by_key);
    ranked.resize(std::min(ranked.size(), report_.RowLimit(kEventRows)));
    const Tables& tables = report_.tables();
    for (const uint32_t key : ranked) {
      std::vector<TextTable::Cell> cells = Figures(by_key[key]);
      const FrameId frame = keys.examples[key];
      cells.emplace_back(FunctionLabel(tables, tables[frame]),
                         report_.IsOwn(frame) ? Ink::kBold : Ink::kPlain);
      cells.emplace_back(of_lines ? LocationLabel(tables, tables[frame]) : "");
      table.Add(std::move(cells));
    }
    return table.Render(report_.terminal());
  }

  std::vector<TextTable::Cell> Figures(const Amounts& amounts) const {
    const bool has_room = (amounts.size() + 2) * kColumnsPerEvent <= report_.terminal().columns;
    std::vector<TextTable::Cell> cells;
    for (size_t event = 0; event < amounts.size(); ++event) {
      const TotalNs amount = amounts[event];
      cells.emplace_back(amount == 0 ? "-" : AmountText(event, amount));
      const bool has_share = has_room && amount != 0;
      cells.emplace_back(has_share ? Percent(Share(amount, wholes_[event])) : "", Ink::kDim);
    }
    const std::optional<double> rate = InstructionsPerCycle(amounts);
    cells.emplace_back(rate ? fmt::format("{:.2f}", *rate) : "");
    return cells;
  }

  std::string ByName(const Amounts& amounts) const {
    JsonObject object;
    for (size_t event = 0; event < amounts.size(); ++event)
      object.Integer(NameOf(event), amounts[event]);
    return object.str();
  }

  JsonObject AmountsJson(const Amounts& amounts) const {
    JsonObject object;
    object.Raw("events", ByName(amounts));
    if (const std::optional<double> rate = InstructionsPerCycle(amounts)) {
      object.Number("instructions_per_cycle", *rate);
    }
    return object;
  }

  // Those with events, and then those with only time.
  std::vector<std::string> FunctionRows() const {
    const FrameKeys& functions = report_.functions();
    const std::vector<Cost> times = CostByKey(report_.tables(), functions, report_.Stacks());
    std::vector<uint32_t> keys = Ranked(selves_);
    for (uint32_t key = 0; key < times.size(); ++key) {
      const bool ran = times[key].total.ns != 0 || LargestShare(totals_[key]) > 0;
      if (ran && LargestShare(selves_[key]) == 0) keys.push_back(key);
    }
    std::vector<std::string> rows;
    rows.reserve(keys.size());
    for (const uint32_t key : keys) {
      rows.push_back(JsonRow(functions.names[key], times[key].total.ns, times[key].self.ns)
                         .Merge(AmountsJson(selves_[key]))
                         .Raw("total_events", ByName(totals_[key]))
                         .str());
    }
    return rows;
  }

  const Report& report_;
  const std::vector<EventWeights> events_;
  std::vector<Amounts> selves_;  // by function
  std::vector<Amounts> totals_;
  std::vector<Amounts> lines_;
  Amounts wholes_;
  std::optional<size_t> cycles_;
  std::optional<size_t> instructions_;
};

}  // namespace

absl::StatusOr<ViewOutput> EventsView(const Report& report) {
  const EventTables tables(report);
  if (report.options().json) return tables.Json();
  return ViewOutput{tables.empty() ? "No events: none happened, or `record --event` sampled none.\n"
                                   : tables.Text()};
}

}  // namespace perfd
