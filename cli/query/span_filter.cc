#include "cli/query/span_filter.h"

#include <algorithm>
#include <cmath>

namespace perfd {
namespace {

// Sorts them, and joins those that overlap.
void Unite(std::vector<TimeWindow>& windows) {
  std::ranges::sort(windows, {}, &TimeWindow::begin_ns);
  size_t count = 0;
  for (const TimeWindow window : windows) {
    if (count == 0 || window.begin_ns > windows[count - 1].end_ns) windows[count++] = window;
    windows[count - 1].end_ns = std::max(windows[count - 1].end_ns, window.end_ns);
  }
  windows.resize(count);
}

}  // namespace

void SpanFilter::Survey(const DecodedBatch& decoded) {
  // A run takes in its descendants' threads, so the directory must know them all.
  for (const Sample& sample : decoded.batch.samples) threads_.RowOf(sample.thread);
  TableImporter import(decoded.tables, names_);
  for (Span span : decoded.batch.spans) {
    span.name = import(span.name);
    span.thread = threads_.RowOf(span.thread);
    span.end_thread = threads_.RowOf(span.end_thread);
    spans_.push_back(span);
  }
}

std::vector<bool> SpanFilter::ChooseNamesOfSpans(Warnings& warnings) const {
  const std::vector<std::string>& strings = names_.tables().strings;
  const std::vector<std::string_view> names(strings.begin() + 1, strings.end());
  std::vector<bool> chosen(strings.size(), wanted_.empty());
  for (const std::string& wanted : wanted_) {
    const std::vector<bool> matches = ChooseNames(names, wanted);
    if (std::find(matches.begin(), matches.end(), true) == matches.end()) {
      warnings.push_back(MatchesNothing("--span", wanted));
    }
    for (size_t i = 0; i < matches.size(); ++i) chosen[i + 1] = chosen[i + 1] || matches[i];
  }
  return chosen;
}

absl::Status SpanFilter::Choose(Warnings& warnings) {
  if (spans_.empty()) {
    return absl::FailedPreconditionError(
        "--span and --slow need operations, and there are none; record with --span-function, "
        "--repeat or marks in the program");
  }
  const std::vector<bool> chosen = ChooseNamesOfSpans(warnings);
  std::vector<std::vector<int64_t>> latencies_ns(chosen.size());
  for (const Span& span : spans_) {
    if (only_slow_) latencies_ns[Index(span.name)].push_back(LatencyNs(span));
  }
  for (size_t name = 0; name < chosen.size(); ++name) {
    const double slow_ns = only_slow_ ? SlowThresholdNs(std::move(latencies_ns[name])) : -HUGE_VAL;
    thresholds_ns_.push_back(chosen[name] ? slow_ns : HUGE_VAL);
  }

  SpanThreads span_threads(threads_.tables(), spans_);
  windows_.resize(threads_.tables().threads.size());
  for (const Span& span : std::exchange(spans_, {})) {
    if (!IsChosen(span.name, span)) continue;
    for (const size_t thread : span_threads.Of(span)) {
      windows_[thread].push_back({span.begin_ns, span.end_ns});
    }
  }
  std::ranges::for_each(windows_, Unite);
  return absl::OkStatus();
}

bool SpanFilter::IsChosen(StringId name, const Span& span) const {
  return Index(name) < thresholds_ns_.size() && LatencyNs(span) > thresholds_ns_[Index(name)];
}

void SpanFilter::KeepTimeInside(const Tables& tables, std::vector<Sample>& samples) {
  for (const Sample& sample : std::exchange(samples, {})) {
    const std::vector<TimeWindow>& own = GrowTo(windows_, threads_.IdentityOf(sample.thread));
    auto window = std::ranges::upper_bound(own, sample.time_ns, {}, &TimeWindow::end_ns);
    for (; window != own.end() && window->begin_ns < sample.time_ns + sample.weight_ns; ++window) {
      const Sample piece = PartWithin(tables, sample, *window);
      if (piece.weight_ns > 0) samples.push_back(piece);
    }
  }
}

void SpanFilter::Apply(DecodedBatch& decoded) {
  Batch& batch = decoded.batch;
  TableImporter import(decoded.tables, names_);
  std::erase_if(batch.spans, [&](const Span& span) { return !IsChosen(import(span.name), span); });
  KeepTimeInside(decoded.tables, batch.samples);
  KeepTimeInside(decoded.tables, batch.task_samples);
  std::erase_if(batch.events, [&](const EventSample& event) {
    const std::vector<TimeWindow>& own = GrowTo(windows_, threads_.IdentityOf(event.thread));
    const auto window = std::ranges::upper_bound(own, event.time_ns, {}, &TimeWindow::end_ns);
    return window == own.end() || window->begin_ns > event.time_ns;
  });
  batch.totals.clear();
  batch.task_totals.clear();
}

}  // namespace perfd
