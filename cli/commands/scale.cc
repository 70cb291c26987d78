#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/jobs/scale_output.h"
#include "cli/jobs/scale_series.h"

namespace perfd {
namespace {

class ScaleCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    const Flags::Parser add_count =
        Flags::IntegerIn(1, INT32_MAX, [this](int count) { plan_.counts.insert(count); });
    const auto add_counts = [=](const std::string& list) {
      for (const std::string_view count : Split(list, ','))
        PERFD_TRY(add_count(std::string(count)));
      return absl::OkStatus();
    };
    flags.Texts("RECORDING", "FILE", &files_, "Recordings labelled cores=N or nodes=N");
    flags.Each("--cores", "N,N...", add_counts, "Run the command on each of these counts of cores");
    flags.Integer("-r,--repeat", "N", &plan_.repeats, 1, 1000,
                  "Run each count N times, and take the median");
    flags.Number("--min-efficiency", "PERCENT", &least_percent_, 1, 100,
                 "The least that still counts as efficient (default: 70)");
    flags.Switch("--json", &json_, "Print JSON");
    DeclareCodeOptions(flags, plan_.code);
    flags.Footer(
        "Put the command last: perfd-ctl scale --cores 1,2,4 -- make -j {cores}\n"
        "It gets OMP_NUM_THREADS too. Its output goes to stderr.");
  }

  bool TakesProgram() const override { return true; }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    PERFD_ASSIGN(const ScaleSeries series, Gather(invocation));
    const Scaling scaling = AnalyseScaling(series, least_percent_ / 100);
    PERFD_TRY(WriteAll(STDOUT_FILENO,
                       json_ ? ScaleJson(scaling) : ScaleText(scaling, Terminal::OfStdout())));
    return 0;
  }

 private:
  absl::StatusOr<ScaleSeries> Gather(const Invocation& invocation) {
    if (!files_.empty() && plan_.counts.empty() && invocation.program.empty()) {
      return LoadSeries(files_, plan_.code, Warn);
    }
    if (!files_.empty() || plan_.counts.size() < 2 || invocation.program.empty()) {
      return absl::InvalidArgumentError(
          "give either two or more counts and a command (--cores 1,2 -- COMMAND...), or "
          "recordings");
    }
    plan_.arguments = invocation.program;
    Interrupts interrupts;
    JobRunner runner({invocation.socket, invocation.standalone}, interrupts);
    PERFD_ASSIGN(ScaleSeries series, RunSeries(plan_, runner));
    if (!runner.probes().ok())
      Say(fmt::format("stacks are left out: {}", Message(runner.probes())));
    return series;
  }

  ScalePlan plan_{.say = Say, .warn = Warn};
  std::vector<std::string> files_;
  double least_percent_ = 70;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeScale() { return std::make_unique<ScaleCommand>(); }

}  // namespace perfd
