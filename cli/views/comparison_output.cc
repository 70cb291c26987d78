#include "cli/views/comparison_output.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/text/json.h"

namespace perfd {
namespace {

std::string Growth(TotalNs before_ns, TotalNs after_ns) {
  if (before_ns == 0 || after_ns == 0)
    return before_ns == after_ns ? "" : after_ns == 0 ? "gone" : "new";
  return fmt::format("{:+.0f}%", 100 * Share(after_ns - before_ns, before_ns));
}

std::string BeforeAndAfter(std::string_view what, TotalNs before_ns, TotalNs after_ns) {
  return fmt::format("{}: {} before, {} after ({})", what, FormatDuration(before_ns),
                     FormatDuration(after_ns), Growth(before_ns, after_ns));
}

bool IsNotableFactor(double factor) { return std::abs(factor - 1) > 0.1; }

// What differs between the runs as wholes. Empty if nothing does.
std::string CommonChangeText(const Comparison& comparison) {
  if (IsNotableFactor(comparison.length_factor)) {
    return fmt::format(
        "Nearly everything took {:.2f} times as long, as in a recording of another length.",
        comparison.length_factor);
  }
  if (IsNotableFactor(comparison.running_factor)) {
    return fmt::format(
        "A factor of {:.2f} in nearly all running time is put down to the CPUs' speed. If that was "
        "steady, use --absolute.",
        comparison.running_factor);
  }
  return {};
}

std::string ComparisonHeadline(const Comparison& comparison, const Terminal& terminal) {
  const bool timed = comparison.before_elapsed_ns != 0 && comparison.after_elapsed_ns != 0;
  std::string text;
  if (timed) {
    text = terminal.Paragraph(
        BeforeAndAfter("Elapsed", comparison.before_elapsed_ns, comparison.after_elapsed_ns),
        Ink::kBold);
  }
  std::string times = BeforeAndAfter("Thread time", comparison.before_ns, comparison.after_ns);
  const std::string remark = CommonChangeText(comparison);
  const bool totals_moved =
      IsNotableFactor(Share(comparison.after_ns, comparison.before_ns)) ||
      (timed && IsNotableFactor(Share(comparison.after_elapsed_ns, comparison.before_elapsed_ns)));
  const size_t marked = std::ranges::count_if(comparison.changes, &Change::significant);
  std::string rest;
  if (marked > 0) {
    times += fmt::format(" · {} beyond noise", Plural(marked, "change"));
  } else if (totals_moved) {
    rest = terminal.Paragraph("No one row explains the totals: each shows no change beyond noise.");
  } else {
    times += " · no change beyond noise";
  }
  text += terminal.Paragraph(times, Ink::kBold);
  if (!remark.empty()) text += terminal.Paragraph(remark);
  return text + rest;
}

}  // namespace

std::string ComparisonText(const Comparison& comparison, const Terminal& terminal, size_t rows) {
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
  return ComparisonHeadline(comparison, terminal) + "\n" + table.Render(terminal);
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
             .Integer("before_elapsed_ns", comparison.before_elapsed_ns)
             .Integer("after_elapsed_ns", comparison.after_elapsed_ns)
             .Bool("same_work", comparison.same_work)
             .Number("length_factor", comparison.length_factor)
             .Number("running_factor", comparison.running_factor)
             .Raw("rows", JsonArray(rows, ",\n"))
             .str() +
         "\n";
}

}  // namespace perfd
