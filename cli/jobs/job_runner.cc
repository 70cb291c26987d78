#include "cli/jobs/job_runner.h"

#include <algorithm>
#include <cstdio>

#include "base/units.h"
#include "cli/jobs/cpus.h"
#include "cli/jobs/tree_watch.h"
#include "fold/ledgers.h"
#include "proto/control.pb.h"

namespace perfd {
namespace {

constexpr int kExitUnprepared = 125;

// In the child.
void PrepareJob(const Job& job) {
  if (const absl::Status pinned = PinTo(job.cpus); !pinned.ok()) {
    std::fprintf(stderr, "perfd-ctl: %s\n", std::string(Message(pinned)).c_str());
    _exit(kExitUnprepared);
  }
  if (job.sets_thread_count) setenv("OMP_NUM_THREADS", std::to_string(job.cpus.size()).c_str(), 1);
  if (job.output_to_stderr) dup2(STDERR_FILENO, STDOUT_FILENO);
}

JobUsage UsageOf(const CommandExit& exit, const TreeUsage& tree) {
  constexpr int64_t kBlockBytes = 512;
  const auto ns = [](timeval time) { return time.tv_sec * kSecond + time.tv_usec * kMicrosecond; };
  const rusage& usage = exit.usage;
  const int64_t largest_rss_bytes = usage.ru_maxrss << 10;
  return {.wall_ns = exit.wall_ns,
          .user_ns = ns(usage.ru_utime),
          .system_ns = ns(usage.ru_stime),
          .peak_rss_bytes = std::max(tree.peak_rss_bytes, largest_rss_bytes),
          .largest_rss_bytes = largest_rss_bytes,
          .read_bytes = usage.ru_inblock * kBlockBytes,
          .written_bytes = usage.ru_oublock * kBlockBytes,
          .voluntary_switches = usage.ru_nvcsw,
          .involuntary_switches = usage.ru_nivcsw,
          .minor_faults = usage.ru_minflt,
          .major_faults = usage.ru_majflt,
          .runnable_ns = tree.runnable_ns};
}

// Waiting behind its own threads is the job's own doing, and work on a CPU that it did not want
// costs it nothing. So it lost no more than either figure.
int64_t DisplacedNs(const JobUsage& usage, const CpuTimes& before, const CpuTimes& after) {
  const int64_t busy_ns = std::max(after.busy_ns - before.busy_ns, usage.cpu_ns());
  const double stolen_ns = static_cast<double>(after.stolen_ns - before.stolen_ns) *
                           usage.cpu_ns() / std::max<int64_t>(busy_ns, 1);
  return std::min(usage.runnable_ns, busy_ns - usage.cpu_ns()) + static_cast<int64_t>(stolen_ns);
}

}  // namespace

JobRunner::JobRunner(const Daemon::Options& options, Interrupts& interrupts)
    : interrupts_(interrupts) {
  absl::StatusOr<std::unique_ptr<Daemon>> daemon = Daemon::Reach(options);
  probes_ = daemon.status();
  if (daemon.ok()) daemon_ = *std::move(daemon);
}

absl::Status JobRunner::Probe(const Job& job, HeldCommand& command, const BatchVisitor& visit,
                              const std::function<absl::Status()>& started, Ledger& total) {
  pb::CaptureRequest request;
  request.set_frequency_hz(job.frequency_hz);
  request.set_wakers(false);
  request.set_no_memory(true);
  const auto add = [&](DecodedBatch& decoded) {
    for (const Ledger& ledger : decoded.batch.ledgers) Accumulate(total, ledger);
    return visit ? visit(decoded) : absl::OkStatus();
  };
  // What the command leaves running is not waited for.
  const auto running = [&] { return command.exit_fd() >= 0; };
  return CaptureCommand(*daemon_, request, command, interrupts_,
                        {DecodeBatches(add), started, running});
}

absl::StatusOr<JobRun> JobRunner::Run(const Job& job, const BatchVisitor& visit) {
  PERFD_ASSIGN(const auto command,
               HeldCommand::Fork(job.arguments, interrupts_, [&] { PrepareJob(job); }));
  std::optional<TreeWatch> watch;
  CpuTimes before;
  const auto start_watching = [&]() -> absl::Status {
    watch.emplace(command->pid());
    PERFD_ASSIGN(before, ReadCpuTimes(job.cpus));
    return absl::OkStatus();
  };
  Ledger ledger;
  if (probes_.ok()) probes_ = Probe(job, *command, visit, start_watching, ledger);
  if (!command->released()) {
    if (interrupts_.seen()) return absl::CancelledError("interrupted before the command began");
    PERFD_TRY(start_watching());
    command->Release();
  }
  const CommandExit& exit = command->Wait();
  if (!exit.exec_error.ok() || !watch) return JobRun{exit.status, exit.exec_error};

  PERFD_ASSIGN(const CpuTimes after, ReadCpuTimes(job.cpus));
  JobUsage usage = UsageOf(exit, std::move(*watch).Stop());
  if (probes_.ok()) {
    usage.running_ns = ledger.running_ns;
    usage.runnable_ns = ledger.runnable_ns;
    usage.blocked_ns = ledger.blocked_ns;
  }
  usage.displaced_ns = DisplacedNs(usage, before, after);
  return JobRun{.status = exit.status, .usage = usage};
}

}  // namespace perfd
