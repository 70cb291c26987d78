#include <algorithm>

#include "base/units.h"
#include "cli/query/stack_matcher.h"
#include "cli/views/views.h"

namespace perfd {

absl::StatusOr<ViewOutput> CategoriesView(const Report& report) {
  if (report.options().categories.empty()) {
    return absl::InvalidArgumentError("this view needs --category NAME=REGEX");
  }
  // Each category takes what the earlier ones left. A name that is given again gains a pattern.
  std::vector<Weight> left = report.Stacks();
  std::vector<std::pair<std::string, Weight>> chunks;
  for (const Category& category : report.options().categories) {
    auto chunk = std::ranges::find(chunks, category.name, [](auto& entry) { return entry.first; });
    if (chunk == chunks.end()) chunk = chunks.emplace(chunk, category.name, Weight{});
    std::vector<bool> frames;
    for (const Frame& frame : report.tables().frames) {
      frames.push_back(category.pattern.Matches(report.tables(), frame));
    }
    std::vector<bool> matches;
    MarkStacksContaining(
        report.tables(), [&](FrameId id) { return frames[Index(id)]; }, matches);
    for (size_t id = 0; id < left.size(); ++id) {
      if (matches[id]) chunk->second += std::exchange(left[id], {});
    }
  }
  chunks.emplace_back("[other]", Sum(left));

  ViewOutput output;
  TextTable table({Fit::kKeepStart, Fit::kRight, Fit::kLeft, Fit::kRight, Fit::kLeft});
  for (const auto& [name, weight] : chunks) {
    const double share = Share(weight.ns, report.whole().ns);
    table.Add({name,
               FinePercent(share),
               {Margin(weight, report.whole()), Ink::kDim},
               FormatDuration(weight.ns),
               Bar(share, 40)});
    output.rows.push_back(JsonRow(name, weight.ns, weight.ns)
                              .Number("self_margin", ShareMargin(weight, report.whole()))
                              .str());
  }
  output.text = table.Render(report.terminal());
  return output;
}

}  // namespace perfd
