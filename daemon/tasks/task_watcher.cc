#include "daemon/tasks/task_watcher.h"

#include <algorithm>

#include <fmt/format.h>

#include "daemon/capture/cpu_sets.h"

namespace perfd {
namespace {

constexpr size_t kMostTaskProcesses = 4096;
constexpr size_t kMostTaskNotices = 64;
// On a large machine the budget is more than one thread could use, or the target should bear.
constexpr int kMostCpusInBudget = 4;
// Of the budget, for all the interpreters that have no tasks yet.
constexpr double kShareOfTheTaskless = 0.125;
// A job does a process's rounds for this long, since handing one over costs about as much as one.
constexpr int64_t kJobNs = 50 * kMillisecond;
constexpr int64_t kHandOverNs = 30 * kMicrosecond;

auto AsTimePoint(int64_t monotonic_ns) {
  return std::chrono::steady_clock::time_point(std::chrono::nanoseconds(monotonic_ns));
}

}  // namespace

// What jobs share, until one of them stalls.
struct TaskWatcher::Worker {
  std::shared_ptr<ObjectStore> objects;
  Unwinder unwinder{*objects};
};

TaskWatcher::TaskWatcher(const CaptureOptions& options, ObjectStore& objects,
                         std::shared_ptr<const DescriptorProbe> probe,
                         std::atomic<int64_t>& cost_ns)
    : options_(options),
      background_(objects),
      probe_(std::move(probe)),
      cost_ns_(cost_ns),
      cores_(std::min(
          options.max_overhead_percent / 100 * std::min(OnlineCpus(), kMostCpusInBudget), 0.5)) {}

TaskWatcher::~TaskWatcher() {
  std::unique_lock lock(mutex_);
  *interrupted_ = stopping_ = true;
  changed_.notify_all();
  lock.unlock();
  if (thread_.joinable()) thread_.join();
}

void TaskWatcher::Examine(const perfd_header& header, const Image& image) {
  const Key key{header.pid, header.start_stack};
  const std::lock_guard lock(mutex_);
  if (known_.contains(key)) return;
  std::optional<TaskSource> source = finder_.Find(header, image);
  if (!source) return;
  if (known_.size() >= kMostTaskProcesses) {
    overflowed_ = true;
    return;
  }
  source->from_ns = std::max(image.from_ns, begin_ns_);
  source->is_older = image.from_ns <= begin_ns_;
  known_.insert(key);
  added_.push_back({key, std::make_shared<TaskProcess>(*std::move(source), options_, probe_)});
  if (!thread_.joinable()) thread_ = std::thread(&TaskWatcher::Run, this);
  *interrupted_ = true;
  changed_.notify_all();
}

std::future<std::vector<RawTasks>> TaskWatcher::EndBatch(int64_t end_ns, bool last) {
  Request request{end_ns, last};
  std::future<std::vector<RawTasks>> result = request.result.get_future();
  const std::lock_guard lock(mutex_);
  if (known_.empty()) {
    request.result.set_value({});
  } else {
    requests_.push_back(std::move(request));
    *interrupted_ = true;
    changed_.notify_all();
  }
  return result;
}

void TaskWatcher::Run() {
  pthread_setname_np(pthread_self(), "tasks");
  int64_t charged_ns = 0;
  for (std::unique_lock lock(mutex_); !stopping_;) {
    *interrupted_ = false;
    std::ranges::move(std::exchange(added_, {}), std::back_inserter(watched_));
    int64_t then_ns = 0;
    Watched* next = NextDue(then_ns);
    if (!requests_.empty()) {
      Request request = std::move(requests_.front());
      requests_.pop_front();
      lock.unlock();
      Answer(std::move(request));
    } else if (next == nullptr) {
      changed_.wait(lock);
    } else if (next->process->due_ns() > MonotonicNs()) {
      changed_.wait_until(lock, AsTimePoint(next->process->due_ns()));
    } else {
      lock.unlock();
      Read(*next, std::min(then_ns, MonotonicNs() + kJobNs));
    }
    const int64_t used_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID) + background_.cpu_ns();
    cost_ns_ += used_ns - std::exchange(charged_ns, used_ns);
    if (!lock) lock.lock();
  }
}

// Also gives when the one after it is due.
TaskWatcher::Watched* TaskWatcher::NextDue(int64_t& then_ns) {
  Watched* first = nullptr;
  then_ns = INT64_MAX;
  for (Watched& watched : watched_) {
    if (watched.stalled && watched.stalled.progress() == Progress::kDone) watched.stalled = {};
    if (watched.stalled || watched.process->ended()) continue;
    Watched* later = &watched;
    if (first == nullptr || watched.process->due_ns() < first->process->due_ns())
      std::swap(first, later);
    if (later != nullptr) then_ns = std::min(then_ns, later->process->due_ns());
  }
  return first;
}

double TaskWatcher::CoresFor(const TaskProcess& process) const {
  const auto alike = std::ranges::count_if(watched_, [&](const Watched& other) {
    return !other.stalled && !other.process->ended() &&
           other.process->has_tasks() == process.has_tasks();
  });
  const double share = 1.0 / static_cast<double>(alike);
  return cores_ * (process.has_tasks() || alike == 1 ? share : share * kShareOfTheTaskless);
}

void TaskWatcher::Read(Watched& watched, int64_t until_ns) {
  if (worker_ == nullptr) worker_.reset(new Worker{background_.objects().Share()});
  const auto rounds = [process = watched.process, worker = worker_, interrupted = interrupted_,
                       cores = CoresFor(*watched.process), until_ns](ObjectStore&) {
    for (int64_t spent_ns = kHandOverNs;;) {
      process->Read(*worker->objects, worker->unwinder, cores, spent_ns);
      if (process->ended() || process->due_ns() >= until_ns) return true;
      const int64_t before_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID);
      std::this_thread::sleep_until(AsTimePoint(process->due_ns()));
      if (*interrupted) return true;
      spent_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    }
  };
  Pending<bool> job = background_.Run(watched.process->subject(), Lane::kTasks, rounds);
  if (!job.Await()) {
    watched.stalled = std::move(job);
    worker_ = nullptr;
  } else if (!job.result()) {  // it was refused
    std::this_thread::sleep_for(std::chrono::nanoseconds(kJobNs));
  }
}

void TaskWatcher::Answer(Request request) {
  std::vector<RawTasks> taken;
  for (const Watched& watched : watched_) {
    RawTasks& tasks = taken.emplace_back();
    if (!watched.stalled) tasks = watched.process->Take(request.end_ns, request.last);
    if (watched.stalled) {
      tasks.notices.push_back(fmt::format(
          "{} did not answer in time, so its tasks are missing; look for a hung mount or device",
          watched.stalled.subject_name()));
    }
    if (notices_.size() > kMostTaskNotices) notices_.clear();
    std::erase_if(tasks.notices,
                  [&](const std::string& it) { return !notices_.insert(it).second; });
  }
  const std::lock_guard lock(mutex_);
  if (std::exchange(overflowed_, false)) {
    taken.emplace_back().notices.push_back(fmt::format(
        "more than {} processes run Go or Python, and the later ones' tasks are not recorded",
        FormatCount(kMostTaskProcesses)));
  }
  request.result.set_value(std::move(taken));
  std::erase_if(watched_, [&](const Watched& watched) {
    return request.last ||
           (!watched.stalled && watched.process->ended() && known_.erase(watched.key) != 0);
  });
}

}  // namespace perfd
