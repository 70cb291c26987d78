#include "cli/analysis/operations.h"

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

OperationIndex::OperationIndex(const Profile& profile)
    : profile_(profile),
      threads_(profile.tables(), profile.spans),
      timelines_(profile.tables().threads.size()) {
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const Sample& sample = profile.samples[i];
    std::vector<Entry>& timeline = timelines_[IdentityOf(sample.thread)];
    const int64_t end_ns = sample.time_ns + sample.weight_ns;
    timeline.push_back({i, timeline.empty() ? end_ns : std::max(end_ns, timeline.back().reach_ns)});
  }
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
