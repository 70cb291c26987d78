// What a query needs to know of a run of segments without reading them.
#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "base/status.h"
#include "proto/tables.h"

namespace perfd {
namespace pb {
class HistoryRequest;
}

// What it costs to read a run of segments.
struct RollUpSize {
  int64_t segment_rows = 0;   // as they are
  int64_t rows = 0;           // as totals; 0 if the roll-up has none
  bool has_format_1 = false;  // so they were stored when roll-ups took no part of --max-disk
};

class RollUpIndex {
 public:
  static absl::StatusOr<RollUpIndex> Parse(const std::string& bytes);
  std::string Serialize() const;

  void AddProcess(const Tables& tables, const Process& process);
  void AddMergedIds(std::vector<int32_t> ids);
  // All but `size.rows`.
  void Add(const RollUpIndex& part);

  // False only if no process matches the request's filter.
  bool MayMatch(const pb::HistoryRequest& request) const;
  // Whether the totals sum a thread or process that the request names with others.
  bool MergesAnyOf(const pb::HistoryRequest& request) const;

  RollUpSize size;

 private:
  std::set<std::array<std::string, 4>> programs_;  // name, cgroup, unit, container
  // In any order, with repeats.
  std::vector<int32_t> pids_;
  std::vector<int32_t> merged_ids_;
};

}  // namespace perfd
