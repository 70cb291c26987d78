#include "daemon/object/workers.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <mutex>

#include "base/units.h"

namespace perfd {
namespace {

// Idleness is counted in looks, not by the clock, so a paused machine stalls nothing.
constexpr int64_t kLookEveryNs = 50 * kMillisecond;
constexpr int kIdleLooksUntilOvertaken = 1;
constexpr int kIdleLooksUntilStalled = 20;
constexpr size_t kMostWorkers = 64;
constexpr size_t kMostQueuedJobs = 32 << 10;
constexpr std::chrono::seconds kIdleWorkerLifetime(5);

void Tell(const Requester& requester) {
  if (requester.job_ended) eventfd_write(requester.job_ended.get(), 1);
}

}  // namespace

struct Workers::Worker {
  int64_t CpuNs() const { return ClockNs(clock) + (helper == nullptr ? 0 : helper->cpu_ns()); }
  bool stalled() const { return job != nullptr && idle_looks >= kIdleLooksUntilStalled; }

  State* state = nullptr;
  clockid_t clock = 0;
  std::shared_ptr<Job> job;  // null between jobs
  const HelperProcess* helper = nullptr;
  int64_t seen_cpu_ns = 0;
  int64_t idle_since_ns = 0;
  int idle_looks = 0;
};

// But for Work and Watch, the methods need `mutex`.
struct Workers::State : std::enable_shared_from_this<State> {
  using Line = std::pair<const Requester*, Lane>;

  bool IsStalled(const std::string& key) const {
    return std::ranges::any_of(workers, [&](const Worker& worker) {
      return worker.stalled() && worker.job->subject.key == key;
    });
  }

  Progress ProgressOf(const Job& job) const {
    if (job.done) return Progress::kDone;
    const bool none_free = std::ranges::count_if(workers, &Worker::stalled) == kMostWorkers;
    return stopping || none_free || IsStalled(job.subject.key) ? Progress::kStalled
                                                               : Progress::kWorking;
  }

  bool IsBusy(const Line& line) const {
    return std::ranges::any_of(workers, [&](const Worker& worker) {
      return worker.job != nullptr && worker.idle_looks < kIdleLooksUntilOvertaken &&
             Line(worker.job->requester.get(), worker.job->lane) == line;
    });
  }

  bool MayBegin(const Job& job) const {
    return std::ranges::none_of(workers, [&](const Worker& worker) {
      return worker.job != nullptr && worker.job->subject.key == job.subject.key &&
             (worker.job->lane == job.lane || worker.stalled());
    });
  }

  // Null if all are busy, and there may be no more.
  Worker* FreeWorker() {
    const auto idle = std::ranges::find(workers, nullptr, &Worker::job);
    if (idle != workers.end()) return &*idle;
    if (workers.size() == kMostWorkers) return nullptr;
    const auto added = workers.insert(workers.end(), {.state = this});
    std::thread thread(&State::Work, shared_from_this(), added);
    pthread_getcpuclockid(thread.native_handle(), &added->clock);
    thread.detach();
    return &*added;
  }

  void BeginNext(std::deque<std::shared_ptr<Job>>& line) {
    for (auto job = line.begin(); job != line.end();) {
      const bool wanted = (*job)->wanted;
      if (wanted && !MayBegin(**job)) {
        ++job;
        continue;
      }
      if (wanted) {
        Worker* worker = FreeWorker();
        if (worker == nullptr) return;
        *worker = {.state = this, .clock = worker->clock, .job = *job};
      }
      job = line.erase(job);
      --queued;
      if (wanted) return;
    }
  }

  void Dispatch() {
    for (auto& [line, jobs] : lines) {
      if (!IsBusy(line)) BeginNext(jobs);
    }
    std::erase_if(lines, [](const auto& line) { return line.second.empty(); });
    changed.notify_all();
  }

  void Work(std::list<Worker>::iterator self) {
    pthread_setname_np(pthread_self(), "work");
    ThisWorker() = &*self;
    std::unique_lock lock(mutex);
    while (changed.wait_for(lock, kIdleWorkerLifetime, [&] { return self->job || stopping; }) &&
           self->job) {
      Job& job = *self->job;
      lock.unlock();
      const int64_t before_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID);
      std::exchange(job.work, nullptr)();  // closing what it holds can wait too
      job.requester->cpu_ns += ClockNs(CLOCK_THREAD_CPUTIME_ID) - before_ns;
      lock.lock();
      job.done = true;
      Tell(*job.requester);
      self->job = nullptr;
      Dispatch();
    }
    workers.erase(self);
  }

  static void Look(Worker& worker) {
    const int64_t cpu_ns = worker.CpuNs();
    if (std::exchange(worker.seen_cpu_ns, cpu_ns) != cpu_ns || worker.idle_since_ns == 0) {
      worker.idle_looks = 0;
      worker.idle_since_ns = MonotonicNs();
    } else if (++worker.idle_looks == kIdleLooksUntilStalled) {
      Tell(*worker.job->requester);
    }
  }

  bool AnyWorking() const {
    return std::ranges::any_of(
        workers, [](const Worker& worker) { return worker.job != nullptr && !worker.stalled(); });
  }

  void Watch() {
    pthread_setname_np(pthread_self(), "watchdog");
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return AnyWorking() || stopping; });
      if (!AnyWorking()) return;
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::nanoseconds(kLookEveryNs));
      lock.lock();
      for (Worker& worker : workers) {
        if (worker.job != nullptr && !worker.stalled()) Look(worker);
      }
      Dispatch();
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::list<Worker> workers;
  std::map<Line, std::deque<std::shared_ptr<Job>>> lines;
  size_t queued = 0;
  bool stopping = false;
};

Workers::Worker*& Workers::ThisWorker() {
  thread_local Worker* worker = nullptr;
  return worker;
}

Workers::Workers() : state_(std::make_shared<State>()) {}

void Workers::Stop() {
  std::unique_lock lock(state_->mutex);
  state_->stopping = true;
  const auto dropped = std::exchange(state_->lines, {});
  state_->changed.notify_all();
  lock.unlock();
  if (watchdog_.joinable()) watchdog_.join();
}

bool Workers::Submit(std::shared_ptr<Job> job) {
  const std::lock_guard lock(state_->mutex);
  if (state_->stopping || state_->queued == kMostQueuedJobs) return false;
  if (!watchdog_.joinable()) watchdog_ = std::thread(&State::Watch, state_);
  ++state_->queued;
  const State::Line line(job->requester.get(), job->lane);
  state_->lines[line].push_back(std::move(job));
  if (!state_->IsBusy(line)) state_->Dispatch();
  return true;
}

Progress Workers::ProgressOf(const Job& job) const {
  if (job.done) return Progress::kDone;
  const std::lock_guard lock(state_->mutex);
  return state_->ProgressOf(job);
}

Progress Workers::Await(const Job& job) const {
  std::unique_lock lock(state_->mutex);
  state_->changed.wait(lock, [&] { return state_->ProgressOf(job) != Progress::kWorking; });
  return state_->ProgressOf(job);
}

bool Workers::IsStalled(const std::string& key) const {
  const std::lock_guard lock(state_->mutex);
  return state_->IsStalled(key);
}

std::vector<Stall> Workers::stalls() const {
  const std::lock_guard lock(state_->mutex);
  std::vector<Stall> stalls;
  for (const Worker& worker : state_->workers) {
    if (worker.stalled()) stalls.push_back({worker.job->subject.name, worker.idle_since_ns});
  }
  return stalls;
}

Workers::HelperUse::HelperUse(const HelperProcess& helper)
    : helper_(helper), cpu_before_ns_(helper.cpu_ns()) {
  Worker* worker = ThisWorker();
  if (worker == nullptr) return;
  const std::lock_guard lock(worker->state->mutex);
  outer_ = std::exchange(worker->helper, &helper);
}

Workers::HelperUse::~HelperUse() {
  Worker* worker = ThisWorker();
  if (worker == nullptr) return;
  const std::lock_guard lock(worker->state->mutex);
  worker->helper = outer_;
  worker->job->requester->cpu_ns += std::max<int64_t>(helper_.cpu_ns() - cpu_before_ns_, 0);
}

bool Workers::InWantedJob() { return ThisWorker() != nullptr && ThisWorker()->job->wanted; }

}  // namespace perfd
