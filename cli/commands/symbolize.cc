#include "cli/symbolize/symbolize.h"

#include <cstdio>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/commands/output.h"

namespace perfd {
namespace {

// The count of those that gained names.
int ReportOutcomes(const ModuleOutcomes& outcomes) {
  int improved = 0;
  for (const auto& [key, outcome] : outcomes) {
    improved += outcome.improved;
    if (outcome.improved) fmt::print(stderr, "named {}\n", Printable(outcome.path));
    if (!outcome.advice.empty()) Warn(fmt::format("{}: {}", outcome.path, outcome.advice));
  }
  if (improved == 0) {
    std::fputs(outcomes.empty() ? "no names are missing\n" : "found no new names\n", stderr);
  }
  return improved;
}

class SymbolizeCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Text("RECORDING", "FILE", &input_, "The recording (default: perfd.data)");
    flags.Text("-o,--output", "FILE", &output_,
               "The recording to write (default: replace RECORDING)");
    flags.Texts("--debug-dir", "DIR", &debug_dirs_, "Look for programs and debug files here too");
    flags.Footer("What is not on this machine is fetched from the servers in $DEBUGINFOD_URLS.");
  }

  absl::StatusOr<int> Run(const Invocation&) override {
    for (const std::string& directory : debug_dirs_) {
      PERFD_TRY(Open(directory, O_PATH | O_DIRECTORY).status());
    }
    PERFD_ASSIGN(const UniqueFd fd, Open(input_));
    if (lseek(fd.get(), 0, SEEK_SET) != 0)
      return absl::InvalidArgumentError("symbolize needs a file, not a pipe");
    PERFD_ASSIGN(std::string helper, FindHelperProgram());
    PERFD_ASSIGN(std::unique_ptr<Debuginfod> servers, Debuginfod::FromEnvironment());
    ModuleNamer namer(std::move(helper), debug_dirs_, std::move(servers), Warn);
    bool damaged = false;
    const auto outcomes = FindMissingNames(fd.get(), namer, [&](std::string_view warning) {
      Warn(warning);
      damaged = true;
    });
    if (!outcomes.ok()) return WithContext(outcomes.status(), input_);
    if (damaged && output_.empty()) {
      return absl::DataLossError(input_ + " is not whole, so it is left as it is; give -o FILE");
    }
    if (ReportOutcomes(*outcomes) == 0 && output_.empty()) return 0;

    // Through any link, so that the output never overwrites the input while that is being read.
    std::string target = output_.empty() ? input_ : output_;
    if (const Owned<char, std::free> real(realpath(target.c_str(), nullptr)); real && target != "-")
      target = real.get();
    lseek(fd.get(), 0, SEEK_SET);
    PERFD_TRY(WriteOutput(
        target, [&](const ByteSink& sink) { return WriteWithNames(fd.get(), *outcomes, sink); }));
    return 0;
  }

 private:
  std::string input_ = "perfd.data";
  std::string output_;
  std::vector<std::string> debug_dirs_;
};

}  // namespace

std::unique_ptr<Command> MakeSymbolize() { return std::make_unique<SymbolizeCommand>(); }

}  // namespace perfd
