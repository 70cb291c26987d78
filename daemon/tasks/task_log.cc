#include "daemon/tasks/task_log.h"

namespace perfd {
namespace {

// Then its length is known well enough to count as measured.
constexpr int kSightingsOfAnExactWait = 4;
// Past this many in a batch, as when each request has a label of its own, crowds have no labels.
constexpr size_t kMostCrowdSamples = 1024;
constexpr int kMostSlicesAtOnce = 64;
constexpr uint64_t kMostProgramBytes = 1 << 30;

}  // namespace

TaskLog::TaskLog(int32_t pid, std::optional<Mapping> code, int64_t slice_ns)
    : pid_(pid), code_(std::move(code)), slice_ns_(slice_ns) {
  Start();
}

void TaskLog::Start() {
  raw_ = {};
  raw_.pid = pid_;
  if (code_) raw_.code[rows().Add(Module{rows().Add(code_->code->path)})] = *code_->code;
}

SiteId TaskLog::SiteOf(const TaskStack& stack) {
  if (code_ && stack.awaited - code_->start < kMostProgramBytes) {
    raw_.global_locks[stack.site.detail] = code_->OffsetOf(stack.awaited);
  }
  return rows().Add(stack.site);
}

void TaskLog::Assume(Timeline& timeline, const CrowdSite& site) {
  timeline.thread = site.thread;
  timeline.site = site.site;
}

void TaskLog::Continue(Timeline& timeline, int64_t now_ns) {
  timeline.seen_ns = now_ns;
  timeline.sightings = std::min(timeline.sightings + 1, kSightingsOfAnExactWait);
}

void TaskLog::Close(Timeline& timeline, int64_t end_ns, bool unfinished) {
  const int64_t begin_ns = std::exchange(timeline.begin_ns, std::max(timeline.begin_ns, end_ns));
  if (timeline.thread == ThreadId{} || end_ns <= begin_ns) return;
  Sample sample{begin_ns, end_ns - begin_ns, timeline.thread, timeline.site};
  Site site = rows().tables()[timeline.site];
  if (site.state == State::kRunning) return raw_.on_threads.push_back({sample, timeline.own_tid});
  site.exact = timeline.sightings == kSightingsOfAnExactWait;
  site.unfinished = site.exact && unfinished;
  if (site.exact) sample.site = rows().Add(site);
  raw_.samples.push_back(sample);
}

void TaskLog::Change(Timeline& timeline, int64_t now_ns, const TaskStack* stack) {
  if (timeline.sightings != 0) Close(timeline, (timeline.seen_ns + now_ns) / 2, false);
  timeline = {timeline.begin_ns, now_ns, 1};
  if (stack == nullptr) return;
  timeline.thread = rows().Add(Thread{.name = stack->name, .task = rows().Add(stack->task)});
  timeline.site = SiteOf(*stack);
  timeline.own_tid = stack->own_tid;
}

ThreadId TaskLog::CrowdOf(Task task, Crowd crowd) {
  task.id = 0;
  task.crowd = crowd;
  if (slices_.size() > kMostCrowdSamples) task.labels.clear();
  return rows().Add(Thread{.name = task.function, .task = rows().Add(task)});
}

// Each of a server's idle connections has another peer, and none of them matters.
CrowdSite TaskLog::AsCrowd(const TaskStack& stack) {
  if (stack.site.wait_kind != WaitKind::kForWork) {
    return {CrowdOf(stack.task, Crowd::kBusy), SiteOf(stack), stack.own_tid};
  }
  Site site = stack.site;
  if (!rows().tables()[site.detail].starts_with("listening")) site.detail = {};
  return {CrowdOf(stack.task, Crowd::kAwaitingWork), rows().Add(site)};
}

void TaskLog::Add(const CrowdSite& site, double tasks, int64_t from_ns, int64_t to_ns) {
  if (site.thread == ThreadId{} || to_ns <= from_ns) return;
  const auto weight_of = [&](int64_t ns) {
    return static_cast<int64_t>(tasks * static_cast<double>(ns));
  };
  if (rows().tables()[site.site].state == State::kRunning) {
    return raw_.on_threads.push_back(
        {{to_ns, weight_of(to_ns - from_ns), site.thread, site.site}, site.own_tid});
  }
  for (int slices = 1; from_ns < to_ns; ++slices) {
    const int64_t number = from_ns / slice_ns_;
    const int64_t end_ns =
        slices == kMostSlicesAtOnce ? to_ns : std::min(to_ns, (number + 1) * slice_ns_);
    InSlice& sum =
        slices_.try_emplace({number, site.thread, site.site}, InSlice{from_ns}).first->second;
    sum = {std::min(sum.begin_ns, from_ns), std::max(sum.end_ns, end_ns),
           sum.weight_ns + weight_of(end_ns - from_ns)};
    from_ns = end_ns;
  }
}

void TaskLog::CloseUnread(const Timeline& timeline, int64_t end_ns) {
  CrowdSite site{timeline.thread, timeline.site};
  if (site.thread == ThreadId{}) {
    const Site quiet{.state = State::kBlocked,
                     .reason = Reason::kOther,
                     .cut = Cut::kUnsampled,
                     .wait_kind = WaitKind::kForWork};
    site = {CrowdOf({}, Crowd::kAwaitingWork), rows().Add(quiet)};
  }
  Add(site, 1, timeline.begin_ns, end_ns);
}

RawTasks TaskLog::Take(std::span<Timeline* const> timelines, int64_t end_ns, bool last) {
  for (Timeline* timeline : timelines) {
    if (timeline->sightings != 0) Close(*timeline, end_ns, !last);
    if (timeline->sightings == 0 && last) CloseUnread(*timeline, end_ns);
  }
  for (const auto& [key, sum] : std::exchange(slices_, {})) {
    raw_.samples.push_back({(sum.begin_ns + sum.end_ns) / 2, sum.weight_ns, std::get<ThreadId>(key),
                            std::get<SiteId>(key)});
  }
  RawTasks taken = std::move(raw_);
  Start();
  TableImporter import(taken.builder.tables(), rows());
  for (Timeline* timeline : timelines) {
    const auto lock = taken.global_locks.find(taken.builder.tables()[timeline->site].detail);
    if (lock != taken.global_locks.end()) raw_.global_locks[import(lock->first)] = lock->second;
    timeline->thread = import(timeline->thread);
    timeline->site = import(timeline->site);
  }
  return taken;
}

}  // namespace perfd
