// The perf events of `record --event`, on each CPU that is online when the capture starts. They run
// the probe in bpf/events.h. Destroying this closes them.
#pragma once

#include <string>
#include <vector>

#include "base/owner.h"
#include "base/status.h"
#include "daemon/capture/cpu_sets.h"
#include "proto/event_kinds.h"

namespace perfd {

class EventSources {
 public:
  void Spare(CpuSet cpus) { spared_ = std::move(cpus); }
  // An event that the machine lacks is left out, with a notice.
  absl::Status Open(const std::vector<std::string>& names, int program_fd, int64_t period_ns,
                    std::vector<std::string>& notices);
  // Between two samples of a counter on one CPU.
  void SetPeriod(int64_t period_ns) const;

 private:
  struct Source {
    const EventKind* kind = nullptr;
    UniqueFd event;
    UniqueFd link;
  };

  // False if no CPU has it.
  absl::StatusOr<bool> OpenKind(const EventKind& kind, uint64_t number, int program_fd,
                                int64_t period_ns);

  CpuSet spared_;
  std::vector<Source> sources_;
};

}  // namespace perfd
