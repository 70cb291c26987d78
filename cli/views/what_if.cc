#include "cli/views/what_if.h"

#include <fmt/format.h>

#include "base/units.h"
#include "cli/views/cause_text.h"
#include "cli/views/flat.h"
#include "cli/views/heading.h"

namespace perfd {
namespace {

constexpr double kLargeGain = 0.3;
constexpr double kNoGain = 0.01;

double GainOf(const WhatIf& what_if, int64_t predicted_ns) {
  return Share(what_if.elapsed_ns() - predicted_ns, what_if.elapsed_ns());
}

std::vector<std::string> CaveatsOf(const WhatIf& what_if, const Prediction& prediction) {
  std::vector<std::string> caveats;
  if (prediction.with_deletions) {
    caveats.emplace_back(
        "Deleting the synced files is shortened too, since that is slow only once they are on the "
        "disk.");
  }
  if (GainOf(what_if, prediction.predicted_ns) >= kLargeGain) {
    caveats.emplace_back(
        "A large gain may be hopeful: a wait that never happened in this run left no trace, and "
        "might happen in a quicker one.");
  }
  if (what_if.outsiders() >= 0.5) {
    caveats.push_back(fmt::format(
        "The run shared its CPUs with about {:.1f} other busy threads, and so does the prediction.",
        what_if.outsiders()));
  }
  return caveats;
}

std::string WhatIfJson(const WhatIf& what_if, const Prediction& prediction,
                       const std::vector<std::string>& rows) {
  std::vector<std::string> notes;
  for (const std::string& caveat : CaveatsOf(what_if, prediction))
    notes.push_back(JsonString(caveat));
  return JsonObject()
             .Integer("elapsed_ns", what_if.elapsed_ns())
             .Integer("predicted_ns", prediction.predicted_ns)
             .Raw("notes", JsonArray(notes))
             .Raw("rows", JsonArray(rows, ",\n"))
             .str() +
         "\n";
}

std::string WithCaveats(const Report& report, const std::string& body, const WhatIf& what_if,
                        const Prediction& prediction) {
  std::string notes;
  for (const std::string& caveat : CaveatsOf(what_if, prediction)) {
    notes += report.terminal().Paragraph(caveat, Ink::kDim);
  }
  return fmt::format("{}\n{}{}{}", HeadingText(report), body, notes.empty() ? "" : "\n", notes);
}

absl::StatusOr<std::string> RenderPrediction(const Report& report, const WhatIf& what_if,
                                             const std::vector<Speedup>& speedups) {
  PERFD_ASSIGN(const Prediction prediction, what_if.Predict(speedups));
  std::vector<std::string> rows;
  TextTable table({Fit::kKeepStart, Fit::kRight, Fit::kRight});
  table.Heading({"change", "takes now, in all threads", "would take"});
  for (size_t i = 0; i < speedups.size(); ++i) {
    const TotalNs ns = prediction.matched_ns[i];
    rows.push_back(JsonObject()
                       .Text("name", speedups[i].pattern.text())
                       .Number("percent", 100 * speedups[i].saved)
                       .Integer("matched_ns", ns)
                       .str());
    table.Add({speedups[i].pattern.text(), FormatDuration(ns),
               FormatDuration(static_cast<TotalNs>((1 - speedups[i].saved) * ns))});
  }
  if (report.options().json) return WhatIfJson(what_if, prediction, rows);
  const double gain = GainOf(what_if, prediction.predicted_ns);
  const std::string lead =
      gain < kNoGain
          ? fmt::format("It would still take {}: that time does not set the elapsed time.",
                        FormatDuration(prediction.predicted_ns))
          : fmt::format("It would take {} instead of {}, which is {} less.",
                        FormatDuration(prediction.predicted_ns),
                        FormatDuration(what_if.elapsed_ns()), Percent(gain));
  return WithCaveats(
      report,
      report.terminal().Paragraph(lead, Ink::kBold) + "\n" + table.Render(report.terminal()),
      what_if, prediction);
}

std::string RenderRanking(const Report& report, const WhatIf& what_if) {
  const std::vector<Opportunity> ranked = what_if.Rank(report.RowLimit(6));
  const CauseWords words(report);
  std::vector<std::string> rows;
  TextTable table({Fit::kRight, Fit::kRight, Fit::kRight, Fit::kKeepStart});
  table.Heading({"if halved", "if gone", "pays up to", "what"});
  const auto outcome = [&](int64_t ns) {
    return fmt::format("{} (-{})", FormatDuration(ns), Percent(GainOf(what_if, ns)));
  };
  for (const Opportunity& one : ranked) {
    const Cause& cause = *one.cause;
    rows.push_back(JsonObject()
                       .Text("name", words.Phrase(cause))
                       .Merge(FrameJson(report.tables(),
                                        cause.frames.empty() ? FrameId{} : cause.frames.front()))
                       .Integer("path_ns", cause.own.ns)
                       .Integer("halved_ns", one.halved_ns)
                       .Integer("predicted_ns", one.removed_ns)
                       .Number("enough_percent", 100 * one.enough)
                       .str());
    const std::string enough = GainOf(what_if, one.removed_ns) < kNoGain ? "no gain"
                               : one.enough > 0.9                        ? "all of it"
                                                  : Percent(one.enough) + " less";
    table.Add({outcome(one.halved_ns),
               outcome(one.removed_ns),
               enough,
               {words.Phrase(cause, 3), Ink::kBold}});
  }
  const Prediction best{ranked.empty() ? what_if.elapsed_ns() : ranked.front().removed_ns};
  if (report.options().json) return WhatIfJson(what_if, best, rows);
  return WithCaveats(
      report,
      fmt::format("What the {} would become with each change, the largest gain first\n{}",
                  FormatDuration(what_if.elapsed_ns()), table.Render(report.terminal())),
      what_if, best);
}

}  // namespace

absl::StatusOr<std::string> RenderWhatIf(const Report& report,
                                         const std::vector<Speedup>& speedups) {
  PERFD_ASSIGN(const WhatIf what_if, WhatIf::Of(report, report.answer()));
  if (speedups.empty()) return RenderRanking(report, what_if);
  return RenderPrediction(report, what_if, speedups);
}

}  // namespace perfd
