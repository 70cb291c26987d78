#include "daemon/session/drainer.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>

#include <bpf/libbpf.h>

namespace perfd {
namespace {

// How long records may lie in the rings. A file must be opened before it is deleted, and a
// container's while its processes live. But each visit finds the caches cold.
constexpr int kDrainEveryMs = 25;
constexpr int kServiceDrainEveryMs = 100;
constexpr int kContinuousDrainEveryMs = 250;
// The most that is spent on unwinding before the ring is looked at again.
constexpr int64_t kUnwindingTurnNs = 20 * kMillisecond;
constexpr size_t kContinuousBacklogBytes = 16 << 20;

int DrainEveryMs(const CaptureOptions& options) {
  if (options.continuous) return kContinuousDrainEveryMs;
  return options.from_exec ? kDrainEveryMs : kServiceDrainEveryMs;
}

Backlog::Limits BacklogLimits(const CaptureOptions& options) {
  Backlog::Limits limits;
  if (options.continuous) limits.bytes = kContinuousBacklogBytes;
  limits.bytes = std::max<size_t>(limits.bytes, 16 * options.max_stack_bytes);
  return limits;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Drainer>> Drainer::Start(const CaptureOptions& options,
                                                        const std::string& host, int64_t period_ns,
                                                        Probes& probes, Background& background,
                                                        CostTotals& cost) {
  PERFD_ASSIGN(Rings rings, probes.OpenRings());
  std::unique_ptr<Drainer> drainer(new Drainer(options, host, period_ns, probes, background, cost,
                                               std::move(rings),
                                               UniqueFd(epoll_create1(EPOLL_CLOEXEC))));
  std::vector<int> watched = probes.ring_fds();
  watched.insert(watched.end(), {drainer->wake_.get(), background.job_ended_fd()});
  for (const int fd : watched) {
    // Edge-triggered, or any one record in the ring would end the wait.
    epoll_event interest{.events = EPOLLIN | EPOLLET, .data = {.fd = fd}};
    if (epoll_ctl(drainer->epoll_.get(), EPOLL_CTL_ADD, fd, &interest) != 0) {
      return ErrnoError("cannot watch the probes' ring");
    }
  }
  PERFD_TRY(drainer->RefreshCpus());
  drainer->thread_ = std::thread(&Drainer::Run, drainer.get(), DrainEveryMs(options));
  return drainer;
}

Drainer::Drainer(const CaptureOptions& options, const std::string& host, int64_t period_ns,
                 Probes& probes, Background& background, CostTotals& cost, Rings rings,
                 UniqueFd epoll)
    : probes_(probes),
      root_pids_(options.pids),
      cost_(cost),
      job_ended_fd_(background.job_ended_fd()),
      epoll_(std::move(epoll)),
      wake_(eventfd(0, EFD_CLOEXEC)),
      rings_(std::move(rings)),
      placement_(options, libbpf_num_possible_cpus(), IsolatedCpus()),
      cpus_(probes.timer_program_fd(), epoll_.get(), period_ns),
      pages_(options, std::bind_front(&Probes::FindPages, &probes), MonotonicNs()),
      collector_(options, host, background,
                 [&probes](uint64_t address) { return probes.KernelSymbol(address); },
                 {[&probes](uint32_t program, const perfd_interpreter* interpreter) {
                    const uint16_t id = interpreter == nullptr ? 0 : interpreter->runtime;
                    const Runtime* runtime = FindRuntime(id);
                    if (runtime != nullptr && runtime->has_walker()) {
                      probes.walkers().Load(id, runtime->name());
                    }
                    probes.SetInterpreter(program, interpreter);
                  },
                  std::bind_front(&Probes::ResendCode, &probes)}),
      backlog_(collector_, BacklogLimits(options)) {
  collector_.set_timer_period_ns(period_ns);
}

Drainer::~Drainer() {
  if (!thread_.joinable()) return;
  stopping_ = true;
  eventfd_write(wake_.get(), 1);
  thread_.join();
}

std::unique_lock<std::mutex> Drainer::Lock() {
  const std::lock_guard in_line(next_in_line_);
  return std::unique_lock(mutex_);
}

// The end of a job is no reason to read the rings. New records would start another job, and so on
// without pause, each round with fewer records to share its cost.
void Drainer::Run(int timeout_ms) {
  pthread_setname_np(pthread_self(), "drain");
  ThreadCost cost(cost_);
  int64_t due_ns = 0;
  while (!stopping_) {
    std::unique_lock lock = Lock();
    if (const int64_t now_ns = MonotonicNs(); now_ns + kMillisecond > due_ns) {
      EmptyRings(false);
      pages_.LookAtShrunk();
      due_ns = now_ns + timeout_ms * kMillisecond;
    }
    if (!backlog_.CatchUp(MonotonicNs() + kUnwindingTurnNs)) due_ns = 0;
    large_ = collector_.large();
    lock.unlock();
    cost.Charge();
    std::array<epoll_event, 8> events;
    const int64_t wait_ms = std::max<int64_t>(due_ns - MonotonicNs(), 0) / kMillisecond;
    const int ready = epoll_wait(epoll_.get(), events.data(), events.size(), wait_ms);
    if (ready != 1 || events[0].data.fd != job_ended_fd_) due_ns = 0;
  }
}

void Drainer::EmptyRings(bool wait_for_writers) {
  if (ended_) return;
  cpus_.SetTimed(placement_.Choose(probes_.Homes()));
  // In this order, every mapping that a record can refer to has been reported.
  rings_.Mark(MonotonicNs());
  for (const ProcessEvent& event : cpus_.Read()) collector_.Apply(event);
  const int64_t turn_end_ns = MonotonicNs() + kUnwindingTurnNs;
  do {
    for (auto record = rings_.Next(); !record.empty(); record = rings_.Next()) {
      if (pages_.Observe(record)) continue;
      MonotonicNs() < turn_end_ns ? backlog_.Consume(record) : backlog_.Hold(record);
    }
  } while (wait_for_writers && rings_.awaits_writer());
}

void Drainer::Then(Backlog::Step step) {
  backlog_.Then(std::move(step));
  if (backlog_.bytes() != 0) eventfd_write(wake_.get(), 1);
}

void Drainer::MakeRoom() {
  while (true) {
    std::unique_lock lock = Lock();
    EmptyRings(false);
    if (backlog_.bytes() != 0) eventfd_write(wake_.get(), 1);
    if (!backlog_.half_full()) return;
    lock.unlock();
    PauseTimers(true);  // or their samples might take the room as fast as it is made
    std::this_thread::sleep_for(std::chrono::milliseconds(kDrainEveryMs));
  }
}

void Drainer::SetTimerPeriod(int64_t period_ns) {
  cpus_.SetPeriod(period_ns);  // first, since an overloaded machine is slow to empty the ring
  const std::unique_lock lock = Lock();
  EmptyRings(false);
  Then([this, period_ns](Patience) {
    collector_.set_timer_period_ns(period_ns);
    return true;
  });
}

void Drainer::SetFaultTurn(FaultPace::Turn turn) {
  const std::unique_lock lock = Lock();
  EmptyRings(false);
  turn.samples ? pages_.StartSampling(turn.scale, turn.cycle_ns, MonotonicNs())
               : pages_.StopSampling();
}

std::future<void> Drainer::CaughtUp() {
  const auto promise = std::make_shared<std::promise<void>>();
  std::future<void> reached = promise->get_future();
  const std::unique_lock lock = Lock();
  EmptyRings(true);
  Then([promise](Patience) {
    promise->set_value();
    return true;
  });
  return reached;
}

std::future<RawBatch> Drainer::EndBatch(int64_t sweep_ns, std::vector<CountedCalls> counts,
                                        bool last) {
  const auto promise = std::make_shared<std::promise<RawBatch>>();
  std::future<RawBatch> batch = promise->get_future();
  const std::unique_lock lock = Lock();
  EmptyRings(true);  // only the sweep can sleep while it writes, and that is over
  ended_ = last;
  Then([this, promise, sweep_ns, counts = std::move(counts), pages = pages_.Take(sweep_ns),
        notice = placement_.TakeNotice()](Patience patience) mutable {
    if (!collector_.ReadyToTake(sweep_ns) && patience == Patience::kMayWait) return false;
    large_ = false;
    RawBatch raw = collector_.Take(sweep_ns, counts);
    raw.pages = std::move(pages);
    if (notice) raw.notices.push_back(*notice);
    promise->set_value(std::move(raw));
    return true;
  });
  return batch;
}

void Drainer::WatchCode(Collector::CodeWatcher watcher) {
  const std::unique_lock lock = Lock();
  collector_.set_code_watcher(std::move(watcher));
}

void Drainer::WatchPrograms(Collector::ProgramWatcher watcher) {
  const std::unique_lock lock = Lock();
  collector_.set_program_watcher(std::move(watcher));
}

absl::Status Drainer::RefreshCpus() {
  CpuSet allowed;
  for (const int32_t pid : root_pids_) allowed.merge(AllowedCpus(pid));
  const std::unique_lock lock = Lock();
  placement_.Allow(std::move(allowed));
  cpus_.SetTimed(placement_.Choose(probes_.Homes()));
  return cpus_.Refresh();
}

void Drainer::Suspend(const std::function<void()>& meanwhile) {
  const std::unique_lock lock = Lock();
  cpus_.SetEnabled(false);
  meanwhile();
  cpus_.SetEnabled(true);
}

}  // namespace perfd
