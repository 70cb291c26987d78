// Time grouped by what threads were doing and where: the unit that the summary and the waits speak
// in.
#pragma once

#include <array>
#include <vector>

#include "cli/analysis/breakdown.h"
#include "cli/query/wait_class.h"

namespace perfd {

// By stack: what a thread that runs there is working on, or kNone for its own code. The kernel's
// work to map memory, or to drive the disk, is those resources' cost: on a fast disk it takes as
// long as the wait.
std::vector<Reason> ReasonsOfRunning(const Tables& tables);
// Whether it has a name, and is neither a marker nor where every stack starts.
bool IsWorthNaming(const Tables& tables, FrameId frame);
// The nearest caller that has a name, or none.
StackId NamedCaller(const Tables& tables, StackId stack);
// The line of the stack's place, as a key of Breakdown::lines.
uint32_t PlaceKey(const Breakdown& breakdown, StackId stack);

// A wait's place, as a key. Without a line of the user's, it takes in two callers as well: a
// program often does all its waiting in one function.
using WaitingPlace = std::array<uint32_t, 3>;
WaitingPlace WaitingPlaceOf(const Breakdown& breakdown, StackId stack);

struct SiteWeight {
  SiteId site{};
  Weight weight;
};

// Sites with the same state, reason, place and system call.
struct Activity {
  Weight weight;
  std::vector<SiteWeight> sites;  // the heaviest first
};

enum class Grouping : uint8_t {
  kByPlace,  // but all runnable time is one activity, since its place is rarely its cause
  kByWaker,  // and by place
};
// The heaviest first.
std::vector<Activity> GroupActivities(const Breakdown& breakdown,
                                      const std::vector<SiteWeight>& sites, Grouping grouping);
std::vector<SiteWeight> SitesWithWeight(const std::vector<Weight>& by_site);

}  // namespace perfd
