// Attaches the probes of context switches, and turns them on and off. Not thread-safe.
#pragma once

#include <cstdint>

#include "base/owner.h"
#include "base/status.h"
#include "bpf/records.h"

struct bpf_link;
struct bpf_program;

namespace perfd {

// The resume hook is enough to sample waits: see bpf/ledger.h for its errors.
struct HookSet {
  bool resume = false;
  bool switches = false;  // for exact lengths
  bool wakers = false;
};

class SchedulerHooks {
 public:
  struct Programs {
    const bpf_program* resume;  // a tracepoint's or a kprobe's
    const bpf_program* on_switch;
    const bpf_program* on_waking;
  };
  // Both must outlive this.
  SchedulerHooks(Programs programs, perfd_settings& settings);
  ~SchedulerHooks();

  // Leaves them off. Each change rewrites the kernel's code, which interrupts every CPU.
  absl::Status Attach(HookSet wanted);

  // Attaches or detaches that one hook, while the others go on full-time.
  absl::Status StampSwitches(bool wanted);

  // Turns on those that are attached: for every wait, or for a window (bpf/part_time.h).
  void StartFullTime();
  // `run_ns` is what one run of a hook costs.
  void StartWindow(int64_t length_ns, int64_t stands_for_ns, double density, int64_t run_ns);
  // How waits are divided between windows and looks: see perfd_part_time.
  void Divide(int64_t head_ns, int64_t claim_ns);
  void Stop();

 private:
  struct Detach {
    void operator()(bpf_link* link) const;
  };
  using Link = std::unique_ptr<bpf_link, Detach>;

  static absl::Status Set(Link& link, bool wanted, const bpf_program* program);
  void Start();

  Programs programs_;
  perfd_settings& settings_;
  Link resume_, switch_, waking_;
};

}  // namespace perfd
