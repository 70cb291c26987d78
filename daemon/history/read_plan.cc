#include "daemon/history/read_plan.h"

#include <algorithm>

#include "proto/control.pb.h"

namespace perfd {
namespace {

// For a segment that has no index yet.
constexpr int64_t kUsualBytesPerRow = 5;

class ReadPlanner {
 public:
  ReadPlanner(std::span<const SegmentFile> segments, RollUpStore& store,
              const pb::HistoryRequest& request)
      : segments_(segments), store_(store), request_(request) {}

  // With roll-ups of the levels below `levels`.
  ReadPlan Plan(int levels) {
    ReadPlan plan;
    for (auto rest = segments_; !rest.empty();) rest = rest.subspan(AddStep(rest, levels, plan));
    return plan;
  }

 private:
  enum class Use : uint8_t { kSkip, kTotals, kParts };

  bool Overlaps(const SegmentFile& segment) const {
    return segment.end_ns >= request_.since_ns() && segment.begin_ns <= request_.until_ns();
  }
  bool IsInside(const SegmentFile& segment) const {
    return segment.begin_ns >= request_.since_ns() && segment.end_ns <= request_.until_ns();
  }

  // Gives the number of segments that it dealt with.
  size_t AddStep(std::span<const SegmentFile> rest, int levels, ReadPlan& plan) {
    if (!Overlaps(rest.front())) return 1;
    int64_t segment_rows = rest.front().size_bytes / kUsualBytesPerRow;
    for (int level = kRollUpLevels - 1; level >= 0; --level) {
      const std::optional<RollUpKey> key = RollUpKeyAt(rest, level);
      const std::optional<RollUpStore::Entry> entry = key ? store_.Find(*key) : std::nullopt;
      if (!key || !entry) continue;
      const std::span<const SegmentFile> run = rest.first(key->count);
      const Use use = UseOf(*key);
      if (use == Use::kSkip) {
        std::ranges::copy_if(run, std::back_inserter(plan.skipped),
                             std::bind_front(&ReadPlanner::Overlaps, this));
        return run.size();
      }
      if (use == Use::kTotals && level < levels && entry->size.rows != 0 &&
          std::ranges::all_of(run, std::bind_front(&ReadPlanner::IsInside, this))) {
        plan.steps.push_back({run, key});
        plan.rows += entry->size.rows;
        return run.size();
      }
      if (level == 0) segment_rows = entry->size.segment_rows;
    }
    plan.steps.push_back({rest.first(1)});
    plan.rows += segment_rows;
    return 1;
  }

  Use UseOf(const RollUpKey& key) {
    if (request_.processes().ByteSizeLong() == 0 && request_.tids().empty()) return Use::kTotals;
    const auto [known, is_new] = uses_.try_emplace(key, Use::kParts);
    if (!is_new) return known->second;
    if (const std::optional<RollUpIndex> index = store_.ReadIndex(key)) {
      if (!index->MergesAnyOf(request_)) known->second = Use::kTotals;
      if (!index->MayMatch(request_)) known->second = Use::kSkip;
    }
    return known->second;
  }

  const std::span<const SegmentFile> segments_;
  RollUpStore& store_;
  const pb::HistoryRequest& request_;
  std::map<RollUpKey, Use> uses_;
};

}  // namespace

ReadPlan PlanRead(std::span<const SegmentFile> segments, RollUpStore& store,
                  const pb::HistoryRequest& request, int64_t quick_rows) {
  ReadPlanner planner(segments, store, request);
  if (!request.totals_suffice()) return planner.Plan(0);
  ReadPlan coarsest = planner.Plan(kRollUpLevels);
  // Where the segments at the edges are most of the work, coarser totals would save little.
  const int64_t most_rows = std::max(quick_rows, coarsest.rows + coarsest.rows / 8);
  for (int levels = 0; levels < kRollUpLevels; ++levels) {
    if (ReadPlan plan = planner.Plan(levels); plan.rows <= most_rows) return plan;
  }
  return coarsest;
}

}  // namespace perfd
