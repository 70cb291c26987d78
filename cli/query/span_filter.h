// --span and --slow. A span comes after its samples, and is slow only beside the others of its
// name, so the source is read once to find the spans, and again to keep their time.
#pragma once

#include <vector>

#include "cli/filter/filters.h"
#include "cli/query/spans.h"
#include "cli/query/thread_directory.h"
#include "cli/source/source.h"

namespace perfd {

class SpanFilter {
 public:
  SpanFilter(const Filters& filters, ThreadDirectory& threads)
      : wanted_(filters.spans), only_slow_(filters.slow), threads_(threads) {}

  // The first reading.
  void Survey(const DecodedBatch& decoded);
  size_t spans_held() const { return spans_.size(); }
  absl::Status Choose(Warnings& warnings);

  // Leaves the chosen spans, and the time inside them.
  void Apply(DecodedBatch& decoded);

 private:
  std::vector<bool> ChooseNamesOfSpans(Warnings& warnings) const;
  bool IsChosen(StringId name, const Span& span) const;
  void KeepTimeInside(const Tables& tables, std::vector<Sample>& samples);

  std::vector<std::string> wanted_;
  bool only_slow_;
  ThreadDirectory& threads_;
  TableBuilder names_;
  std::vector<Span> spans_;                       // their threads are the directory's
  std::vector<double> thresholds_ns_;             // by name: a span is chosen if it takes longer
  std::vector<std::vector<TimeWindow>> windows_;  // by identity, in order and apart
};

}  // namespace perfd
