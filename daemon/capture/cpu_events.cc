#include "daemon/capture/cpu_events.h"

#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <bit>

#include <bpf/libbpf.h>
#include <fmt/format.h>

#include "base/file.h"
#include "base/units.h"
#include "daemon/capture/perf_records.h"

namespace perfd {
namespace {

const size_t kPerfPageBytes = getpagesize();

// The most is about 600 programs' starts. On a large machine they are spread over more rings.
size_t PerfRingBytes() {
  constexpr size_t kInAll = 16 << 20;
  return std::clamp<size_t>(std::bit_floor(kInAll / OnlineCpus()), 64 << 10, 512 << 10);
}

perf_event_attr TimerAttributes(int64_t period_ns, size_t ring_bytes) {
  perf_event_attr attributes{};
  attributes.size = sizeof(attributes);
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_CPU_CLOCK;
  attributes.sample_period = period_ns;
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
  attributes.disabled = attributes.exclude_idle = attributes.sample_id_all = 1;
  attributes.task = attributes.comm = attributes.comm_exec = 1;
  // Not build_id: some kernels leak it into the records of other tools, which then fail to parse.
  attributes.mmap = attributes.mmap2 = 1;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  attributes.watermark = 1;
  attributes.wakeup_watermark = ring_bytes / 4;
  return attributes;
}

uint64_t EnabledNs(const UniqueFd& event) {
  struct {
    uint64_t count, enabled_ns;
  } reading{};
  return read(event.get(), &reading, sizeof(reading)) == sizeof(reading) ? reading.enabled_ns : 0;
}

}  // namespace

// Or was, at some time since the last call.
bool CpuEvents::Cpu::IsWorking() {
  const uint64_t before_ns = std::exchange(enabled_ns, EnabledNs(event));
  return enabled_ns > before_ns;
}

CpuEvents::CpuEvents(int program_fd, int epoll_fd, int64_t period_ns)
    : program_fd_(program_fd),
      epoll_fd_(epoll_fd),
      ring_bytes_(PerfRingBytes()),
      period_ns_(period_ns) {}

absl::Status CpuEvents::OpenOn(int cpu) {
  perf_event_attr attributes = TimerAttributes(PeriodNsOn(cpu), ring_bytes_);
  UniqueFd event(syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC));
  if (!event && errno == ENODEV) return absl::OkStatus();  // offline
  if (!event) {
    return WithRemedy(ErrnoError("cannot open a perf event"),
                      "run with sudo, on a kernel built with CONFIG_PERF_EVENTS");
  }
  PERFD_ASSIGN(UniqueMapping ring,
               Map(event.get(), kPerfPageBytes + ring_bytes_, PROT_READ | PROT_WRITE));
  epoll_event interest{.events = EPOLLIN | EPOLLET};
  if (ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, program_fd_) != 0 ||
      epoll_ctl(epoll_fd_, EPOLL_CTL_ADD, event.get(), &interest) != 0 ||
      ioctl(event.get(), PERF_EVENT_IOC_ENABLE, 0) != 0) {
    return ErrnoError("cannot start the sampling timer");
  }
  cpus_[cpu] = {std::move(event), std::move(ring), PeriodNsOn(cpu)};
  if (refreshed_) unread_.push_back({ProcessEvent::Type::kRecordsLost, MonotonicNs()});
  return absl::OkStatus();
}

absl::Status CpuEvents::Refresh() {
  const CpuSet online = ParseCpuList(ReadFile("/sys/devices/system/cpu/online").value_or(""));
  const std::lock_guard lock(periods_mutex_);
  for (int number = 0; number < libbpf_num_possible_cpus(); ++number) {
    if (const auto it = cpus_.find(number); it != cpus_.end()) {
      // Reading an event interrupts its CPU.
      if (timed_.contains(number) ? it->second.IsWorking() : online.contains(number)) continue;
      Drain(it->second);
      cpus_.erase(it);
    }
    PERFD_TRY(OpenOn(number));
  }
  refreshed_ = true;
  return absl::OkStatus();
}

int64_t CpuEvents::PeriodNsOn(int cpu) const {
  return paused_ || !timed_.contains(cpu) ? kDay : period_ns_;
}

void CpuEvents::ApplyPeriods() {
  for (auto& [number, cpu] : cpus_) {
    if (std::exchange(cpu.period_ns, PeriodNsOn(number)) != PeriodNsOn(number)) {
      ioctl(cpu.event.get(), PERF_EVENT_IOC_PERIOD, &cpu.period_ns);
    }
  }
}

void CpuEvents::SetTimed(CpuSet timed) {
  const std::lock_guard lock(periods_mutex_);
  timed_ = std::move(timed);
  ApplyPeriods();
}

void CpuEvents::SetPeriod(int64_t period_ns) {
  const std::lock_guard lock(periods_mutex_);
  period_ns_ = period_ns;
  ApplyPeriods();
}

void CpuEvents::SetPaused(bool paused) {
  const std::lock_guard lock(periods_mutex_);
  paused_ = paused;
  ApplyPeriods();
}

void CpuEvents::SetEnabled(bool enabled) {
  for (const auto& [number, cpu] : cpus_) {
    ioctl(cpu.event.get(), enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
  }
}

void CpuEvents::Drain(Cpu& cpu) {
  auto* page = reinterpret_cast<perf_event_mmap_page*>(cpu.ring.get());
  const uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
  ParsePerfRecords({cpu.ring.get() + kPerfPageBytes, ring_bytes_}, page->data_tail, head, unread_);
  __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

std::vector<ProcessEvent> CpuEvents::Read() {
  // A later event may follow from one that lands in a ring just after that ring is read.
  const int64_t now_ns = MonotonicNs();
  for (auto& [number, cpu] : cpus_) Drain(cpu);
  std::ranges::stable_sort(unread_, {}, &ProcessEvent::time_ns);
  const auto later = std::ranges::upper_bound(unread_, now_ns, {}, &ProcessEvent::time_ns);
  std::vector<ProcessEvent> events(std::make_move_iterator(unread_.begin()),
                                   std::make_move_iterator(later));
  unread_.erase(unread_.begin(), later);
  return events;
}

int32_t MaxSampleRateHz() {
  constexpr int32_t kTimerLimitHz = 100'000;
  const std::string text = ReadFile("/proc/sys/kernel/perf_event_max_sample_rate").value_or("");
  const int32_t rate_hz = std::atoi(text.c_str());
  return rate_hz > 0 ? std::min(rate_hz, kTimerLimitHz) : kTimerLimitHz;
}

}  // namespace perfd
