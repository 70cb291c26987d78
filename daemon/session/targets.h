// The processes that a capture was asked for, watched so that it can end with them.
#pragma once

#include <cstdint>
#include <vector>

#include "base/owner.h"
#include "base/status.h"

namespace perfd {

class Targets {
 public:
  // Fails, with the remedy, unless each pid is a living process.
  static absl::StatusOr<Targets> Watch(const std::vector<int32_t>& pids);

  // Sleeps until `wake_fd` is readable, a target exits, or the time passes.
  void Wait(int wake_fd, int64_t timeout_ns);

  // False if there never were any.
  bool all_exited() const { return any_ && living_.empty(); }

 private:
  std::vector<UniqueFd> living_;
  bool any_ = false;
};

}  // namespace perfd
