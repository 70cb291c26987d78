#include "cli/web/base_profile.h"

#include "cli/views/comparison_output.h"

namespace perfd {
namespace {

constexpr size_t kChangesShown = 30;

// By function: 1 if it grew beyond noise, -1 if it shrank, or 0.
std::string TrendsJson(const Comparison& comparison, const CodeTables& code) {
  absl::flat_hash_map<std::string_view, int> trends;
  for (const Change& change : comparison.changes) {
    if (change.significant) trends[change.name] = change.change_ns > 0 ? 1 : -1;
  }
  PageColumn column;
  for (const std::string_view name : code.FunctionNames()) {
    column.Add(trends.contains(name) ? trends.at(name) : 0);
  }
  return column.Json();
}

}  // namespace

BaseProfile::BaseProfile(const Report& base, const Report& report) : base_(base) {
  const auto with_idle = [](const Report& side) {
    return Breakdown(side.shared_profile(), side.options().code.own_paths, /*folds_idle=*/false);
  };
  const Breakdown before = with_idle(base);
  const Breakdown after = with_idle(report);
  by_place_ = Compare(before, after, {});
  inclusive_ = Compare(before, after, {.inclusive = true});
}

JsonObject BaseProfile::Json(const PageLanes& lanes, PageSites& sites,
                             const CodeTables& code) const {
  PageSites::Importer import(base_, sites, /*is_base=*/true);
  const std::string totals = lanes.BaseTotalsJson(PageLanes(base_), std::ref(import));
  JsonObject trends;
  trends.Raw("self", TrendsJson(by_place_, code)).Raw("total", TrendsJson(inclusive_, code));
  return JsonObject()
      .Number("lengthFactor", inclusive_.length_factor)
      .Raw("totals", totals)
      .Raw("trends", trends.str());
}

std::string BaseProfile::Text() const {
  return ComparisonText(by_place_, base_.terminal(), kChangesShown);
}

}  // namespace perfd
