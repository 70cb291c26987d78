// What a user who is not in the daemon's group may ask for, and how much. The probes decide which
// processes are theirs (bpf/owner.h).
#pragma once

#include <map>
#include <mutex>

#include "base/status.h"
#include "daemon/server/caller.h"

namespace perfd {

// Refuses what would cost other users, and narrows the rest to the caller's own processes.
absl::Status ConfineToOwner(const Caller& caller, CaptureOptions& options);

// The daemon's CPU time that each user may spend on starting captures and reading history. A
// running capture has its own budget. Thread-safe.
class Allowances {
 public:
  absl::Status Check(uint32_t uid, int64_t now_ns);
  void Charge(uint32_t uid, int64_t cpu_ns, int64_t now_ns);

 private:
  std::mutex mutex_;
  std::map<uint32_t, int64_t> repaid_ns_;  // when each user's debt will have been
};

}  // namespace perfd
