#include "daemon/tasks/task_process.h"

#include <fmt/format.h>

#include "proto/crowds.h"

namespace perfd {
namespace {

constexpr TaskLimits kRecordingLimits{.most_active = 192,
                                      .most_active_of_a_kind = 64,
                                      .most_quiet = 4096,
                                      .rows_per_second = 500,
                                      .slice_ns = CrowdSliceNs(false)};
constexpr TaskLimits kHistoryLimits{
    .most_quiet = 256, .rows_per_second = 1, .slice_ns = CrowdSliceNs(true)};

// Parts of the capture's budget. A process that is short of CPU loses what perfd takes.
constexpr double kShareWhileWaiting = 0.6;
constexpr double kShareWhileBusy = 0.2;
constexpr double kShareInHistory = 0.05;
// Parts of that. Each group has its own pace, so that a crowd does not blur the waits of the rest.
constexpr double kQuietTasksPart = 0.25;
constexpr double kActiveCrowdsPart = 0.4;

constexpr int64_t kHistoryPeriodNs = 200 * kMillisecond;
constexpr int64_t kYoungestInHistoryNs = 2 * kSecond;
// While nothing changes, rounds are this part of the time since something did, up to a limit.
constexpr int64_t kPausesPerQuietTime = 32;

int64_t ThreadCpuNs() { return ClockNs(CLOCK_THREAD_CPUTIME_ID); }

}  // namespace

TaskProcess::TaskProcess(TaskSource source, const CaptureOptions& options,
                         std::shared_ptr<const DescriptorProbe> probe)
    : source_(std::move(source)),
      continuous_(options.continuous),
      period_ns_(std::max(kSecond / options.frequency_hz, continuous_ ? kHistoryPeriodNs : 0)),
      program_(source_.start_stack),
      descriptors_(std::move(probe), source_.pid),
      random_(source_.pid),
      due_ns_(source_.from_ns + (continuous_ ? kYoungestInHistoryNs : 0)) {}

bool TaskProcess::Open(ObjectStore& objects, int64_t now_ns) {
  absl::StatusOr<std::unique_ptr<TaskReader>> reader = source_.open(objects);
  if (!reader.ok()) {
    problem_ = Message(reader.status());
    return false;
  }
  const TaskLimits& limits = continuous_ ? kHistoryLimits : kRecordingLimits;
  // A new process's tasks began at some time between its start and now.
  const int64_t from_ns = source_.is_older ? source_.from_ns : (source_.from_ns + now_ns) / 2;
  sampler_.emplace(*std::move(reader), TaskLog(source_.pid, source_.code, limits.slice_ns), limits,
                   continuous_ ? now_ns : from_ns);
  return true;
}

double TaskProcess::CoresToUse(double budget) const {
  if (continuous_) return budget * kShareInHistory;
  return budget * std::lerp(kShareWhileWaiting, kShareWhileBusy, busy_share_);
}

int64_t TaskProcess::ShortestPauseNs(int64_t now_ns) const {
  const int64_t longest_ns = (continuous_ ? kSecond : 20 * kMillisecond) * (has_tasks() ? 1 : 5);
  const int64_t quiet_ns = now_ns - std::max(sampler_->changed_ns(), source_.from_ns);
  return std::max(period_ns_, std::min(quiet_ns / kPausesPerQuietTime, longest_ns));
}

// At uneven times, so that no rhythm of the program's can hide between rounds.
int64_t TaskProcess::AboutAsLongAs(int64_t pause_ns) {
  return std::uniform_int_distribution(pause_ns * 3 / 4, pause_ns * 5 / 4)(random_);
}

void TaskProcess::ReadGroups(const TaskTools& tools, double cores, int64_t spent_ns) {
  constexpr size_t kFewNewTasks = 16;
  const int64_t now_ns = read_ns_;
  int64_t clock_ns = ThreadCpuNs();
  const auto spent = [&] {
    const int64_t before_ns = std::exchange(clock_ns, ThreadCpuNs());
    return clock_ns - before_ns;
  };
  if (sampler_->List(tools, now_ns) > kFewNewTasks) quiet_.pace.Owe(spent());
  sampler_->ReadActive(tools, now_ns);
  active_pace_.Spend(spent_ns + spent());
  const auto read = [&](auto group, Paced& paced, double part) {
    if (now_ns < paced.due_ns) return;
    std::invoke(group, *sampler_, tools, now_ns);
    paced.pace.Spend(spent());
    paced.due_ns = now_ns + AboutAsLongAs(paced.pace.PauseNs(cores * part));
  };
  const double crowds_part = sampler_->has_active_crowd() ? kActiveCrowdsPart : 0;
  if (crowds_part != 0) read(&TaskSampler::ReadActiveCrowd, crowd_, crowds_part);
  if (has_tasks()) read(&TaskSampler::ReadQuiet, quiet_, kQuietTasksPart);
  const int64_t pause_ns = active_pace_.PauseNs(cores * (1 - kQuietTasksPart - crowds_part));
  due_ns_ = now_ns + AboutAsLongAs(std::max(pause_ns, ShortestPauseNs(now_ns)));
}

void TaskProcess::Read(ObjectStore& objects, Unwinder& unwinder, double cores, int64_t spent_ns) {
  if (!program_.StillRuns(source_.pid) || (!sampler_ && !Open(objects, MonotonicNs()))) {
    ended_ns_ = read_ns_ == 0 ? MonotonicNs() : (read_ns_ + MonotonicNs()) / 2;
    return;
  }
  read_ns_ = MonotonicNs();
  ProcessMemory memory(source_.pid);
  ReadGroups({memory, descriptors_, unwinder}, CoresToUse(cores), spent_ns);
  busy_share_ = std::lerp(busy_share_, sampler_->saw_one_running() ? 1 : 0, 0.02);
  if (sampler_->has_too_many()) {
    problem_ = fmt::format("has more than {} tasks, and the later ones are not recorded",
                           FormatCount(kMostTasks));
  }
}

RawTasks TaskProcess::Take(int64_t end_ns, bool last) {
  RawTasks taken;
  if (sampler_)
    taken = sampler_->Take(ended() ? std::min(ended_ns_, end_ns) : end_ns, last || ended());
  if (!problem_.empty()) taken.notices.push_back(source_.path + " " + std::exchange(problem_, {}));
  return taken;
}

}  // namespace perfd
