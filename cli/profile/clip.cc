#include "cli/profile/clip.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "cli/profile/operations.h"

namespace perfd {
namespace {

using Windows = std::vector<TimeWindow>;

void ClipMemory(std::vector<MemoryReading>& readings, TimeWindow window) {
  std::map<ProcessId, int64_t> at_start;
  for (const MemoryReading& reading : readings) {
    if (reading.time_ns < window.begin_ns) at_start[reading.process] = reading.rss_bytes;
  }
  std::vector<MemoryReading> kept;
  for (const auto& [process, bytes] : at_start) {
    if (bytes != 0) kept.push_back({process, window.begin_ns, bytes});
  }
  for (const MemoryReading& reading : readings) {
    if (reading.time_ns >= window.begin_ns && reading.time_ns <= window.end_ns) {
      kept.push_back(reading);
    }
  }
  readings = std::move(kept);
}

// Sorts them, and joins those that overlap.
void Unite(Windows& windows) {
  std::ranges::sort(windows, {}, &TimeWindow::begin_ns);
  Windows united;
  for (const TimeWindow& window : windows) {
    if (united.empty() || window.begin_ns > united.back().end_ns) united.push_back(window);
    united.back().end_ns = std::max(united.back().end_ns, window.end_ns);
  }
  windows = std::move(united);
}

// By thread identity.
std::vector<Windows> SpanWindows(const Profile& profile, OperationIndex& index) {
  std::vector<Windows> windows(profile.tables().threads.size());
  for (const Span& span : profile.spans) {
    for (const size_t thread : index.ThreadsOf(span)) {
      windows[thread].push_back({span.begin_ns, span.end_ns});
    }
  }
  for (Windows& own : windows) Unite(own);
  return windows;
}

}  // namespace

void ClipToWindow(Profile& profile, TimeWindow window) {
  for (Sample& sample : profile.samples) sample = Clipped(sample, window);
  std::erase_if(profile.samples, [](const Sample& sample) { return sample.weight_ns <= 0; });
  std::erase_if(profile.spans, [&](const Span& span) {
    return span.begin_ns < window.begin_ns || span.end_ns > window.end_ns;
  });
  ClipMemory(profile.memory, window);
  if (window.begin_ns > profile.begin_ns || window.end_ns < profile.end_ns) {
    profile.calls.clear();  // they have no instants, and would no longer be exact
  }
  profile.begin_ns = std::min(std::max(profile.begin_ns, window.begin_ns), profile.end_ns);
  profile.end_ns = std::max(std::min(profile.end_ns, window.end_ns), profile.begin_ns);
  RecountLedgers(profile);
}

void ClipToSpans(Profile& profile) {
  OperationIndex index(profile);
  const std::vector<Windows> windows = SpanWindows(profile, index);
  std::vector<Sample> pieces;
  for (const Sample& sample : profile.samples) {
    const Windows& own = windows[index.IdentityOf(sample.thread)];
    auto window = std::ranges::upper_bound(own, sample.time_ns, {}, &TimeWindow::end_ns);
    for (; window != own.end() && window->begin_ns < sample.time_ns + sample.weight_ns; ++window) {
      if (const Sample piece = PartWithin(profile.tables(), sample, *window); piece.weight_ns > 0) {
        pieces.push_back(piece);
      }
    }
  }
  profile.samples = std::move(pieces);
  RecountLedgers(profile);
}

double SlowThresholdNs(std::vector<int64_t> latencies_ns, double k) {
  if (latencies_ns.empty()) return 0;
  std::ranges::sort(latencies_ns);
  const size_t count = latencies_ns.size();
  const double median = std::midpoint(latencies_ns[(count - 1) / 2], latencies_ns[count / 2]);
  const double mean = std::accumulate(latencies_ns.begin(), latencies_ns.end(), 0.0) / count;
  double squares = 0;
  for (const int64_t ns : latencies_ns) squares += (ns - mean) * (ns - mean);
  return median + k * std::sqrt(squares / count);
}

void KeepSlowSpans(std::vector<Span>& spans) {
  std::map<StringId, std::vector<int64_t>> latencies;
  for (const Span& span : spans) latencies[span.name].push_back(span.end_ns - span.begin_ns);
  std::map<StringId, double> thresholds;
  for (auto& [name, all] : latencies) thresholds[name] = SlowThresholdNs(std::move(all));
  std::erase_if(spans, [&](const Span& span) {
    return span.end_ns - span.begin_ns <= thresholds[span.name];
  });
}

}  // namespace perfd
