#include "cli/analysis/causes.h"

#include <algorithm>
#include <set>

#include <absl/container/flat_hash_set.h>

#include "cli/analysis/activity.h"
#include "cli/query/wait_class.h"

namespace perfd {
namespace {

// Of a program's running time, what one function needs to be a cause by itself. A user can change
// their own functions; of another's program they want its name, unless one function dominates.
constexpr double kLeastOwnFunctionShare = 0.1;
constexpr double kLeastOtherFunctionShare = 0.5;
constexpr double kAgreement = 0.5;  // of a cause's time, for a caller or a leaf to be named
constexpr size_t kMostFrames = 4;
constexpr size_t kStacksLookedAt = 1000;
constexpr size_t kDeepestLookedAt = 256;

TotalNs TimeOf(const Charge& charge) { return charge.own_ns + charge.others_ns; }

class CauseDescriber {
 public:
  CauseDescriber(const Breakdown& breakdown, Cause& cause)
      : breakdown_(breakdown), tables_(breakdown.tables()), cause_(cause) {
    WeightThinner thinner(cause.ns(), cause.charges.size(), kStacksLookedAt);
    for (const Charge& charge : cause.charges) {
      const TotalNs ns = thinner.Take(TimeOf(charge));
      if (ns != 0) stacks_.emplace_back(tables_[charge.work].stack, ns);
    }
  }

  void Run() {
    const uint32_t function =
        cause_.spread ? CommonFunction() : FunctionOf(PlaceOf(tables_[cause_.site].stack));
    Places places;
    TimeByKey<uint32_t> leaves;
    for (const auto& [stack, ns] : stacks_) {
      StackId at = PlaceOf(stack);
      while (at != StackId{} && FunctionOf(at) != function) at = tables_[at].callers;
      if (at != StackId{}) places.emplace_back(at, ns);
      leaves.Add(breakdown_.functions()[LeafOf(stack)], ns);
    }
    AddFrames(std::move(places));
    const auto [leaf, share] = leaves.Top();
    const FrameId frame = breakdown_.functions().examples[leaf];
    if (share > kAgreement && leaf != function && IsNamed(frame)) cause_.leaf = frame;
  }

 private:
  using Places = std::vector<std::pair<StackId, TotalNs>>;

  StackId PlaceOf(StackId stack) const { return breakdown_.PlaceOf(stack); }
  uint32_t FunctionOf(StackId stack) const { return breakdown_.functions()[tables_[stack].frame]; }
  bool IsNamed(FrameId frame) const { return IsWorthNaming(tables_, frame); }

  // In the kernel, that is the way in: the system call or the fault.
  FrameId LeafOf(StackId stack) const {
    const FrameId call = SystemCallOf(tables_, stack);
    if (call != FrameId{}) return call;
    const auto in_kernel = [&](StackId at) {
      return tables_[tables_[at].frame].kind == FrameKind::kKernel;
    };
    if (in_kernel(PlaceOf(stack))) return tables_[stack].frame;  // a kernel thread has no way in
    while (in_kernel(stack) && in_kernel(tables_[stack].callers)) stack = tables_[stack].callers;
    return tables_[stack].frame;
  }

  // The innermost function that is on most of the stacks: the one with the least time among those.
  uint32_t CommonFunction() const {
    absl::flat_hash_map<uint32_t, std::pair<TotalNs, double>>
        seen;  // time, and depth from the place
    TotalNs total_ns = 0;
    for (const auto& [stack, ns] : stacks_) {
      total_ns += ns;
      absl::flat_hash_set<uint32_t> on_stack;
      const bool own = breakdown_.IsOwn(tables_[PlaceOf(stack)].frame);
      size_t depth = 0;
      for (StackId at = PlaceOf(stack); at != StackId{} && depth < kDeepestLookedAt;
           at = tables_[at].callers, ++depth) {
        const FrameId frame = tables_[at].frame;
        if (!IsNamed(frame) || (own && !breakdown_.IsOwn(frame))) continue;
        if (!on_stack.insert(FunctionOf(at)).second) continue;
        seen[FunctionOf(at)].first += ns;
        seen[FunctionOf(at)].second += static_cast<double>(ns) * depth;
      }
    }
    std::pair<double, uint32_t> best{kDeepestLookedAt, 0};
    for (const auto& [function, time] : seen) {
      if (Share(time.first, total_ns) > kAgreement) {
        best = std::min(best, {time.second / time.first, function});
      }
    }
    return best.second;
  }

  // Beneath the user's own code, only their own callers are worth naming.
  void AddFrames(Places places) {
    while (cause_.frames.size() < kMostFrames) {
      TimeByKey<uint32_t> functions;
      for (const auto& [at, ns] : places) functions.Add(FunctionOf(at), ns);
      const auto [function, share] = functions.Top();
      if (share <= kAgreement) return;
      std::erase_if(places,
                    [&, key = function](auto& place) { return FunctionOf(place.first) != key; });
      TimeByKey<uint32_t> lines;
      for (const auto& [at, ns] : places) lines.Add(breakdown_.lines()[tables_[at].frame], ns);
      const FrameId frame = breakdown_.lines().examples[lines.Top().key];
      if (!IsNamed(frame)) return;
      cause_.frames.push_back(frame);
      const bool own = breakdown_.IsOwn(frame);
      for (auto& [at, ns] : places) {
        do {
          at = NamedCaller(tables_, at);
        } while (at != StackId{} &&
                 (FunctionOf(at) == function || (own && !breakdown_.IsOwn(tables_[at].frame))));
      }
    }
  }

  const Breakdown& breakdown_;
  const Tables& tables_;
  Cause& cause_;
  Places stacks_;
};

std::vector<Charge> Thinned(const std::vector<Charge>& charges) {
  TotalNs total_ns = 0;
  for (const Charge& charge : charges) total_ns += charge.own_ns;
  WeightThinner thinner(total_ns, charges.size(), 2 * kMostCharges);
  std::vector<Charge> kept;
  for (Charge charge : charges) {
    charge.own_ns = thinner.Take(charge.own_ns);
    if (TimeOf(charge) != 0) kept.push_back(charge);
  }
  if (!kept.empty()) kept.back().own_ns += thinner.left_ns();
  return kept;
}

// Which charges belong together.
class CauseKeys {
 public:
  using Key = std::tuple<StringId, State, Reason, WaitsFor, WaitingPlace>;

  CauseKeys(const Breakdown& breakdown, const std::vector<Charge>& charges)
      : breakdown_(breakdown),
        tables_(breakdown.tables()),
        reasons_(ReasonsOfRunning(tables_)),
        collecting_(FindCollecting(tables_)) {
    for (const Charge& charge : charges) {
      if (charge.state == State::kBlocked && tables_[charge.site].reason == Reason::kDisk) {
        disk_waits_.insert(KeyOfWait(charge, Reason::kDisk));
      }
    }
    for (const Charge& charge : charges) {
      if (!Runs(charge) || DrivesDisk(charge) || Collects(charge)) continue;
      program_ns_[ProgramOf(tables_, charge.thread)] += TimeOf(charge);
      function_ns_[{ProgramOf(tables_, charge.thread), breakdown.functions()[PlaceOf(charge)]}] +=
          TimeOf(charge);
    }
  }

  Key Of(const Charge& charge) const {
    if (Collects(charge)) {
      return {ProgramOf(tables_, charge.thread), State::kRunning, Reason::kNone, WaitsFor::kGc, {}};
    }
    if (!Runs(charge)) return KeyOfWait(charge, tables_[charge.work].reason);
    if (DrivesDisk(charge)) return KeyOfWait(charge, Reason::kDisk);
    const FrameId place = PlaceOf(charge);
    const uint32_t function = breakdown_.functions()[place];
    const double share = Share(function_ns_.at({ProgramOf(tables_, charge.thread), function}),
                               program_ns_.at(ProgramOf(tables_, charge.thread)));
    const bool stands_out =
        IsWorthNaming(tables_, place) &&
        share >= (breakdown_.IsOwn(place) ? kLeastOwnFunctionShare : kLeastOtherFunctionShare);
    return {ProgramOf(tables_, charge.thread),
            State::kRunning,
            Reason::kNone,
            {},
            {stands_out ? function : 0}};
  }

 private:
  static bool Runs(const Charge& charge) {
    return charge.state == State::kRunning || charge.state == State::kRunnable;
  }
  bool Collects(const Charge& charge) const {
    return collecting_[Index(tables_[charge.work].stack)] >=
           (Runs(charge) ? Collecting::kUnlessBlocked : Collecting::kYes);
  }
  FrameId PlaceOf(const Charge& charge) const {
    return tables_[breakdown_.PlaceOf(tables_[charge.work].stack)].frame;
  }
  Key KeyOfWait(const Charge& charge, Reason reason) const {
    const Site& site = tables_[charge.work];
    return {ProgramOf(tables_, charge.thread),
            charge.state == State::kLost ? State::kLost : State::kBlocked, reason, site.waits_for,
            WaitingPlaceOf(breakdown_, site.stack)};
  }
  // The kernel's work for a wait on the disk is part of that wait.
  bool DrivesDisk(const Charge& charge) const {
    return reasons_[Index(tables_[charge.work].stack)] == Reason::kDisk &&
           disk_waits_.contains(KeyOfWait(charge, Reason::kDisk));
  }

  const Breakdown& breakdown_;
  const Tables& tables_;
  std::vector<Reason> reasons_;         // by stack
  std::vector<Collecting> collecting_;  // likewise
  std::set<Key> disk_waits_;
  absl::flat_hash_map<StringId, TotalNs> program_ns_;
  absl::flat_hash_map<std::pair<StringId, uint32_t>, TotalNs> function_ns_;
};

void SumUp(const Tables& tables, int64_t period_ns, Cause& cause) {
  absl::flat_hash_map<SiteId, TotalNs> sites;
  TimeByKey<ThreadId> threads;
  TimeByKey<StringId> commands;
  TimeByKey<uint32_t> links;
  std::set<std::pair<int32_t, int32_t>> tids;
  std::set<int32_t> pids;
  const bool has_waiters =
      std::ranges::any_of(cause.charges, [](const Charge& one) { return one.others_ns != 0; });
  for (const Charge& charge : cause.charges) {
    const bool sampled = charge.state == State::kRunning || IsEstimate(tables[charge.site]);
    cause.own += {charge.own_ns, sampled ? static_cast<double>(charge.own_ns) * period_ns : 0};
    cause.others_ns += charge.others_ns;
    if (charge.state == State::kRunnable) cause.cpu_wait_ns += charge.own_ns;
    const Thread& thread = tables[charge.thread];
    if (cause.state != State::kBlocked || charge.state == State::kBlocked)
      sites[charge.work] += TimeOf(charge);
    threads.Add(charge.thread, TimeOf(charge));
    commands.Add(tables[thread.process].command, TimeOf(charge));
    links.Add(charge.link, has_waiters ? charge.others_ns : charge.own_ns);
    tids.emplace(tables[thread.process].pid, thread.tid);
    pids.insert(tables[thread.process].pid);
  }
  cause.site = std::ranges::max_element(sites, {}, [](auto& site) {
                 return std::pair(site.second, site.first);
               })->first;
  cause.threads = tids.size();
  cause.processes = pids.size();
  cause.link = links.Top().key;
  const auto [command, share] = commands.Top();
  cause.one_command = share > kAgreement;
  for (const auto& [thread, part] : threads.Ranked()) {
    cause.thread = thread;
    if (tables[tables[thread].process].command == command) break;
  }
}

}  // namespace

std::vector<Cause> GroupCauses(const Breakdown& breakdown, const std::vector<Charge>& all,
                               size_t described, double foreign_share) {
  const std::vector<Charge> charges = Thinned(all);
  const CauseKeys keys(breakdown, charges);
  std::vector<Cause> causes;
  absl::flat_hash_map<CauseKeys::Key, size_t> known;
  for (const Charge& charge : charges) {
    const CauseKeys::Key key = keys.Of(charge);
    const auto [found, is_new] = known.try_emplace(key, causes.size());
    const State state = std::get<State>(key);
    if (is_new) {
      causes.push_back(
          {.state = state,
           .collects = state == State::kRunning && std::get<WaitsFor>(key) == WaitsFor::kGc,
           .spread = state == State::kRunning && std::get<WaitingPlace>(key)[0] == 0});
    }
    causes[found->second].charges.push_back(charge);
  }
  for (Cause& cause : causes)
    SumUp(breakdown.tables(), breakdown.profile().quality.longest_period_ns, cause);
  std::ranges::stable_sort(causes, std::greater(), [&](const Cause& cause) {
    return static_cast<double>(cause.ns()) - foreign_share * static_cast<double>(cause.cpu_wait_ns);
  });
  for (Cause& cause : std::span(causes).first(std::min(described, causes.size()))) {
    CauseDescriber(breakdown, cause).Run();
  }
  return causes;
}

std::function<bool(const Sample&)> MembersOf(const Breakdown& breakdown, const Cause& cause,
                                             const std::vector<Cause>& all) {
  std::set<SiteId> sites;
  std::set<SiteId> of_others;
  for (const Cause& one : all) {
    for (const Charge& charge : one.charges)
      (&one == &cause ? sites : of_others).insert(charge.work);
  }
  return [&breakdown, &cause, sites = std::move(sites),
          of_others = std::move(of_others)](const Sample& sample) {
    if (of_others.contains(sample.site) && !sites.contains(sample.site)) return false;
    const Tables& tables = breakdown.tables();
    const Site& site = tables[sample.site];
    const Site& model = tables[cause.site];
    const Process& process = tables[tables[sample.thread].process];
    const Process& its_process = tables[tables[cause.thread].process];
    if (cause.collects) return sites.contains(sample.site) && site.state == State::kRunning;
    if (sites.contains(sample.site) && cause.state == State::kBlocked) return true;
    if (site.state != cause.state || process.name != its_process.name) return false;
    const FrameId place = tables[breakdown.PlaceOf(site.stack)].frame;
    const FrameId its_place = tables[breakdown.PlaceOf(model.stack)].frame;
    // The same function of the user's is the same code in any process.
    if (!breakdown.IsOwn(its_place) && cause.one_command &&
        process.command != its_process.command) {
      return false;
    }
    if (cause.state == State::kBlocked) {
      return site.reason == model.reason &&
             WaitingPlaceOf(breakdown, site.stack) == WaitingPlaceOf(breakdown, model.stack);
    }
    return cause.spread ? !breakdown.IsOwn(its_place) || sites.contains(sample.site)
                        : breakdown.functions()[place] == breakdown.functions()[its_place];
  };
}

}  // namespace perfd
