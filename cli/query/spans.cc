#include "cli/query/spans.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace perfd {

Sample Clipped(Sample sample, TimeWindow window) {
  const int64_t end_ns = std::min(sample.time_ns + sample.weight_ns, window.end_ns);
  sample.time_ns = std::max(sample.time_ns, window.begin_ns);
  sample.weight_ns = end_ns - sample.time_ns;
  return sample;
}

Sample PartWithin(const Tables& tables, Sample sample, TimeWindow window) {
  if (tables[sample.site].exact) return Clipped(sample, window);
  if (sample.time_ns < window.begin_ns || sample.time_ns >= window.end_ns) sample.weight_ns = 0;
  return sample;
}

LatencySpread SpreadOf(std::vector<int64_t>& latencies_ns) {
  if (latencies_ns.empty()) return {};
  const size_t count = latencies_ns.size();
  const auto ranked = [&](size_t rank) {
    std::ranges::nth_element(latencies_ns, latencies_ns.begin() + rank);
    return latencies_ns[rank];
  };
  const int64_t low_ns = ranked((count - 1) / 2);
  const double median = std::midpoint(low_ns, ranked(count / 2));
  const double mean = std::accumulate(latencies_ns.begin(), latencies_ns.end(), 0.0) / count;
  double squares = 0;
  for (const int64_t ns : latencies_ns) squares += (ns - mean) * (ns - mean);
  return {median, std::sqrt(squares / count)};
}

SpanThreads::ProcessKey SpanThreads::KeyOf(ThreadId thread) const {
  const Process& process = tables_[tables_[thread].process];
  return {process.host, process.pid};
}

SpanThreads::SpanThreads(const Tables& tables, const std::vector<Span>& spans)
    : tables_(tables), identities_(tables) {
  constexpr int kMaxAncestors = 256;  // reused pids can form a cycle
  for (const Span& span : spans) {
    if (span.whole_process_tree) run_threads_.try_emplace(KeyOf(span.thread));
  }
  if (run_threads_.empty()) return;
  std::map<ProcessKey, int32_t> parents;
  for (const Process& process : tables_.processes) {
    parents.try_emplace({process.host, process.pid}, process.parent_pid);
  }
  for (size_t row = 1; row < tables_.threads.size(); ++row) {
    ProcessKey key = KeyOf(static_cast<ThreadId>(row));
    for (int i = 0; i < kMaxAncestors && key.second != 0 && !run_threads_.contains(key); ++i) {
      key.second = parents[key];
    }
    if (const auto run = run_threads_.find(key); run != run_threads_.end()) {
      run->second.push_back(identities_(static_cast<ThreadId>(row)));
    }
  }
}

std::vector<size_t> SpanThreads::Of(const Span& span) {
  std::vector<size_t> threads;
  if (span.whole_process_tree) threads = run_threads_[KeyOf(span.thread)];
  threads.push_back(identities_(span.thread));
  threads.push_back(identities_(span.end_thread));
  std::ranges::sort(threads);
  threads.erase(std::unique(threads.begin(), threads.end()), threads.end());
  return threads;
}

}  // namespace perfd
