#include "cli/jobs/scale_output.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/text/columns.h"
#include "cli/views/call_path.h"

namespace perfd {
namespace {

constexpr size_t kSpeedupColumns = 40;
constexpr size_t kLaggardRows = 8;

std::string SpeedupBar(double speedup, double ideal, double longest) {
  std::string bar = Bar(speedup / longest, kSpeedupColumns);
  const size_t ideal_columns = std::lround(kSpeedupColumns * ideal / longest);
  for (size_t column = Columns(bar); column < ideal_columns; ++column) bar += "░";
  return bar;
}

std::string RunsText(const Scaling& scaling, const Terminal& terminal) {
  const double fewest = scaling.runs.front().count;
  const double longest =
      std::max(scaling.runs.back().count / fewest,
               std::ranges::max(scaling.runs, {}, &Scaling::Run::speedup).speedup);
  TextTable table({Fit::kRight, Fit::kRight, Fit::kRight, Fit::kLeft, Fit::kRight, Fit::kLeft});
  table.Heading({scaling.unit + "s", "wall time", "speed-up", "█ real ░ ideal", "efficiency"});
  for (const Scaling::Run& run : scaling.runs) {
    const Ink ink = run.efficiency >= scaling.least_efficiency ? Ink::kGreen : Ink::kYellow;
    table.Add({FormatCount(run.count),
               FormatDuration(run.wall_ns),
               fmt::format("{:.2f}×", run.speedup),
               SpeedupBar(run.speedup, run.count / fewest, longest),
               Percent(run.efficiency),
               {Bar(run.efficiency, 10), ink}});
  }
  return table.Render(terminal);
}

std::string DisturbedVerdict(const Scaling& scaling) {
  const auto delayed_share = [](const Scaling::Run& run) {
    return Share(run.delay_ns, run.wall_ns);
  };
  const Scaling::Run worst = std::ranges::max(scaling.runs, {}, delayed_share);
  return fmt::format(
      "No conclusion: other work on the same CPUs may account for {} of the time on {}, which is "
      "enough to change the answer. Run it again on idle CPUs.",
      Percent(delayed_share(worst)), Plural(worst.count, scaling.unit));
}

std::string ScaleVerdict(const Scaling& scaling) {
  if (!scaling.conclusive) return DisturbedVerdict(scaling);
  std::string text =
      fmt::format("Use {}: the most that stay{} at least {} efficient.",
                  Plural(scaling.recommended, scaling.unit), scaling.recommended == 1 ? "s" : "",
                  Percent(scaling.least_efficiency));
  constexpr double kLeastSerialFraction = 0.005;
  if (scaling.serial_fraction < kLeastSerialFraction) {
    return text + " No serial part shows in these runs.";
  }
  if (scaling.serial_bounds.least < kLeastSerialFraction) {
    return text + " No serial part shows that other work on its CPUs could not explain.";
  }
  return text + fmt::format(
                    " About {} of the work is serial, so no number of {}s is more than "
                    "{:.1f} times as fast as one.",
                    Percent(scaling.serial_fraction), scaling.unit, 1 / scaling.serial_fraction);
}

std::string LaggardsText(const Scaling& scaling, const Terminal& terminal) {
  if (scaling.laggards.empty()) return {};
  TextTable table({Fit::kRight, Fit::kRight, Fit::kLeft, Fit::kName, Fit::kLeft});
  table.Heading({Plural(scaling.runs.front().count, scaling.unit),
                 Plural(scaling.runs.back().count, scaling.unit)});
  for (const Laggard& laggard :
       std::span(scaling.laggards).first(std::min(scaling.laggards.size(), kLaggardRows))) {
    table.Add({FormatDuration(laggard.before_ns),
               FormatDuration(laggard.after_ns),
               laggard.state,
               {laggard.path.front(), Ink::kBold},
               laggard.location});
    const std::string callers = CalledFrom(laggard.path);
    if (!callers.empty()) table.Note(2, {callers, Ink::kDim});
  }
  return "\nWall time that does not shrink\n" + table.Render(terminal);
}

}  // namespace

std::string ScaleText(const Scaling& scaling, const Terminal& terminal) {
  return fmt::format("{}\n{}{}", terminal.Paragraph(ScaleVerdict(scaling), Ink::kBold),
                     RunsText(scaling, terminal), LaggardsText(scaling, terminal));
}

std::string ScaleJson(const Scaling& scaling) {
  std::vector<std::string> runs;
  runs.reserve(scaling.runs.size());
  for (const Scaling::Run& run : scaling.runs) {
    runs.push_back(JsonObject()
                       .Integer("cores", run.count)
                       .Integer("wall_ns", run.wall_ns)
                       .Number("speedup", run.speedup)
                       .Number("efficiency", run.efficiency)
                       .str());
  }
  std::vector<std::string> laggards;
  for (const Laggard& laggard : scaling.laggards) {
    std::vector<std::string> stack(laggard.path.size());
    std::ranges::transform(laggard.path, stack.rbegin(), JsonString);
    laggards.push_back(JsonObject()
                           .Text("function", laggard.path.front())
                           .TextOrNull("location", laggard.location)
                           .Text("state", laggard.state)
                           .Integer("before_ns", laggard.before_ns)
                           .Integer("after_ns", laggard.after_ns)
                           .Raw("stack", JsonArray(stack))
                           .str());
  }
  return JsonObject()
             .Text("unit", scaling.unit + "s")
             .Raw("runs", JsonArray(runs, ",\n"))
             .Number("serial_fraction", scaling.serial_fraction)
             .Integer("recommended_cores", scaling.recommended)
             .Bool("conclusive", scaling.conclusive)
             .Raw("serial_fraction_bounds", JsonObject()
                                                .Number("least", scaling.serial_bounds.least)
                                                .Number("most", scaling.serial_bounds.most)
                                                .str())
             .Raw("not_shrinking", JsonArray(laggards, ",\n"))
             .str() +
         "\n";
}

}  // namespace perfd
