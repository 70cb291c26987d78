#include "cli/analysis/other_threads.h"

#include <algorithm>
#include <map>

#include "cli/analysis/causes.h"
#include "cli/analysis/path.h"

namespace perfd {
namespace {

constexpr size_t kMostOperationsFollowed = 2000;
constexpr double kLeastPartBehind = 0.5;

// The time of an average operation that went to other threads, while it was in a blamed wait.
std::vector<Charge> ChargesBehind(const Schedule& schedule, std::span<const Span> spans,
                                  const std::function<bool(const Site&)>& is_blamed) {
  std::vector<TimedJob> jobs;
  for (size_t i = 0; i < spans.size(); i += spans.size() / kMostOperationsFollowed + 1) {
    jobs.push_back(JobOf(schedule, spans[i]));
  }
  const Path path = FollowPath(schedule, jobs);
  const std::vector<Link>& links = path.charges.links();
  std::vector<Charge> behind;
  for (Charge charge : path.charges.all()) {
    uint32_t first = charge.link;
    while (links[first].behind != 0) first = links[first].behind;
    if (first == 0 || !is_blamed(schedule.tables()[links[first].site])) continue;
    charge.own_ns /= std::ssize(jobs);
    behind.push_back(charge);
  }
  return behind;
}

}  // namespace

std::optional<OtherThread> OtherThreads::Behind(const std::function<bool(const Site&)>& is_blamed,
                                                std::span<const Span> slow,
                                                std::span<const Span> fast, int64_t excess_ns) {
  if (!breakdown_.profile().has_instants()) return std::nullopt;
  if (!schedule_) schedule_.emplace(breakdown_.profile());
  // What the fast ones spend at a site is no part of the delay.
  std::map<SiteId, TotalNs> usual_ns;
  for (const Charge& charge : ChargesBehind(*schedule_, fast, is_blamed))
    usual_ns[charge.work] += charge.own_ns;
  std::vector<Charge> grown = ChargesBehind(*schedule_, slow, is_blamed);
  for (Charge& charge : grown) {
    const TotalNs ns = std::min(charge.own_ns, usual_ns[charge.work]);
    usual_ns[charge.work] -= ns;
    charge.own_ns -= ns;
  }
  const std::vector<Cause> causes = GroupCauses(breakdown_, grown, 1);
  if (causes.empty() || causes.front().frames.empty() ||
      Share(causes.front().own.ns, excess_ns) < kLeastPartBehind) {
    return std::nullopt;
  }
  const Tables& tables = breakdown_.tables();
  const Cause& cause = causes.front();
  // A helper that the fast ones call too says less than the caller that they do not.
  const auto is_usual = [&](FrameId frame) {
    return std::ranges::any_of(usual_ns, [&](const auto& usual) {
      return std::ranges::any_of(tables.FramesOf(tables[usual.first].stack), [&](FrameId on_stack) {
        return breakdown_.functions()[on_stack] == breakdown_.functions()[frame];
      });
    });
  };
  const auto unusual = std::ranges::find_if_not(cause.frames, is_usual);
  const FrameId frame = unusual == cause.frames.end() ? cause.frames.front() : *unusual;
  return OtherThread{FunctionLabel(tables, tables[frame]), ResourceOf(tables[cause.site].reason),
                     cause.thread, cause.site};
}

}  // namespace perfd
