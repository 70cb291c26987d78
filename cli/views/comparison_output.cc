#include "cli/views/comparison_output.h"

#include <algorithm>
#include <functional>

#include <fmt/core.h>

#include "base/units.h"
#include "cli/text/json.h"

namespace perfd {
namespace {

std::string Growth(TotalNs before_ns, TotalNs after_ns) {
  if (before_ns == 0 || after_ns == 0)
    return before_ns == after_ns ? "" : after_ns == 0 ? "gone" : "new";
  return fmt::format("{:+.0f}%", 100 * Share(after_ns - before_ns, before_ns));
}

}  // namespace

std::string ComparisonText(const Comparison& comparison, const Terminal& terminal, size_t rows) {
  const size_t real = std::ranges::count_if(comparison.changes, &Change::significant);
  const std::string verdict = fmt::format(
      "{} before, {} after ({}) · {} beyond noise", FormatDuration(comparison.before_ns),
      FormatDuration(comparison.after_ns), Growth(comparison.before_ns, comparison.after_ns),
      real == 0 ? "no change" : Plural(real, "change"));

  std::vector<Change> shown = comparison.changes;
  constexpr double kLeastShownShare = 0.001;
  std::erase_if(shown, [&](const Change& change) {
    return !change.significant &&
           Share(change.before_ns, comparison.before_ns) < kLeastShownShare &&
           Share(change.after_ns, comparison.after_ns) < kLeastShownShare;
  });
  const auto rest =
      std::stable_partition(shown.begin(), shown.end(), std::mem_fn(&Change::significant));
  std::ranges::stable_sort(rest, shown.end(), std::greater(), [](const Change& change) {
    return std::max(change.before_ns, change.after_ns);
  });
  shown.resize(std::min(shown.size(), rows));
  TextTable table(
      {Fit::kLeft, Fit::kRight, Fit::kRight, Fit::kRight, Fit::kRight, Fit::kRight, Fit::kName});
  table.Heading({"", "before", "share", "after", "share", "time"});
  for (const Change& change : shown) {
    const Ink ink = !change.significant    ? Ink::kDim
                    : change.change_ns > 0 ? Ink::kRed
                                           : Ink::kGreen;
    const auto share = [&](TotalNs ns, TotalNs whole_ns) {
      return change.name == kRunnableRow ? "" : FinePercent(Share(ns, whole_ns));
    };
    table.Add({{!change.significant    ? ""
                : change.change_ns > 0 ? "▲ more"
                                       : "▼ less",
                ink},
               FormatDuration(change.before_ns),
               share(change.before_ns, comparison.before_ns),
               FormatDuration(change.after_ns),
               share(change.after_ns, comparison.after_ns),
               {Growth(change.before_ns, change.after_ns), ink},
               {change.name, change.significant ? Ink::kBold : Ink::kPlain}});
  }
  return terminal.Paragraph(verdict, Ink::kBold) + "\n" + table.Render(terminal);
}

std::string ComparisonJson(const Comparison& comparison) {
  std::vector<std::string> rows;
  rows.reserve(comparison.changes.size());
  for (const Change& change : comparison.changes) {
    rows.push_back(JsonObject()
                       .Text("name", change.name)
                       .Integer("before_ns", change.before_ns)
                       .Integer("after_ns", change.after_ns)
                       .Integer("change_ns", change.change_ns)
                       .Integer("noise_ns", change.noise_ns)
                       .Integer("growth_ns", change.growth_ns)
                       .Bool("significant", change.significant)
                       .str());
  }
  return JsonObject()
             .Integer("before_ns", comparison.before_ns)
             .Integer("after_ns", comparison.after_ns)
             .Raw("rows", JsonArray(rows, ",\n"))
             .str() +
         "\n";
}

}  // namespace perfd
