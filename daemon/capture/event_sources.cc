#include "daemon/capture/event_sources.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fmt/format.h>

#include "base/units.h"
#include "bpf/records.h"

namespace perfd {
namespace {

// A hardware counter is given a frequency, for which the kernel keeps choosing the period.
uint64_t RateOf(const EventKind& kind, int64_t period_ns) {
  if (kind.is_clock()) return period_ns;
  return kind.is_counter() ? std::max<int64_t>(kSecond / period_ns, 1) : 1;
}

perf_event_attr AttributesOf(const EventKind& kind, int64_t period_ns) {
  perf_event_attr attributes{};
  attributes.size = sizeof(attributes);
  attributes.type = kind.type;
  attributes.config = kind.config;
  attributes.freq = kind.is_counter() && !kind.is_clock();
  attributes.sample_period = RateOf(kind, period_ns);
  attributes.disabled = 1;
  return attributes;
}

UniqueFd LinkProbe(int program_fd, const UniqueFd& event, uint64_t cookie) {
  bpf_link_create_opts options;
  std::memset(&options, 0, sizeof(options));  // libbpf checks its padding too
  options.sz = sizeof(options);
  options.perf_event.bpf_cookie = cookie;
  return UniqueFd(bpf_link_create(program_fd, event.get(), BPF_PERF_EVENT, &options));
}

}  // namespace

absl::StatusOr<bool> EventSources::OpenKind(const EventKind& kind, uint64_t number, int program_fd,
                                            int64_t period_ns) {
  const size_t before = sources_.size();
  for (int cpu = 0; cpu < libbpf_num_possible_cpus(); ++cpu) {
    if (spared_.contains(cpu)) continue;
    perf_event_attr attributes = AttributesOf(kind, period_ns);
    UniqueFd event(syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC));
    if (!event && (errno == ENODEV || errno == ENOENT || errno == EOPNOTSUPP || errno == EINVAL)) {
      continue;
    }
    if (!event) return ErrnoError(fmt::format("cannot open the event {}", kind.name));
    UniqueFd link =
        LinkProbe(program_fd, event, number | (kind.is_counter() ? 0 : PERFD_EACH_OCCURRENCE));
    if (!link || ioctl(event.get(), PERF_EVENT_IOC_ENABLE, 0) != 0) {
      return ErrnoError(fmt::format("cannot start the event {}", kind.name));
    }
    sources_.push_back({&kind, std::move(event), std::move(link)});
  }
  return sources_.size() > before;
}

absl::Status EventSources::Open(const std::vector<std::string>& names, int program_fd,
                                int64_t period_ns, std::vector<std::string>& notices) {
  for (size_t number = 0; number < names.size(); ++number) {
    PERFD_ASSIGN(const EventKind* kind, FindEventKind(names[number]));
    PERFD_ASSIGN(const bool opened, OpenKind(*kind, number, program_fd, period_ns));
    if (opened) continue;
    notices.push_back(fmt::format(
        "this machine cannot sample {}, so it is left out; virtual machines often have no hardware "
        "counters",
        kind->name));
  }
  return absl::OkStatus();
}

void EventSources::SetPeriod(int64_t period_ns) const {
  for (const Source& source : sources_) {
    const uint64_t rate = RateOf(*source.kind, period_ns);
    if (source.kind->is_counter()) ioctl(source.event.get(), PERF_EVENT_IOC_PERIOD, &rate);
  }
}

}  // namespace perfd
