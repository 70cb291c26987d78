#include "cli/commands/commands.h"
#include "cli/commands/output.h"
#include "cli/commands/source.h"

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
    source_.filters.native = true;  // whoever reads the result chooses
    PERFD_ASSIGN(const Profile profile, source_.Load(invocation));
    PERFD_TRY(
        WriteOutput(output_, [&](const ByteSink& sink) { return WriteRecording(profile, sink); }));
    return 0;
  }

 private:
  ProfileSource source_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> MakeMerge() { return std::make_unique<MergeCommand>(); }

}  // namespace perfd
