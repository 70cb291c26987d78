#include "cli/analysis/diagnose.h"

#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/commands/source.h"
#include "cli/query/selection.h"
#include "cli/views/diagnosis.h"

namespace perfd {
namespace {

class DiagnoseCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Number("-k", "K", &k_, 0, 100,
                 "An operation is slow above the median plus K standard deviations (default: 1)");
    flags.Switch("--json", &options_.json, "Print the findings as JSON");
    DeclareCodeOptions(flags, options_.code);
    source_.Declare(flags);
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    options_.terminal = Terminal::OfStdout();
    PERFD_ASSIGN(const OpenSource open, source_.Open(invocation));
    PERFD_ASSIGN(const OperationSample sample, CountOperations(open));
    Needs needs = ReportNeeds(options_, Instants::kAll);
    needs.causes = true;
    needs.keeps_span = std::bind_front(&OperationSample::Keeps, &sample);
    PERFD_ASSIGN(Profile profile, source_.Load(open, needs));
    for (const std::string& notice : profile.notices) Warn(notice);
    if (profile.spans.empty()) {
      return absl::FailedPreconditionError(
          "there are no operations to diagnose; record with --span-function, --repeat or marks in "
          "the program");
    }
    const Report report(std::move(profile), options_);
    const std::vector<Diagnosis> diagnoses = Diagnose(report, sample);
    PERFD_TRY(WriteAll(STDOUT_FILENO, options_.json ? DiagnosisJson(report, diagnoses)
                                                    : DiagnosisText(report, diagnoses)));
    return 0;
  }

 private:
  absl::StatusOr<OperationSample> CountOperations(const OpenSource& open) const {
    OperationSample sample(k_);
    Selection selection(open.source, open.filters, {.may_read_again = true});
    PERFD_TRY(selection.Visit([&](DecodedBatch& decoded) {
      for (const Span& span : decoded.batch.spans) sample.Count(decoded.tables, span);
      return absl::OkStatus();
    }));
    sample.FinishCounting();
    return sample;
  }

  ProfileSource source_;
  ReportOptions options_;
  double k_ = 1;
};

}  // namespace

std::unique_ptr<Command> MakeDiagnose() { return std::make_unique<DiagnoseCommand>(); }

}  // namespace perfd
