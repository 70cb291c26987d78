// Runs a command and measures it, with probes if they are to be had and without them if not.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/client/capture.h"

namespace perfd {

struct Job {
  std::vector<std::string> arguments;
  std::vector<int> cpus;
  bool sets_thread_count = false;  // OMP_NUM_THREADS, to the count of CPUs
  bool output_to_stderr = false;
  int frequency_hz = 1;
};

// Of one run, with all its descendants.
struct JobUsage {
  int64_t wall_ns = 0;
  int64_t user_ns = 0;
  int64_t system_ns = 0;
  int64_t peak_rss_bytes = 0;
  int64_t largest_rss_bytes = 0;  // of any one process
  int64_t read_bytes = 0;         // from and to storage
  int64_t written_bytes = 0;
  int64_t voluntary_switches = 0;
  int64_t involuntary_switches = 0;
  int64_t minor_faults = 0;
  int64_t major_faults = 0;
  // Summed over threads. Without probes only runnable time is known, and roughly.
  int64_t running_ns = 0;
  int64_t runnable_ns = 0;
  int64_t blocked_ns = 0;
  // Time that it waited for its CPUs while other work had them, or the hypervisor did.
  int64_t displaced_ns = 0;

  int64_t cpu_ns() const { return user_ns + system_ns; }
};

struct JobRun {
  int status = 0;
  absl::Status exec_error;
  JobUsage usage;
};

class JobRunner {
 public:
  JobRunner(const Daemon::Options& options, Interrupts& interrupts);

  // `visit` gets the batches, if there are probes.
  absl::StatusOr<JobRun> Run(const Job& job, const BatchVisitor& visit = nullptr);

  // Why a run had no probes, or OK if all had them.
  const absl::Status& probes() const { return probes_; }

 private:
  absl::Status Probe(const Job& job, HeldCommand& command, const BatchVisitor& visit,
                     const std::function<absl::Status()>& started, Ledger& total);

  Interrupts& interrupts_;
  std::unique_ptr<Daemon> daemon_;
  absl::Status probes_;
};

}  // namespace perfd
