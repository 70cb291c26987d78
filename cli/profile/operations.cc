#include "cli/profile/operations.h"

#include <algorithm>
#include <cmath>

namespace perfd {

int64_t Quantile(std::vector<int64_t> values, double fraction) {
  if (values.empty()) return 0;
  const auto rank = static_cast<int64_t>(std::ceil(fraction * std::ssize(values)));
  const auto at = values.begin() + std::clamp<int64_t>(rank - 1, 0, std::ssize(values) - 1);
  std::ranges::nth_element(values, at);
  return *at;
}

std::map<StringId, std::vector<Span>> SpansByName(const std::vector<Span>& spans) {
  std::map<StringId, std::vector<Span>> by_name;
  for (const Span& span : spans) by_name[span.name].push_back(span);
  return by_name;
}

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

OperationIndex::OperationIndex(const Profile& profile)
    : profile_(profile),
      identities_(profile.tables()),
      timelines_(profile.tables().threads.size()) {
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const Sample& sample = profile.samples[i];
    std::vector<Entry>& timeline = timelines_[identities_(sample.thread)];
    const int64_t end_ns = sample.time_ns + sample.weight_ns;
    timeline.push_back({i, timeline.empty() ? end_ns : std::max(end_ns, timeline.back().reach_ns)});
  }
  FindThreadsOfRuns();
}

OperationIndex::ProcessKey OperationIndex::KeyOf(ThreadId thread) const {
  const Process& process = profile_.tables()[profile_.tables()[thread].process];
  return {process.host, process.pid};
}

void OperationIndex::FindThreadsOfRuns() {
  constexpr int kMaxAncestors = 256;  // reused pids can form a cycle
  for (const Span& span : profile_.spans) {
    if (span.whole_process_tree) run_threads_.try_emplace(KeyOf(span.thread));
  }
  if (run_threads_.empty()) return;
  std::map<ProcessKey, int32_t> parents;
  for (const Process& process : profile_.tables().processes) {
    parents.try_emplace({process.host, process.pid}, process.parent_pid);
  }
  for (size_t row = 1; row < profile_.tables().threads.size(); ++row) {
    ProcessKey key = KeyOf(static_cast<ThreadId>(row));
    for (int i = 0; i < kMaxAncestors && key.second != 0 && !run_threads_.contains(key); ++i) {
      key.second = parents[key];
    }
    if (const auto run = run_threads_.find(key); run != run_threads_.end()) {
      run->second.push_back(identities_(static_cast<ThreadId>(row)));
    }
  }
}

std::vector<size_t> OperationIndex::ThreadsOf(const Span& span) {
  std::vector<size_t> threads;
  if (span.whole_process_tree) threads = run_threads_[KeyOf(span.thread)];
  threads.push_back(identities_(span.thread));
  threads.push_back(identities_(span.end_thread));
  std::ranges::sort(threads);
  threads.erase(std::unique(threads.begin(), threads.end()), threads.end());
  return threads;
}

std::vector<OperationIndex::Piece> OperationIndex::PiecesOf(const Span& span) {
  std::vector<Piece> pieces;
  for (const size_t thread : ThreadsOf(span)) {
    const std::vector<Entry>& timeline = timelines_[thread];
    for (auto entry = std::ranges::upper_bound(timeline, span.begin_ns, {}, &Entry::reach_ns);
         entry != timeline.end() && profile_.samples[entry->sample].time_ns < span.end_ns;
         ++entry) {
      const Sample part = PartWithin(profile_.tables(), profile_.samples[entry->sample],
                                     {span.begin_ns, span.end_ns});
      if (part.weight_ns > 0) pieces.push_back({entry->sample, part.weight_ns});
    }
  }
  return pieces;
}

}  // namespace perfd
