#include "daemon/session/drainer.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

namespace perfd {
namespace {

// How long records may lie in the rings. A file must be opened before it is deleted, and a
// container's while its processes live.
constexpr int kDrainEveryMs = 25;
constexpr int kContinuousDrainEveryMs = 250;

}  // namespace

absl::StatusOr<std::unique_ptr<Drainer>> Drainer::Start(const CaptureOptions& options,
                                                        const std::string& host, int64_t period_ns,
                                                        Probes& probes, ObjectStore& objects,
                                                        CostTotals& cost) {
  PERFD_ASSIGN(Ring ring, probes.OpenRing());
  std::unique_ptr<Drainer> drainer(new Drainer(options, host, period_ns, probes, objects, cost,
                                               std::move(ring),
                                               UniqueFd(epoll_create1(EPOLL_CLOEXEC))));
  for (const int fd : {probes.ring_fd(), drainer->stop_.get()}) {
    // Edge-triggered, or any one record in the ring would end the wait.
    epoll_event interest{.events = EPOLLIN | EPOLLET, .data = {.fd = fd}};
    if (epoll_ctl(drainer->epoll_.get(), EPOLL_CTL_ADD, fd, &interest) != 0) {
      return ErrnoError("cannot watch the probes' ring");
    }
  }
  PERFD_TRY(drainer->cpus_.Refresh());
  drainer->thread_ = std::thread(&Drainer::Run, drainer.get(),
                                 options.continuous ? kContinuousDrainEveryMs : kDrainEveryMs);
  return drainer;
}

Drainer::Drainer(const CaptureOptions& options, const std::string& host, int64_t period_ns,
                 Probes& probes, ObjectStore& objects, CostTotals& cost, Ring ring, UniqueFd epoll)
    : objects_(objects),
      cost_(cost),
      epoll_(std::move(epoll)),
      stop_(eventfd(0, EFD_CLOEXEC)),
      ring_(std::move(ring)),
      cpus_(probes.timer_program_fd(), epoll_.get(), period_ns),
      collector_(options, host, objects,
                 [&probes](uint64_t address) { return probes.KernelSymbol(address); },
                 {std::bind_front(&Probes::SetInterpreter, &probes),
                  std::bind_front(&Probes::ResendCode, &probes)}) {
  collector_.set_timer_period_ns(period_ns);
}

Drainer::~Drainer() {
  if (!thread_.joinable()) return;
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

void Drainer::Run(int timeout_ms) {
  pthread_setname_np(pthread_self(), "drain");
  ThreadCost cost(cost_, objects_);
  for (epoll_event event{}; event.data.fd != stop_.get();) {
    cost.ChargeWithHelpers([this] { Drain(); });
    epoll_wait(epoll_.get(), &event, 1, timeout_ms);
  }
}

void Drainer::DrainLocked(bool wait_for_writers) {
  // In this order, every mapping that a record can refer to has been reported.
  const uint64_t end = ring_.End();
  for (const ProcessEvent& event : cpus_.Read()) collector_.Apply(event);
  do {
    for (auto record = ring_.Next(end); !record.empty(); record = ring_.Next(end)) {
      collector_.Consume(record);
    }
  } while (wait_for_writers && !ring_.Reached(end));
  large_ = collector_.large();
}

void Drainer::Drain() {
  const std::lock_guard lock(mutex_);
  DrainLocked(false);
}

void Drainer::SetTimerPeriod(int64_t period_ns) {
  const std::lock_guard lock(mutex_);
  DrainLocked(false);
  cpus_.SetPeriod(period_ns);
  collector_.set_timer_period_ns(period_ns);
}

Harvest Drainer::Take(int64_t sweep_ns, const std::vector<CountedCalls>& counts) {
  const std::lock_guard lock(mutex_);
  DrainLocked(true);  // only the sweep can sleep while it writes, and that is over
  large_ = false;
  return collector_.Take(sweep_ns, counts);
}

void Drainer::WatchCode(Collector::CodeWatcher watcher) {
  const std::lock_guard lock(mutex_);
  collector_.set_code_watcher(std::move(watcher));
}

absl::Status Drainer::RefreshCpus() {
  const std::lock_guard lock(mutex_);
  return cpus_.Refresh();
}

}  // namespace perfd
