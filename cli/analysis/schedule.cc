#include "cli/analysis/schedule.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/units.h"
#include "cli/query/wait_class.h"
#include "fold/identities.h"

namespace perfd {
namespace {

constexpr int64_t kLongestExitNs = 100 * kMillisecond;  // from the first thread's to the last's
constexpr int64_t kWakeAtExitNs = 10 * kMillisecond;    // from the wake-up to the waker's end
constexpr int64_t kAsideRatio = 100;

int64_t EndOf(const Sample& sample) { return sample.time_ns + sample.weight_ns; }

// Estimates overlap one another, and the measured waits, which they give way to.
void MakeDisjoint(const Tables& tables, std::vector<Wait>& waits) {
  if (!std::ranges::is_sorted(waits, {}, &Wait::begin_ns)) {
    std::ranges::stable_sort(waits, {}, &Wait::begin_ns);
  }
  const auto is_measured = [&](const Wait& wait) {
    return wait.logged || (wait.sample != nullptr && tables[wait.sample->site].exact);
  };
  size_t kept = 0;
  for (Wait wait : waits) {
    for (; kept > 0 && waits[kept - 1].end_ns > wait.begin_ns; --kept) {
      Wait& before = waits[kept - 1];
      if (is_measured(before) || !is_measured(wait)) {
        wait.begin_ns = before.end_ns;
        break;
      }
      before.end_ns = wait.begin_ns;
      before.woken_ns = std::min(before.woken_ns, before.end_ns);
      if (before.end_ns > before.begin_ns) break;
    }
    wait.woken_ns = std::max(wait.woken_ns, wait.begin_ns);
    if (wait.end_ns > wait.begin_ns) waits[kept++] = wait;
  }
  waits.resize(kept);
}

bool IsEndedByThreads(const Site& site) {
  return site.wait_kind != WaitKind::kPause && site.reason != Reason::kDisk &&
         site.reason != Reason::kMemory && site.reason != Reason::kStopped;
}

}  // namespace

// One thread's blocked samples, each in order.
struct Schedule::Waiting {
  std::vector<const Sample*> measured;
  std::vector<const Sample*> drawn;
  // What may stand for a wait that has no sample: those that no thread ended, and those that one
  // did.
  std::array<std::vector<const Sample*>, 2> alike;

  void FindAlike(const Tables& tables) {
    for (const bool by_thread : {false, true}) {
      std::vector<const Sample*>& list = alike[by_thread ? 1 : 0];
      for (const std::vector<const Sample*>* from : {&drawn, &measured}) {
        if (!list.empty()) break;
        std::ranges::copy_if(*from, std::back_inserter(list), [&](const Sample* sample) {
          return (tables[sample->site].waker_thread != ThreadId{}) == by_thread;
        });
      }
      if (list.empty()) list = drawn.empty() ? measured : drawn;
    }
  }
};

SampleCell CellAt(std::span<const Sample* const> samples, int64_t time_ns) {
  if (samples.empty()) return {};
  const auto border = [&](size_t after) {
    return std::midpoint(samples[after - 1]->time_ns, samples[after]->time_ns);
  };
  size_t at = std::ranges::upper_bound(samples, time_ns, {}, &Sample::time_ns) - samples.begin();
  if (at == samples.size() || (at > 0 && time_ns < border(at))) --at;
  return {samples[at], at == 0 ? INT64_MIN : border(at),
          at + 1 == samples.size() ? INT64_MAX : border(at + 1)};
}

Schedule::Schedule(const Profile& profile) : profile_(profile) {
  AddLanes();
  AddFamilies();
  if (!exact()) GuessWakers();
  std::vector<std::vector<LaneId>> children(lanes_.size());  // by the creator's main thread
  for (size_t id = 0; id < lanes_.size(); ++id) {
    const LaneId creator = lanes_[id].creator;
    if (creator == LaneId::kNone) continue;
    children[Index((*this)[creator].main)].push_back(static_cast<LaneId>(id));
  }
  for (std::vector<LaneId>& lanes : children) {
    std::ranges::sort(lanes, {}, [&](LaneId lane) { return (*this)[lane].end_ns; });
  }
  for (size_t id = 0; id < lanes_.size(); ++id) {
    FindSeries(static_cast<LaneId>(id), children[Index(lanes_[id].main)]);
  }
  FindSpinners();
}

void Schedule::AddLanes() {
  ThreadIdentities identities(tables());
  for (size_t row = 0; row < tables().threads.size(); ++row) {
    const size_t identity = identities(static_cast<ThreadId>(row));
    lane_of_row_.push_back(static_cast<LaneId>(identity));
    if (identity == lanes_.size()) lanes_.push_back({.thread = static_cast<ThreadId>(row)});
  }
  std::vector<Waiting> waiting(lanes_.size());
  std::vector<int64_t> elapsed_ns(lanes_.size());
  for (const Sample& sample : profile_.every_sample()) {
    const size_t id = Index(LaneOf(sample.thread));
    ThreadLane& lane = lanes_[id];
    const Site& site = tables()[sample.site];
    const Process& process = tables()[tables()[sample.thread].process];
    // At its very end a process has lost its parent and its arguments.
    if (process.command != StringId{} ||
        tables()[tables()[lane.thread].process].command == StringId{}) {
      lane.thread = sample.thread;
    }
    lane.end_ns = std::max(lane.end_ns, EndOf(sample));
    elapsed_ns[id] = std::min(elapsed_ns[id] + sample.weight_ns, profile_.end_ns);
    if (site.cut == Cut::kUnsampled && IsLogged(sample.time_ns)) continue;  // it has no true time
    if (site.state == State::kRunning) lane.running.push_back(&sample);
    if (site.state == State::kRunnable) lane.runnable.push_back(&sample);
    if (site.state == State::kBlocked) {
      (site.exact ? waiting[id].measured : waiting[id].drawn).push_back(&sample);
    }
  }
  AddLives(elapsed_ns);
  for (size_t id = 0; id < lanes_.size(); ++id) AddWaits(lanes_[id], std::move(waiting[id]));
}

// A thread's samples sum to its life, so with a birth they give its end exactly.
void Schedule::AddLives(const std::vector<int64_t>& elapsed_ns) {
  for (size_t id = 0; id < lanes_.size(); ++id) {
    ThreadLane& lane = lanes_[id];
    lane.end_ns = std::min(lane.end_ns, profile_.end_ns);
    lane.begin_ns =
        std::min(std::max(lane.end_ns - elapsed_ns[id], profile_.begin_ns), lane.end_ns);
  }
  std::vector<size_t> logged(lanes_.size());
  for (const Wakeup& wakeup : profile_.wakeups) ++logged[Index(LaneOf(wakeup.woken))];
  for (size_t id = 0; id < lanes_.size(); ++id) lanes_[id].waits.reserve(logged[id]);
  std::set<uint32_t> cpus;
  for (const Wakeup& wakeup : profile_.wakeups) {
    const size_t id = Index(LaneOf(wakeup.woken));
    ThreadLane& lane = lanes_[id];
    const LaneId waker =
        wakeup.waker_thread == ThreadId{} || LaneOf(wakeup.waker_thread) == LaneOf(wakeup.woken)
            ? LaneId::kNone
            : LaneOf(wakeup.waker_thread);
    if (wakeup.birth) {
      lane.begin_ns = wakeup.time_ns;
      lane.end_ns = wakeup.time_ns + elapsed_ns[id];
      lane.creator = waker;
      continue;
    }
    cpus.insert(wakeup.cpu);
    lane.waits.push_back(
        {.begin_ns = std::max(wakeup.time_ns - wakeup.blocked_ns, profile_.begin_ns),
         .woken_ns = wakeup.time_ns,
         .end_ns = wakeup.time_ns + wakeup.runnable_ns,
         .waker = waker,
         .cpu = wakeup.cpu,
         .logged = true});
  }
  cpus_ = !cpus.empty()              ? static_cast<int>(cpus.size())
          : profile_.origins.empty() ? 1
                                     : std::max(profile_.origins.front().cpus, 1);
}

// Without a birth, a thread is taken to come from its main thread, and that from its parent's.
void Schedule::AddFamilies() {
  const auto process_of = [&](const ThreadLane& lane) -> const Process& {
    return tables()[tables()[lane.thread].process];
  };
  std::map<std::tuple<StringId, int32_t, int64_t>, LaneId> mains;  // by host, pid and start
  for (size_t id = 0; id < lanes_.size(); ++id) {
    const Process& process = process_of(lanes_[id]);
    const auto [main, is_new] =
        mains.try_emplace({process.host, process.pid, process.start_ns}, static_cast<LaneId>(id));
    if (tables()[lanes_[id].thread].tid == process.pid) main->second = static_cast<LaneId>(id);
  }
  std::vector<int64_t> exits_ns(lanes_.size());
  for (const MemoryReading& reading : profile_.memory) {
    const Process& process = tables()[reading.process];
    const auto main = mains.find({process.host, process.pid, process.start_ns});
    if (reading.rss_bytes == 0 && main != mains.end())
      exits_ns[Index(main->second)] = reading.time_ns;
  }
  for (size_t id = 0; id < lanes_.size(); ++id) {
    ThreadLane& lane = lanes_[id];
    const Process& process = process_of(lane);
    lane.main = mains.at({process.host, process.pid, process.start_ns});
    lane.exit_ns = exits_ns[Index(lane.main)];
    if (lane.creator != LaneId::kNone || process.pid == 0) continue;
    if (Index(lane.main) != id) {
      lane.creator = lane.main;
      continue;
    }
    const auto after = mains.upper_bound({process.host, process.parent_pid, process.start_ns});
    if (after == mains.begin() || process.parent_pid == 0) continue;
    const auto& [host, pid, start_ns] = std::prev(after)->first;
    if (host == process.host && pid == process.parent_pid && pid != process.pid) {
      lane.creator = std::prev(after)->second;
    }
  }
}

bool Schedule::IsLogged(int64_t time_ns) const {
  const std::vector<std::pair<int64_t, int64_t>>& gaps = profile_.unlogged;
  const auto gap = std::ranges::partition_point(gaps, [&](auto& g) { return g.second <= time_ns; });
  return !profile_.wakeups.empty() && (gap == gaps.end() || gap->first > time_ns);
}

// A sample's waker was judged from a kernel stack, so it overrules the log's.
void Schedule::MatchSample(Wait& wait, const Waiting& samples) const {
  const int64_t middle_ns = std::midpoint(wait.begin_ns, wait.woken_ns);
  const auto after = std::ranges::upper_bound(samples.measured, middle_ns, {}, &Sample::time_ns);
  const bool measured = after != samples.measured.begin() && EndOf(**std::prev(after)) > middle_ns;
  wait.sample = measured ? *std::prev(after) : CellAt(samples.drawn, wait.begin_ns).sample;
  const bool its_own =
      measured || (wait.sample != nullptr && wait.sample->time_ns == wait.begin_ns);
  if (!its_own) {
    wait.sample = CellAt(samples.alike[wait.waker != LaneId::kNone ? 1 : 0], wait.begin_ns).sample;
    wait.borrowed = true;
  }
  const Site& site = SiteOf(wait.sample);
  if (its_own && site.waker != WakerKind::kUnknown) {
    wait.waker = site.waker_thread == ThreadId{} ? LaneId::kNone : LaneOf(site.waker_thread);
  }
}

void Schedule::AddWaits(ThreadLane& lane, Waiting samples) {
  if (!lane.waits.empty()) samples.FindAlike(tables());
  std::ranges::sort(lane.waits, {}, &Wait::begin_ns);
  for (Wait& wait : lane.waits) {
    if (wait.blocked_ns() > 0) MatchSample(wait, samples);
  }
  // The log lacks the waits that had not ended.
  const size_t logged = lane.waits.size();
  if (logged == 0)
    lane.waits.reserve(samples.measured.size() + samples.drawn.size() + lane.runnable.size());
  const auto is_in_log = [&](const Sample& sample) {
    if (!tables()[sample.site].exact) return IsLogged(sample.time_ns);
    const int64_t middle_ns = sample.time_ns + sample.weight_ns / 2;
    const std::span in_log = std::span(lane.waits).first(logged);
    const auto after = std::ranges::upper_bound(in_log, middle_ns, {}, &Wait::begin_ns);
    return after != in_log.begin() && std::prev(after)->end_ns >= middle_ns;
  };
  for (const auto* list : {&samples.measured, &samples.drawn, &lane.runnable}) {
    for (const Sample* sample : *list) {
      if (is_in_log(*sample)) continue;
      const Site& site = tables()[sample->site];
      const bool blocked = site.state == State::kBlocked;
      lane.waits.push_back(
          {sample->time_ns, blocked ? EndOf(*sample) : sample->time_ns, EndOf(*sample), sample,
           site.waker_thread == ThreadId{} ? LaneId::kNone : LaneOf(site.waker_thread)});
    }
  }
  MakeDisjoint(tables(), lane.waits);
}

// Where wakers were not recorded, a job's wait is put down to the thread that ran last before it
// ended.
void Schedule::GuessWakers() {
  std::vector<const Sample*> running;
  for (size_t id = 0; id < lanes_.size(); ++id) {
    if (lanes_[id].exit_ns == 0) continue;
    for (Wait& wait : lanes_[id].waits) {
      const Site& site = SiteOf(wait.sample);
      if (wait.logged || wait.blocked_ns() == 0 || site.waker != WakerKind::kUnknown ||
          !IsEndedByThreads(site)) {
        continue;
      }
      if (running.empty()) {
        for (const ThreadLane& lane : lanes_)
          running.insert(running.end(), lane.running.begin(), lane.running.end());
        std::ranges::sort(running, {}, &Sample::time_ns);
        if (running.empty()) return;
      }
      const auto after = std::ranges::upper_bound(running, wait.woken_ns, {}, &Sample::time_ns);
      if (after == running.begin()) continue;
      const Sample& last = **std::prev(after);
      if (last.time_ns < wait.begin_ns || Index(LaneOf(last.thread)) == id) continue;
      wait.waker = LaneOf(last.thread);
      wait.guessed = true;
    }
  }
}

// A lock that is taken on the way round a loop does not end that loop's series, so waits for locks
// form their own. With them go the waits that have no sample and are far shorter than the loop's.
void Schedule::FindSeries(LaneId id, const std::vector<LaneId>& children) {
  std::vector<Wait*> asides;
  std::vector<Wait*> others;
  for (Wait& wait : lanes_[Index(id)].waits) {
    if (wait.blocked_ns() == 0) continue;
    if (wait.waker == id) wait.waker = LaneId::kNone;
    const Site& site = SiteOf(wait.sample);
    wait.aside = site.waits_for == WaitsFor::kLock ||
                 (wait.borrowed && !others.empty() &&
                  wait.blocked_ns() * kAsideRatio < others.back()->blocked_ns());
    std::vector<Wait*>& list = wait.aside ? asides : others;
    const bool goes_on = !list.empty() && SiteOf(list.back()->sample).stack == site.stack;
    wait.series_ns = wait.blocked_ns() + (goes_on ? list.back()->series_ns : 0);
    wait.series_length = 1 + (goes_on ? list.back()->series_length : 0);
    list.push_back(&wait);
    if (wait.waker != LaneId::kNone && site.waits_for != WaitsFor::kLock) {
      lanes_[Index(id)].depending_ns += wait.blocked_ns();
    }
  }
  for (size_t i = 1; i < others.size(); ++i) {
    const bool ends_series = others[i]->series_length > 1 &&
                             (i + 1 == others.size() || others[i + 1]->series_length == 1);
    if (ends_series) FindPolledChild(id, *others[i - 1], *others[i], children);
  }
  FindAwaited(asides);
  FindAwaited(others);
}

// A thread that polls leaves no edge. If it stops polling just as one of its process's `children`
// ends, that is what it was waiting for.
void Schedule::FindPolledChild(LaneId id, const Wait& before, Wait& last,
                               const std::vector<LaneId>& children) {
  if (last.waker != LaneId::kNone || SiteOf(last.sample).waker != WakerKind::kTimer) return;
  // It may have had to wait for a lock before it could look.
  int64_t looked_ns = last.end_ns;
  const std::vector<Wait>& waits = (*this)[id].waits;
  for (size_t next = &last - waits.data() + 1; next < waits.size(); ++next) {
    const bool in_passing = waits[next].aside || waits[next].blocked_ns() == 0;
    if (!in_passing || waits[next].begin_ns > looked_ns + kMillisecond) break;
    looked_ns = waits[next].end_ns;
  }
  const auto end_of = [&](LaneId child) { return (*this)[child].end_ns; };
  const auto child = std::ranges::lower_bound(children, before.woken_ns, {}, end_of);
  if (child != children.end() && *child != id && end_of(*child) <= looked_ns &&
      (*this)[*child].begin_ns < before.woken_ns) {
    last.waker = *child;
  }
}

void Schedule::FindAwaited(const std::vector<Wait*>& waits) const {
  for (size_t i = waits.size(); i-- > 0;) {
    Wait& wait = *waits[i];
    const Site& site = SiteOf(wait.sample);
    wait.awaited = wait.guessed ? LaneId::kNone : wait.waker;
    if (wait.awaited != LaneId::kNone) continue;
    const Wait* next =
        i + 1 < waits.size() && waits[i + 1]->series_length > 1 ? waits[i + 1] : nullptr;
    if (site.owner != ThreadId{}) {
      wait.awaited = LaneOf(site.owner);
    } else if (next != nullptr && site.waker == WakerKind::kTimer &&
               (site.waits_for == WaitsFor::kLock || next->waker == LaneId::kNone ||
                EndsByExit(*next))) {
      wait.awaited = next->awaited;
    }
  }
}

void Schedule::FindSpinners() {
  spinning_.resize(tables().sites.size());
  for (size_t id = 0; id < spinning_.size(); ++id) {
    const Site& site = tables().sites[id];
    spinning_[id] = site.state == State::kRunning && IsSpinning(tables(), site.stack);
  }
  if (std::ranges::count(spinning_, true) == 0) return;
  std::set<StringId> programs;
  for (const ThreadLane& lane : lanes_) {
    if (std::ranges::any_of(lane.running, [&](const Sample* sample) { return Spins(sample); })) {
      programs.insert(ProgramOf(tables(), lane.thread));
    }
  }
  constexpr size_t kLargestTeam = 1024;  // each is looked at whenever one spins
  for (size_t id = 0; id < lanes_.size() && team_.size() < kLargestTeam; ++id) {
    if (programs.contains(ProgramOf(tables(), lanes_[id].thread)))
      team_.push_back(static_cast<LaneId>(id));
  }
}

const Wait* Schedule::WaitBefore(LaneId lane, int64_t time_ns) const {
  const std::vector<Wait>& waits = (*this)[lane].waits;
  const auto after = std::ranges::lower_bound(waits, time_ns, {}, &Wait::begin_ns);
  return after == waits.begin() ? nullptr : &*std::prev(after);
}

Moment Schedule::At(LaneId id, int64_t time_ns) const {
  const ThreadLane& lane = (*this)[id];
  if (time_ns < lane.begin_ns || time_ns > lane.end_ns) return {};
  const Wait* wait = WaitBefore(id, time_ns + 1);
  if (wait == nullptr || time_ns >= wait->end_ns) {
    return {State::kRunning, CellAt(lane.running, time_ns).sample};
  }
  if (time_ns < wait->woken_ns) return {State::kBlocked, wait->sample, wait};
  return {State::kRunnable, CellAt(lane.runnable, wait->woken_ns).sample, wait};
}

LaneId Schedule::SpunFor(LaneId spinner, int64_t time_ns) const {
  LaneId held_up = LaneId::kNone;
  for (const LaneId peer : team_) {
    const Moment moment = At(peer, time_ns);
    if (peer == spinner || moment.state == State::kLost) continue;
    if (moment.state == State::kBlocked) {
      const WaitKind kind = SiteOf(moment.sample).wait_kind;
      if (kind == WaitKind::kHeldUp || kind == WaitKind::kPause) held_up = peer;
    } else if (const Sample* work = CellAt((*this)[peer].running, time_ns).sample;
               work != nullptr && !Spins(work)) {
      return peer;
    }
  }
  return held_up;
}

bool Schedule::EndsByExit(const Wait& wait) const {
  if (wait.waker == LaneId::kNone) return false;
  const ThreadLane& waker = (*this)[wait.waker];
  if (waker.end_ns >= profile_.end_ns || waker.end_ns > wait.woken_ns + kWakeAtExitNs) return false;
  const auto last_block = std::find_if(
      waker.waits.rbegin(), waker.waits.rend(),
      [&](const Wait& own) { return own.blocked_ns() > 0 || own.begin_ns <= wait.woken_ns; });
  return last_block == waker.waits.rend() || last_block->begin_ns <= wait.woken_ns;
}

LaneId Schedule::StandInAtExit(LaneId id, int64_t time_ns) const {
  const ThreadLane& lane = (*this)[id];
  const int64_t main_end_ns = (*this)[lane.main].end_ns;
  const bool killed = lane.exit_ns != 0 && time_ns >= std::min(main_end_ns, lane.exit_ns) &&
                      lane.exit_ns - main_end_ns < kLongestExitNs;
  return killed ? lane.main : id;
}

}  // namespace perfd
