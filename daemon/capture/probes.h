// One loaded instance of the probes in bpf/. Destroying it detaches them all.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/owner.h"
#include "base/status.h"
#include "bpf/span_records.h"
#include "daemon/capture/cpu_sets.h"
#include "daemon/capture/descriptors.h"
#include "daemon/capture/meters.h"
#include "daemon/capture/options.h"
#include "daemon/capture/page_finder.h"
#include "daemon/capture/ring.h"
#include "daemon/capture/scheduler_hooks.h"
#include "daemon/capture/uprobes.h"
#include "daemon/capture/wakeup_reader.h"
#include "daemon/capture/walkers.h"

struct bpf_link;
struct probes_bpf;

namespace perfd {

enum class SweepKind { kSeed, kBatch, kLast };

// What a look (bpf/part_time.h) found.
struct Look {
  int64_t copying_ns = 0;
  bool outpaced = false;  // some threads wait more often than they are looked at
};

// One thread may call the Set functions and Sweep while another calls the rest.
class Probes {
 public:
  // Follows new threads from here on. Those that exist enter the scope with a kSeed sweep.
  static absl::StatusOr<std::unique_ptr<Probes>> Load(const CaptureOptions& options);
  ~Probes();

  absl::StatusOr<Rings> OpenRings() const;
  // It must not outlive this.
  WakeupReader OpenWakeupLog() const;
  std::vector<int> ring_fds() const;
  int timer_program_fd() const;
  int event_program_fd() const;  // only with CaptureOptions::events

  SchedulerHooks& hooks() { return *hooks_; }
  void SetWaitPeriods(int64_t period_ns, int64_t young_ns);
  void SetEventPeriod(int64_t period_ns);
  // These two need CaptureOptions::memory, and sweep_sees_page_tables.
  absl::Status SetFaultHooks(bool attached);
  perfd_query_result FindPages(MemoryHandle memory, std::span<perfd_page_query> queries);

  // Puts each thread's ledger as of `time_ns` in the ring, and gives the number of threads that it
  // brought into scope. Calls `make_room` whenever the ring needs draining.
  absl::StatusOr<int64_t> Sweep(SweepKind kind, int64_t time_ns,
                                const std::function<void()>& make_room);

  // Copies the stacks of some of the threads that are waiting, each to stand for `weight_ns`.
  absl::StatusOr<Look> TakeLook(int64_t weight_ns, const std::function<void()>& make_room);

  Meters ReadMeters() const;
  // Where the scope's threads have lately been. Empty if the scope is the whole machine.
  CpuSet Homes() const;

  // "name" or "name [module]"; empty if the address is in no known function.
  std::string KernelSymbol(uint64_t address);

  // It may outlive this. Only with CaptureOptions::tasks.
  std::shared_ptr<const DescriptorProbe> ShareDescriptorProbe() const;

  VerifierCounts verifier_counts() const;
  // Whether the sweep can tell which pages are resident. Known after the first.
  bool sweep_sees_page_tables() const;

  Walkers& walkers() { return *walkers_; }
  // How to read the scripts of a perfd_header.program; or with null, no longer to.
  void SetInterpreter(uint32_t program, const perfd_interpreter* interpreter);
  // Has them send each script's code again, under new keys.
  void ResendCode();

  // Any thread may call these three. The places are all marks, or all in functions.
  absl::StatusOr<Uprobes> Attach(int32_t pid, int file_fd, bool marks,
                                 const Uprobes::Places& places);
  std::span<const perfd_call_counter> CallCounters() const;
  perfd_span_totals SpanTotals() const;

 private:
  struct Free {
    void operator()(probes_bpf* skeleton) const;
    void operator()(bpf_link* link) const;
  };
  using Link = std::unique_ptr<bpf_link, Free>;

  Probes() = default;
  absl::Status Configure(const CaptureOptions& options);
  void ChoosePrograms(const CaptureOptions& options);
  absl::Status ConfigureUprobes(const CaptureOptions& options);
  absl::Status Start(const CaptureOptions& options);
  absl::Status MakeRings();
  absl::Status VisitThreads(int64_t time_ns, const std::function<void()>& make_room);
  absl::Status Iterate(int link_fd, const std::function<void()>& make_room);

  std::unique_ptr<probes_bpf, Free> skeleton_;
  std::unique_ptr<Walkers> walkers_;
  std::vector<UniqueFd> more_rings_;
  UniqueMapping meters_;
  UniqueMapping wakeup_log_;
  UniqueMapping call_counters_;
  UniqueMapping page_queries_;
  std::vector<Link> lifecycle_;
  std::vector<Link> faults_;
  Link sweep_;
  std::unique_ptr<SchedulerHooks> hooks_;
};

}  // namespace perfd
