// The page's processes and threads, and their samples.
#pragma once

#include <functional>

#include "cli/views/report.h"

namespace perfd {

class PageLanes {
 public:
  // Numbers a site as the page knows it.
  using SiteRows = std::function<uint32_t(SiteId)>;

  // The busiest processes, and the busiest threads of each, come first. Without instants, threads
  // of one name share a lane. The report must outlive this.
  explicit PageLanes(const Report& report);

  // `timed`, `durationNs`, `processes`, `samples` and `path` of Profile in page/data.js.
  JsonObject Json(const SiteRows& site_rows) const;
  // `totals` of Base. Each of its threads is paired with one of these that has its name.
  std::string BaseTotalsJson(const PageLanes& base, const SiteRows& site_rows) const;

 private:
  struct Lane {
    ThreadId thread{};  // its last row
    bool idle = false;
    TotalNs running_ns = 0;
    std::vector<const Sample*> samples;
    std::vector<Total> totals;
    std::vector<TimeWindow> on_path;
  };
  struct ProcessLanes {
    std::vector<Lane> threads;
    std::vector<const MemoryReading*> memory;
    TotalNs running_ns = 0;
  };
  struct Columns;

  std::vector<Lane> TimedLanes() const;
  std::vector<Lane> UntimedLanes() const;
  std::string ThreadJson(const Lane& lane, const SiteRows& site_rows, Columns& columns) const;
  // In the page's order.
  std::vector<const Lane*> AllThreads() const;

  const Report& report_;
  std::vector<ProcessLanes> processes_;
};

}  // namespace perfd
