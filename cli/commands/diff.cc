#include <fmt/format.h>

#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/commands/source.h"
#include "cli/views/comparison_output.h"
#include "cli/views/report.h"

namespace perfd {
namespace {

class DiffCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Text("BEFORE", "FILE", &before_, "A recording, pprof or folded file");
    flags.Text("AFTER", "FILE", &after_, "The one to compare with it");
    flags.Choice("--by", {"function", "line"}, &by_, "What a row is");
    flags.Switch("--inclusive", &options_.inclusive, "Charge a row with all that is beneath it");
    flags.Switch("--absolute", &options_.absolute,
                 "Compare times as they are, for runs that did the same work");
    flags.Number("--fail-above", "PERCENT", &fail_above_percent_, 0, 1e6,
                 "Exit with 1 if a row grew beyond noise, by more than this much of BEFORE's time");
    flags.Switch("--json", &json_, "Print every row, as JSON");
    flags.Integer("-n,--rows", "N", &rows_, 1, INT32_MAX, "How many rows to show");
    DeclareCodeOptions(flags, code_);
    source_.DeclareOptions(flags);
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    if (before_.empty() || after_.empty()) {
      return absl::InvalidArgumentError("diff needs BEFORE and AFTER; see `perfd-ctl diff --help`");
    }
    options_.by_line = by_ == "line";
    PERFD_ASSIGN(const Report before, LoadSide(invocation, before_));
    PERFD_ASSIGN(const Report after, LoadSide(invocation, after_));
    const Comparison comparison = Compare(before, after, options_);
    PERFD_TRY(
        WriteAll(STDOUT_FILENO, json_ ? ComparisonJson(comparison)
                                      : ComparisonText(comparison, Terminal::OfStdout(), rows_)));
    PERFD_TRY(Gate(comparison));
    return 0;
  }

 private:
  absl::StatusOr<Report> LoadSide(const Invocation& invocation, const std::string& side) const {
    ProfileSource source = source_;
    source.files = {side};
    const ReportOptions options{.keep_idle = true, .code = code_};
    PERFD_ASSIGN(Profile profile,
                 source.Load(invocation, ReportNeeds(options, Instants::kOfWakers)));
    if (profile.empty()) {
      return absl::FailedPreconditionError(side + " has no selected time to compare");
    }
    return Report(std::move(profile), options);
  }

  absl::Status Gate(const Comparison& comparison) const {
    for (const Change& change : comparison.changes) {
      const double percent = 100 * Share(change.growth_ns, comparison.before_ns);
      if (fail_above_percent_ >= 0 && change.significant && percent > fail_above_percent_) {
        return absl::FailedPreconditionError(
            fmt::format("{} grew by {:.1f}% of the time, which is above --fail-above {}",
                        change.name, percent, fail_above_percent_));
      }
    }
    return absl::OkStatus();
  }

  ProfileSource source_;
  std::string before_;
  std::string after_;
  std::string by_;
  ComparisonOptions options_;
  CodeOptions code_;
  double fail_above_percent_ = -1;
  bool json_ = false;
  int64_t rows_ = 20;
};

}  // namespace

std::unique_ptr<Command> MakeDiff() { return std::make_unique<DiffCommand>(); }

}  // namespace perfd
