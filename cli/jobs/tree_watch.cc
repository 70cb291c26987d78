#include "cli/jobs/tree_watch.h"

#include <dirent.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include <fmt/format.h>

#include "base/file.h"
#include "base/units.h"

namespace perfd {
namespace {

constexpr int64_t kShortestPauseNs = 10 * kMillisecond;
constexpr int64_t kPausePerCost = 100;

// None if its process has gone.
std::vector<int64_t> NumbersIn(const std::string& path) {
  std::istringstream text(ReadFile(path).value_or(""));
  return {std::istream_iterator<int64_t>(text), {}};
}

class ProcessTree {
 public:
  explicit ProcessTree(pid_t root) : pids_{root} {}

  const TreeUsage& usage() const { return usage_; }

  // A process stays in the tree when its parent exits.
  void Look() {
    std::vector<pid_t> unvisited(pids_.begin(), pids_.end());
    pids_.clear();
    earlier_delays_ns_ = std::exchange(delays_ns_, {});
    int64_t rss_bytes = 0;
    while (!unvisited.empty()) {
      const pid_t pid = unvisited.back();
      unvisited.pop_back();
      if (pids_.contains(pid)) continue;
      const std::vector<int64_t> pages = NumbersIn(fmt::format("/proc/{}/statm", pid));
      if (pages.size() < 2) continue;
      pids_.insert(pid);
      rss_bytes += pages[1] * getpagesize();
      VisitThreads(pid, unvisited);
    }
    usage_.peak_rss_bytes = std::max(usage_.peak_rss_bytes, rss_bytes);
  }

 private:
  void VisitThreads(pid_t pid, std::vector<pid_t>& children) {
    const std::string folder = fmt::format("/proc/{}/task/", pid);
    const Owned<DIR, closedir> threads(opendir(folder.c_str()));
    while (const dirent* entry = threads ? readdir(threads.get()) : nullptr) {
      const std::string tid = entry->d_name;
      if (tid.starts_with('.')) continue;
      std::ranges::copy(NumbersIn(folder + tid + "/children"), std::back_inserter(children));
      const std::vector<int64_t> times_ns = NumbersIn(folder + tid + "/schedstat");
      if (times_ns.size() < 2) continue;
      delays_ns_[tid] = times_ns[1];
      usage_.runnable_ns += std::max<int64_t>(times_ns[1] - earlier_delays_ns_[tid], 0);
    }
  }

  std::set<pid_t> pids_;
  std::map<std::string, int64_t> delays_ns_;  // by thread
  std::map<std::string, int64_t> earlier_delays_ns_;
  TreeUsage usage_;
};

TreeUsage WatchTree(pid_t root, std::future<void> stop) {
  ProcessTree tree(root);
  std::chrono::nanoseconds pause(kShortestPauseNs);
  while (stop.wait_for(pause) == std::future_status::timeout) {
    const int64_t before_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID);
    tree.Look();
    const int64_t cost_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    pause = std::chrono::nanoseconds(std::max(kShortestPauseNs, cost_ns * kPausePerCost));
  }
  return tree.usage();
}

}  // namespace

TreeWatch::TreeWatch(pid_t root) {
  usage_ = std::async(std::launch::async, WatchTree, root, stop_.get_future());
}

TreeUsage TreeWatch::Stop() && {
  stop_.set_value();
  return usage_.get();
}

}  // namespace perfd
