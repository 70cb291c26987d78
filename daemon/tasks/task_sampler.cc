#include "daemon/tasks/task_sampler.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace perfd {
namespace {

constexpr size_t kCrowdQuota = 64;
constexpr size_t kQuietQuota = 128;
constexpr size_t kNeighbours = 8;  // are chosen together, since that makes them cheaper to read
constexpr size_t kAdmittedAtOnce = 256;
// A task of a rare kind is worth reading often, even in a long wait.
constexpr size_t kMostOfARareKind = 16;
constexpr int64_t kRareTaskIsActiveNs = 10 * kSecond;
constexpr int64_t kCommonTaskIsActiveNs = 250 * kMillisecond;
// Of the tasks in a crowd that look the same, the first and then one in this many are read.
constexpr size_t kTasksPerExample = 16;
constexpr size_t kFewContended = 3;
constexpr int64_t kBetweenSearchesNs = 100 * kMillisecond;
constexpr int64_t kCounterpartLastsNs = kSecond;
constexpr size_t kMostContended = 256;
constexpr size_t kMostSuspects = 24;

}  // namespace

TaskSampler::TaskSampler(std::unique_ptr<TaskReader> reader, TaskLog log, const TaskLimits& limits,
                         int64_t from_ns)
    : reader_(std::move(reader)),
      log_(std::move(log)),
      limits_(limits),
      pools_{Pool{true, true, limits.most_active, {}, from_ns},
             Pool{true, false, kCrowdQuota, {}, from_ns},
             Pool{false, true, kQuietQuota, {}, from_ns},
             Pool{false, false, kCrowdQuota, {}, from_ns}},
      spare_rows_(static_cast<double>(limits.most_quiet)),
      round_ns_(from_ns) {}

size_t TaskSampler::List(const TaskTools& tools, int64_t now_ns) {
  if (!has_active_crowd()) PoolFor(true, false).read_ns = round_ns_;
  saw_one_running_ = false;
  spare_rows_ = std::min<double>(
      spare_rows_ + limits_.rows_per_second * static_cast<double>(now_ns - round_ns_) / kSecond,
      limits_.most_quiet);
  followed_kinds_.clear();
  for (const Slot& slot : PoolFor(true, true).slots) ++followed_kinds_[slot.kind];
  const std::vector<uint64_t> added = reader_->ListNew(tools.memory);
  if (!added.empty()) Admit(tools, added, now_ns);
  round_length_ns_ = now_ns - std::exchange(round_ns_, now_ns);
  return added.size();
}

void TaskSampler::ReadActive(const TaskTools& tools, int64_t now_ns) {
  ReadPool(tools, PoolFor(true, true), now_ns);
}

void TaskSampler::ReadActiveCrowd(const TaskTools& tools, int64_t now_ns) {
  ReadPool(tools, PoolFor(true, false), now_ns);
}

void TaskSampler::ReadQuiet(const TaskTools& tools, int64_t now_ns) {
  ReadPool(tools, PoolFor(false, true), now_ns);
  ReadPool(tools, PoolFor(false, false), now_ns);
}

// A task that has just been born is about to change, so it starts as active. Of those that were
// there at the start, only the rare ones do. The rarest get the first choice of rows.
void TaskSampler::Admit(const TaskTools& tools, std::span<const uint64_t> tasks, int64_t now_ns) {
  const bool first = listed_ == 0;
  listed_ += tasks.size();
  std::vector<Slot> slots;
  slots.reserve(tasks.size());
  for (size_t at = 0; at < tasks.size(); at += kAdmittedAtOnce) {
    const auto some = tasks.subspan(at, std::min(tasks.size() - at, kAdmittedAtOnce));
    tools.memory.StartTask();
    const std::vector<TaskState> states = reader_->ReadStates(tools.memory, some);
    for (size_t i = 0; i < some.size(); ++i) {
      if (states[i].gone) --listed_;
      if (!states[i].gone) Update(slots.emplace_back(Slot{some[i]}), states[i], now_ns);
    }
  }
  for (const bool rare : {true, false}) {
    for (Slot& slot : slots) {
      const auto kind = kinds_.find(slot.kind);
      if (slot.task == 0 || (kind != kinds_.end() && kind->second <= kMostOfARareKind) != rare)
        continue;
      slot.ran_ns = first && (!rare || limits_.most_active == 0) ? 0 : now_ns;
      Pool& pool = Settle(slot, nullptr, now_ns);
      if (slot.timeline) slot.timeline->begin_ns = first ? round_ns_ : (round_ns_ + now_ns) / 2;
      pool.slots.push_back(std::exchange(slot, {}));
    }
  }
}

void TaskSampler::Update(Slot& slot, const TaskState& state, int64_t now_ns) {
  if (slot.version == state.version) return;
  slot.version = state.version;
  changed_ns_ = slot.ran_ns = now_ns;
  tasks_ += (state.id != 0 ? 1 : 0) - (slot.id != 0 ? 1 : 0);
  if (std::exchange(slot.id, state.id) != 0 && --kinds_[slot.kind] == 0) kinds_.erase(slot.kind);
  if (state.id != 0) ++kinds_[slot.kind = state.kind];
}

// Those with timelines are read in turn. In a crowd each has the same chance, in evenly spread
// runs, and their order starts anywhere, so that each is as likely to be an example.
std::vector<size_t> TaskSampler::Choose(Pool& pool) {
  const size_t size = pool.slots.size();
  std::vector<size_t> chosen(std::min(size, pool.quota));
  if (pool.followed) {
    for (size_t& index : chosen) index = pool.next = (pool.next + 1) % size;
    return chosen;
  }
  pool.phase = std::fmod(pool.phase + std::numbers::phi, 1);
  const auto part_of = [&](size_t whole) {
    return static_cast<size_t>(pool.phase * static_cast<double>(whole));
  };
  const size_t first = part_of(size * kNeighbours / chosen.size());
  for (size_t i = 0; i < chosen.size(); ++i) {
    const size_t within = i % kNeighbours;
    chosen[(i + part_of(chosen.size())) % chosen.size()] =
        (first + (i - within) * size / chosen.size() + within) % size;
  }
  return chosen;
}

// In a crowd, the part that is read stands for the whole.
void TaskSampler::ReadPool(const TaskTools& tools, Pool& pool, int64_t now_ns) {
  const int64_t before_ns = std::exchange(pool.read_ns, now_ns);
  pool.latest.clear();
  std::vector<Slot>& slots = pool.slots;
  if (slots.empty()) return;
  const std::vector<size_t> chosen = Choose(pool);
  pool.stands_for = static_cast<double>(slots.size()) / static_cast<double>(chosen.size());
  std::vector<uint64_t> tasks;
  tasks.reserve(chosen.size());
  for (const size_t index : chosen) tasks.push_back(slots[index].task);
  tools.memory.StartTask();
  const std::vector<TaskState> states = reader_->ReadStates(tools.memory, tasks);
  examples_.clear();
  std::vector<size_t> moved;
  for (size_t i = 0; i < chosen.size(); ++i) {
    Slot& slot = slots[chosen[i]];
    const bool in_crowd = !slot.timeline || !Follow(tools, slot, states[i], now_ns);
    if (in_crowd) Update(slot, states[i], now_ns);
    const CrowdSite site =
        in_crowd && slot.id != 0 ? SiteInCrowd(tools, slot, states[i]) : CrowdSite{};

    Pool* to = states[i].gone ? nullptr : &Settle(slot, &pool, now_ns);
    if (in_crowd && slot.timeline) TaskLog::Assume(*slot.timeline, site);
    if (in_crowd) pool.latest.push_back(site);
    if (to == &pool) continue;
    if (to == nullptr) --listed_;
    if (to != nullptr) to->slots.push_back(std::move(slot));
    moved.push_back(chosen[i]);
  }
  std::ranges::sort(moved, std::greater());
  for (const size_t index : moved) {
    std::swap(slots[index], slots.back());
    slots.pop_back();
  }
  ChargeCrowd(pool, before_ns, now_ns);
}

void TaskSampler::ChargeCrowd(const Pool& pool, int64_t from_ns, int64_t to_ns) {
  for (const CrowdSite& site : pool.latest) log_.Add(site, pool.stands_for, from_ns, to_ns);
}

// False if a new task is there, and it cannot have a row.
bool TaskSampler::Follow(const TaskTools& tools, Slot& slot, const TaskState& state,
                         int64_t now_ns) {
  Timeline& timeline = *slot.timeline;
  if (timeline.sightings != 0 && state.version == slot.version) {
    TaskLog::Continue(timeline, now_ns);
    return true;
  }
  const bool is_new = state.id != 0 && state.id != slot.id;
  if (is_new && spare_rows_ < 1) {
    log_.Change(timeline, now_ns, nullptr);
    slot.timeline = nullptr;
    return false;
  }
  if (is_new) --spare_rows_;
  if (const auto known = stacks_.find(state.stack); known != stacks_.end()) {
    log_.Change(timeline, now_ns, &known->second);
    Update(slot, state, now_ns);
    return true;
  }
  const TaskStack stack = state.id == 0 ? TaskStack{} : ReadStack(tools, slot);
  // What else a task waits for can change while its stack does not.
  if (stack.state.stack != 0 && !is_new && stack.site.reason == Reason::kSleep &&
      stack.site.cut == Cut::kNone)
    stacks_[stack.state.stack] = stack;
  log_.Change(timeline, now_ns, stack.state.id == 0 ? nullptr : &stack);
  Update(slot, stack.state, now_ns);
  return true;
}

CrowdSite TaskSampler::SiteInCrowd(const TaskTools& tools, const Slot& slot,
                                   const TaskState& state) {
  Example& example = examples_[state.place];
  if (example.uses % kTasksPerExample == 0) {
    const TaskStack stack = ReadStack(tools, slot);
    const CrowdSite site = stack.state.id == 0 ? CrowdSite{} : log_.AsCrowd(stack);
    if (stack.state.place != state.place) return site;  // it has moved on
    example.site = site;
  }
  ++example.uses;
  return example.site;
}

TaskStack TaskSampler::ReadStack(const TaskTools& tools, const Slot& slot) {
  TaskStack stack = reader_->ReadStack(tools, slot.task, log_.rows());
  if (stack.state.id != 0 && stack.site.state != State::kBlocked) saw_one_running_ = true;
  if (stack.awaited == 0 ||
      (contended_.size() >= kMostContended && !contended_.contains(stack.awaited)))
    return stack;
  Contended& contended = contended_[stack.awaited];
  if (std::ranges::count(contended.waiting_kinds, stack.state.kind) == 0)
    contended.waiting_kinds.push_back(stack.state.kind);
  // A task that waits for long is read only once, so a new lock or queue cannot wait for its turn.
  const int64_t pause_ns = contended_.size() <= kFewContended ? 0 : kBetweenSearchesNs;
  const int64_t lasts_ns =
      contended.counterpart == ThreadId{} ? kBetweenSearchesNs : kCounterpartLastsNs;
  if (round_ns_ - contended.searched_ns >= lasts_ns && round_ns_ - searched_ns_ >= pause_ns) {
    contended.searched_ns = searched_ns_ = round_ns_;
    const ThreadId found = FindCounterpart(tools, stack.awaited, contended);
    if (found != ThreadId{}) contended.counterpart = found;
  }
  stack.site.counterpart = contended.counterpart;
  return stack;
}

// Neither runtime records who holds a lock, or who will empty a queue. This gives the kind of task
// that uses it without being held up by it; of several, the one that ran last.
ThreadId TaskSampler::FindCounterpart(const TaskTools& tools, uint64_t object,
                                      const Contended& contended) {
  constexpr size_t kMostScanned = 4096;
  absl::flat_hash_map<uint64_t, const Slot*> latest;  // by kind
  for (const Pool& pool : pools_) {
    for (const Slot& slot :
         std::span(pool.slots).first(std::min(pool.slots.size(), kMostScanned))) {
      if (slot.id == 0 || std::ranges::count(contended.waiting_kinds, slot.kind) != 0) continue;
      const Slot*& known = latest[slot.kind];
      if (known == nullptr || slot.ran_ns > known->ran_ns) known = &slot;
    }
  }
  std::vector<const Slot*> suspects;
  suspects.reserve(latest.size());
  for (const auto& [kind, slot] : latest) suspects.push_back(slot);
  std::ranges::sort(suspects, std::greater(), &Slot::ran_ns);
  suspects.resize(std::min(suspects.size(), kMostSuspects));
  for (const Slot* slot : suspects) {
    if (!reader_->Uses(tools.memory, slot->task, object)) continue;
    TaskStack stack = reader_->ReadStack(tools, slot->task, log_.rows());
    if (stack.state.id == 0 || stack.awaited == object ||
        stack.site.wait_kind == WaitKind::kForWorkers) {
      continue;
    }
    stack.task.labels.clear();
    return log_.CrowdOf(stack.task, Crowd::kBusy);
  }
  return {};
}

bool TaskSampler::IsActive(const Slot& slot, int64_t now_ns) const {
  const int64_t quiet_ns = now_ns - slot.ran_ns;
  if (quiet_ns < kCommonTaskIsActiveNs) return true;
  return slot.id != 0 && quiet_ns < kRareTaskIsActiveNs && kinds_.at(slot.kind) <= kMostOfARareKind;
}

bool TaskSampler::IsOfAHugeKind(const Slot& slot) const {
  return slot.id != 0 && kinds_.at(slot.kind) > limits_.most_quiet / kMostOfARareKind;
}

// Where a crowd is needed anyway, it may as well have all of a huge kind.
bool TaskSampler::HasRoom(const Slot& slot, bool active) {
  const size_t count = PoolFor(active, true).slots.size();
  if (!active) {
    return slot.id != 0 && count < limits_.most_quiet &&
           (tasks_ <= limits_.most_quiet || !IsOfAHugeKind(slot));
  }
  return count < limits_.most_active && !IsOfAHugeKind(slot) &&
         followed_kinds_[slot.kind] < limits_.most_active_of_a_kind;
}

// Gives the pool that it now belongs in, and starts or ends its timeline to suit.
TaskSampler::Pool& TaskSampler::Settle(Slot& slot, const Pool* from, int64_t now_ns) {
  const bool active = IsActive(slot, now_ns);
  const bool stays = slot.timeline && from->active == active && !(active && IsOfAHugeKind(slot));
  const bool followed =
      stays || ((slot.timeline || (slot.id != 0 && spare_rows_ >= 1)) && HasRoom(slot, active));
  if (followed && !stays && active) ++followed_kinds_[slot.kind];
  if (followed && !slot.timeline) {
    --spare_rows_;
    // The sample that it has just given to its crowd reaches half-way to the next round.
    const int64_t begin_ns = active && from != nullptr ? now_ns + round_length_ns_ / 2 : now_ns;
    slot.timeline = std::make_unique<Timeline>(Timeline{begin_ns});
  } else if (!followed && slot.timeline) {
    log_.Change(*slot.timeline, now_ns, nullptr);
    slot.timeline = nullptr;
  }
  return PoolFor(active, followed);
}

RawTasks TaskSampler::Take(int64_t end_ns, bool last) {
  std::vector<Timeline*> timelines;
  for (const bool active : {true, false}) {
    for (const Slot& slot : PoolFor(active, true).slots) timelines.push_back(slot.timeline.get());
  }
  // A crowd's time since it was read is left to its next reading, if there will be one.
  for (Pool& pool : pools_) {
    if (last) ChargeCrowd(pool, pool.read_ns, end_ns);
    pool.latest.clear();
  }
  contended_.clear();
  stacks_.clear();
  return log_.Take(timelines, end_ns, last);
}

}  // namespace perfd
