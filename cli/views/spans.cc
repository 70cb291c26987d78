#include <algorithm>
#include <numeric>

#include <fmt/ranges.h>

#include "base/units.h"
#include "cli/analysis/operations.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

constexpr size_t kSpanRows = 20;

// The operations of one name.
struct SpanSummary {
  std::string name;
  std::vector<int64_t> latencies_ns;
  TotalNs total_ns = 0;
  TotalNs self_ns = 0;                           // of the samples that no shorter operation holds
  std::map<std::string_view, TotalNs> split_ns;  // by state, or by the reason for blocking

  int64_t At(double fraction) const { return Quantile(latencies_ns, fraction); }
  int64_t Slow() const {
    const double threshold_ns = SlowThresholdNs(latencies_ns);
    return std::ranges::count_if(latencies_ns, [&](int64_t ns) { return ns > threshold_ns; });
  }
};

std::string_view PartOfSplit(const Site& site) {
  if (site.state != State::kBlocked) return Name(site.state);
  return Name(site.reason == Reason::kNone ? Reason::kOther : site.reason);
}

std::vector<SpanSummary> SummarizeSpans(const Profile& profile) {
  OperationIndex index(profile);
  std::vector<Span> spans = profile.spans;
  std::ranges::stable_sort(spans, {}, LatencyNs);
  std::vector<int64_t> given_ns(profile.samples.size());
  std::map<StringId, SpanSummary> by_name;
  for (const Span& span : spans) {
    SpanSummary& summary = by_name[span.name];
    summary.latencies_ns.push_back(LatencyNs(span));
    summary.total_ns += LatencyNs(span);
    for (const auto& [number, ns] : index.PiecesOf(span)) {
      const Sample& sample = profile.samples[number];
      const int64_t own_ns = std::min(ns, sample.weight_ns - given_ns[number]);
      given_ns[number] += own_ns;
      summary.self_ns += own_ns;
      summary.split_ns[PartOfSplit(profile.tables()[sample.site])] += ns;
    }
  }
  std::vector<SpanSummary> summaries;
  for (auto& [name, summary] : by_name) {
    summary.name = profile.tables()[name];
    summaries.push_back(std::move(summary));
  }
  std::ranges::stable_sort(summaries, std::greater(), &SpanSummary::total_ns);
  return summaries;
}

std::string SplitText(const SpanSummary& summary) {
  std::vector<std::pair<TotalNs, std::string_view>> parts;
  TotalNs all_ns = 0;
  for (const auto& [part, ns] : summary.split_ns) {
    parts.emplace_back(ns, part);
    all_ns += ns;
  }
  std::ranges::sort(parts, std::greater());
  std::vector<std::string> words;
  for (const auto& [ns, part] : parts) {
    const double share = Share(ns, all_ns);
    if (share >= 0.005) words.push_back(fmt::format("{} {}", Percent(share), part));
  }
  return words.empty() ? "no samples" : fmt::format("{}", fmt::join(words, " · "));
}

std::string SpansText(const Report& report, const std::vector<SpanSummary>& summaries) {
  if (summaries.empty()) {
    return report.terminal().Paragraph(
        "There are no operations; record with --span-function, --repeat or marks in the program.");
  }
  std::vector<Fit> fits(8, Fit::kRight);
  fits.front() = Fit::kName;
  TextTable table(fits);
  table.Heading({"operation", "count", "slow", "median", "p90", "p99", "longest", "total"});
  const size_t shown = std::min(summaries.size(), report.RowLimit(kSpanRows));
  for (const SpanSummary& summary : std::span(summaries).first(shown)) {
    table.Add({{summary.name, Ink::kBold},
               FormatCount(std::ssize(summary.latencies_ns)),
               FormatCount(summary.Slow()),
               FormatDuration(summary.At(0.5)),
               FormatDuration(summary.At(0.9)),
               FormatDuration(summary.At(0.99)),
               FormatDuration(summary.At(1)),
               FormatDuration(summary.total_ns)});
    table.Note(0, "  " + SplitText(summary));
  }
  if (shown < summaries.size()) {
    table.Add({{fmt::format("{} more", summaries.size() - shown), Ink::kDim}});
  }
  return table.Render(report.terminal());
}

}  // namespace

absl::StatusOr<ViewOutput> SpansView(const Report& report) {
  const std::vector<SpanSummary> summaries = SummarizeSpans(report.profile());
  if (!report.options().json) return ViewOutput{SpansText(report, summaries)};
  ViewOutput output;
  TotalNs outside_ns = report.whole().ns;
  for (const SpanSummary& summary : summaries) {
    outside_ns -= summary.self_ns;
    JsonObject split;
    for (const auto& [part, ns] : summary.split_ns) split.Integer(part, ns);
    output.rows.push_back(JsonRow(summary.name, summary.total_ns, summary.self_ns)
                              .Integer("count", std::ssize(summary.latencies_ns))
                              .Integer("slow", summary.Slow())
                              .Integer("median_ns", summary.At(0.5))
                              .Integer("p90_ns", summary.At(0.9))
                              .Integer("p99_ns", summary.At(0.99))
                              .Integer("max_ns", summary.At(1))
                              .Raw("split_ns", split.str())
                              .str());
  }
  if (outside_ns > 0) {
    output.rows.push_back(JsonRow("[outside]", outside_ns, outside_ns).Integer("count", 0).str());
  }
  return output;
}

}  // namespace perfd
