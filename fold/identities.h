// Threads as people count them. The tables have a new row each time one is renamed or calls exec.
#pragma once

#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "proto/tables.h"

namespace perfd {

// Gives all the rows of one thread the same number, which is below the count of rows. The tables
// may grow meanwhile.
class ThreadIdentities {
 public:
  explicit ThreadIdentities(const Tables& tables) : tables_(&tables) {}

  size_t operator()(ThreadId row) {
    if (Index(row) >= by_row_.size()) CatchUp();
    return by_row_[Index(row)];
  }

 private:
  void CatchUp();

  const Tables* tables_;
  std::vector<uint32_t> by_row_;
  absl::flat_hash_map<std::tuple<StringId, int32_t, int64_t, uint64_t, StringId, TaskId>, uint32_t>
      known_;
};

}  // namespace perfd
