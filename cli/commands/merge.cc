#include "cli/commands/commands.h"
#include "cli/commands/output.h"
#include "cli/commands/source.h"
#include "cli/query/copy.h"

namespace perfd {
namespace {

class MergeCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Texts("SOURCE", "FILE", &source_.files, "Recordings, pprof or folded files");
    flags.Text("-o,--output", "FILE", &output_, "The recording to write");
    source_.DeclareOptions(flags);
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    if (source_.files.empty() || output_.empty()) {
      return absl::InvalidArgumentError("merge needs files to read, and -o FILE to write");
    }
    PERFD_ASSIGN(const OpenSource open, source_.Open(invocation));
    PERFD_TRY(WriteOutput(output_, [&](const ByteSink& sink) -> absl::Status {
      PERFD_ASSIGN(const Copied copied, CopySelection(open.source, open.filters, sink));
      for (const std::string& warning : copied.warnings) Warn(warning);
      return absl::OkStatus();
    }));
    return 0;
  }

 private:
  ProfileSource source_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> MakeMerge() { return std::make_unique<MergeCommand>(); }

}  // namespace perfd
