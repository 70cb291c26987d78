#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/commands/output.h"
#include "cli/jobs/cpus.h"
#include "cli/jobs/stat_output.h"

namespace perfd {
namespace {

class StatCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Integer("-r,--repeat", "N", &repeats_, 1, 100'000,
                  "Run it N times, and give the mean and spread");
    flags.Switch("--json", &json_, "Print JSON; the command's own output goes to stderr");
    flags.Text("-o,--output", "FILE", &output_, "Write here, and not to stdout");
    flags.Footer(
        "Put the command last: perfd-ctl stat -- COMMAND...\n"
        "The exit status is the command's. Repeats end at the first run that fails.");
  }

  bool TakesProgram() const override { return true; }
  int FailureStatus(const Invocation&) const override { return kExitProfilerFailed; }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    if (invocation.program.empty()) {
      return absl::InvalidArgumentError("say what to run: perfd-ctl stat -- COMMAND...");
    }
    int status = 0;
    // The file is made first, so that a bad path does not cost a long run.
    PERFD_TRY(WriteOutput(output_, [&](const ByteSink& sink) -> absl::Status {
      PERFD_ASSIGN(status, Measure(invocation, sink));
      return absl::OkStatus();
    }));
    return status;
  }

 private:
  absl::StatusOr<int> Measure(const Invocation& invocation, const ByteSink& sink) const {
    Job job{.arguments = invocation.program, .output_to_stderr = json_ && output_.empty()};
    PERFD_ASSIGN(job.cpus, AllowedCpus());
    Interrupts interrupts;
    JobRunner runner({invocation.socket, invocation.standalone}, interrupts);
    std::vector<JobUsage> usages;
    JobRun run;
    while (std::ssize(usages) < repeats_ && run.status == 0 && !interrupts.seen()) {
      PERFD_ASSIGN(run, runner.Run(job));
      if (!run.exec_error.ok()) {
        Say(Message(run.exec_error));
        return run.status;
      }
      usages.push_back(run.usage);
    }
    if (run.status != 0) {
      Warn(fmt::format("run {} exited with status {}", usages.size(), run.status));
      if (usages.size() > 1) usages.pop_back();  // it would skew the others' figures
    }
    const bool probed = runner.probes().ok();
    if (!probed) {
      Say(fmt::format("running, runnable and blocked time are left out: {}",
                      Message(runner.probes())));
    }
    const JobSummary summary(std::move(usages), job.cpus.size());
    for (const std::string& warning : summary.Warnings()) Warn(warning);
    PERFD_TRY(sink(
        json_ ? StatJson(summary, probed, run.status)
              : StatText(summary, probed, output_.empty() ? Terminal::OfStdout() : Terminal())));
    return run.status;
  }

  int64_t repeats_ = 1;
  bool json_ = false;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> MakeStat() { return std::make_unique<StatCommand>(); }

}  // namespace perfd
