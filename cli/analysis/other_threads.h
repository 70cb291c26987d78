// Follows an operation's waits to the threads that ended them.
#pragma once

#include <optional>
#include <string>

#include "cli/analysis/breakdown.h"
#include "cli/analysis/evidence.h"
#include "cli/analysis/schedule.h"

namespace perfd {

// What another thread was doing while the operation's own waited for it.
struct OtherThread {
  std::string function;
  Resource resource{};
  ThreadId thread{};
  SiteId example{};
};

// The breakdown must outlive it.
class OtherThreads {
 public:
  explicit OtherThreads(const Breakdown& breakdown) : breakdown_(breakdown) {}

  // What grew the most on the paths of the slow operations, beside the fast ones', behind waits
  // that `is_blamed` takes. Nothing unless that is most of `excess_ns`, the growth of those waits.
  std::optional<OtherThread> Behind(const std::function<bool(const Site&)>& is_blamed,
                                    std::span<const Span> slow, std::span<const Span> fast,
                                    int64_t excess_ns);

 private:
  const Breakdown& breakdown_;
  std::optional<Schedule> schedule_;
};

}  // namespace perfd
