#include "cli/analysis/event_loop.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "base/units.h"
#include "cli/query/frame_clues.h"
#include "cli/text/matching.h"

namespace perfd {
namespace {

// Code that computes for less than this between turns of the loop is only doing its work.
constexpr int64_t kLongCallNs = 50 * kMillisecond;
// A loop that is hardly ever idle may be seen in one function for many calls on end.
constexpr double kLeastIdleToCountCalls = 0.02;

enum class Phase : uint8_t { kOutside, kStarting, kAsyncio, kNode };

struct InLoop {
  Phase phase{};
  FrameId callback{};  // the outermost frame of the user's that the loop called
  int functions = 0;   // the user's, from that one on
};

// By stack. Node's own frames are hidden, but all that it runs after its main script is its loop's.
std::vector<InLoop> FindCallbacks(const Breakdown& breakdown) {
  const Tables& tables = breakdown.tables();
  std::vector<Phase> of_frames;
  for (const Frame& frame : tables.frames) {
    const bool loads =
        frame.kind == FrameKind::kJavaScript &&
        BeginsWithAny(tables[frame.file], {"node:internal/main/", "node:internal/modules/"});
    of_frames.push_back(RunsAsyncioLoop(tables, frame)         ? Phase::kAsyncio
                        : loads                                ? Phase::kStarting
                        : frame.kind == FrameKind::kJavaScript ? Phase::kNode
                                                               : Phase::kOutside);
  }
  std::vector<InLoop> stacks(tables.stacks.size());
  for (size_t id = 1; id < stacks.size(); ++id) {
    const FrameId frame = tables.stacks[id].frame;
    InLoop& here = stacks[id] = stacks[Index(tables.stacks[id].callers)];
    if (here.callback != FrameId{} && breakdown.IsOwn(frame)) ++here.functions;
    if (here.callback != FrameId{} || here.phase == Phase::kStarting) continue;
    if (of_frames[Index(frame)] != Phase::kOutside) here.phase = of_frames[Index(frame)];
    if (here.phase >= Phase::kAsyncio && breakdown.IsOwn(frame)) here = {here.phase, frame, 1};
  }
  return stacks;
}

class BlockedLoopFinder {
 public:
  explicit BlockedLoopFinder(const Breakdown& breakdown)
      : breakdown_(breakdown), tables_(breakdown.tables()), stacks_(FindCallbacks(breakdown)) {}

  std::optional<BlockedLoop> Find() && {
    if (std::ranges::all_of(stacks_, [](const InLoop& it) { return it.callback == FrameId{}; }))
      return std::nullopt;
    const Profile& profile = breakdown_.profile();
    for (const Sample& sample : profile.samples) Add(sample);
    for (auto& [thread, loop] : loops_) EndCall(loop);
    for (const Total& total : profile.totals) {
      if (CallbackOf(total.thread, total.site) != FrameId{} && Blocks(tables_[total.site]))
        Blame(total.thread, total.site, total.weight_ns, total.longest_ns);
    }
    const auto worst =
        std::ranges::max_element(suspects_, {}, [](auto& it) { return it.second.found.ns; });
    if (worst == suspects_.end()) return std::nullopt;
    BlockedLoop found = worst->second.found;
    found.site = worst->second.sites.Top().key;
    found.functions = stacks_[Index(tables_[found.site].stack)].functions;
    if (!Blocks(tables_[found.site]) &&
        Share(loops_[found.thread].polling_ns, found.ns) < kLeastIdleToCountCalls) {
      found.longest_ns = 0;
    }
    return found;
  }

 private:
  struct Loop {
    FrameId callback{};
    std::vector<Sample> computing;  // in the call that is under way
    TotalNs polling_ns = 0;
  };
  struct Suspect {
    BlockedLoop found;
    TimeByKey<SiteId> sites;
  };

  // A worker's loop has nothing else to do.
  FrameId CallbackOf(ThreadId thread, SiteId site) const {
    const InLoop& in = stacks_[Index(tables_[site].stack)];
    const bool is_main = tables_[thread].tid == tables_[tables_[thread].process].pid;
    if (tables_[site].cut != Cut::kNone || (in.phase == Phase::kNode && !is_main)) return {};
    return in.callback;
  }
  bool Blocks(const Site& site) const {
    return site.state == State::kBlocked && !IsGlobalLock(tables_[site.detail]) &&
           site.waits_for != WaitsFor::kGc;
  }

  void Add(const Sample& sample) {
    const FrameId callback = CallbackOf(sample.thread, sample.site);
    if (callback == FrameId{} && !loops_.contains(sample.thread)) return;
    Loop& loop = loops_[sample.thread];
    const Site& site = tables_[sample.site];
    const FrameKeys& functions = breakdown_.functions();
    if (functions[std::exchange(loop.callback, callback)] != functions[callback]) EndCall(loop);
    if (callback == FrameId{}) {
      if (site.reason == Reason::kPoll) loop.polling_ns += sample.weight_ns;
    } else if (Blocks(site)) {
      EndCall(loop);
      Blame(sample.thread, sample.site, sample.weight_ns, site.exact ? sample.weight_ns : 0);
    } else {
      loop.computing.push_back(sample);
    }
  }

  void EndCall(Loop& loop) {
    int64_t ns = 0;
    for (const Sample& sample : loop.computing) ns += sample.weight_ns;
    // One sample of history stands for that long, whatever the call's length.
    if (ns >= kLongCallNs && loop.computing.size() > 3) {
      for (const Sample& sample : loop.computing)
        Blame(sample.thread, sample.site, sample.weight_ns, ns);
    }
    loop.computing.clear();
  }

  // Computing goes by the callback, however many functions it is spread over.
  void Blame(ThreadId thread, SiteId id, TotalNs ns, int64_t longest_ns) {
    const Site& site = tables_[id];
    const FrameId frame = Blocks(site) ? tables_[breakdown_.PlaceOf(site.stack)].frame
                                       : stacks_[Index(site.stack)].callback;
    Suspect& suspect = suspects_[{thread, breakdown_.functions()[frame], Blocks(site)}];
    suspect.found = {
        thread, {}, suspect.found.ns + ns, std::max(suspect.found.longest_ns, longest_ns)};
    suspect.sites.Add(id, site.state == State::kRunnable ? 0 : ns);
  }

  const Breakdown& breakdown_;
  const Tables& tables_;
  const std::vector<InLoop> stacks_;
  absl::flat_hash_map<ThreadId, Loop> loops_;
  std::map<std::tuple<ThreadId, uint32_t, bool>, Suspect> suspects_;
};

}  // namespace

std::optional<BlockedLoop> FindBlockedLoop(const Breakdown& breakdown) {
  return BlockedLoopFinder(breakdown).Find();
}

}  // namespace perfd
