#include <fmt/format.h>

#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/commands/source.h"
#include "cli/views/what_if.h"

namespace perfd {
namespace {

class WhatIfCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Each(
        "--faster", "PATTERN=PERCENT", [this](const std::string& text) { return AddSpeedup(text); },
        "Time under matching functions takes this much less; may be repeated");
    flags.Switch("--json", &options_.json, "Print the prediction as JSON");
    flags.Integer("-n,--rows", "N", &options_.rows, 1, 1000,
                  "How many changes to rank (default: 6)");
    DeclareCodeOptions(flags, options_.code);
    source_.Declare(flags);
    flags.Footer("Without --faster, it ranks the changes that would gain the most.");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    options_.terminal = Terminal::OfStdout();
    options_.keep_idle = true;
    PERFD_ASSIGN(Profile profile,
                 source_.Load(invocation, ReportNeeds(options_, Instants::kOfWakers)));
    PERFD_ASSIGN(const std::string text,
                 RenderWhatIf(Report(std::move(profile), options_), speedups_));
    PERFD_TRY(WriteAll(STDOUT_FILENO, text));
    return 0;
  }

 private:
  absl::Status AddSpeedup(std::string text) {
    if (text.ends_with('%')) text.pop_back();
    const size_t equals = text.rfind('=');
    if (equals == 0 || equals == std::string::npos) {
      return absl::InvalidArgumentError(
          fmt::format("'{}' is not PATTERN=PERCENT, as in parse=60", text));
    }
    PERFD_ASSIGN(const Pattern pattern, Pattern::Compile(text.substr(0, equals)));
    const auto add = [&](double percent) { speedups_.push_back({pattern, percent / 100}); };
    return Flags::NumberIn(0, 100, add)(text.substr(equals + 1));
  }

  ProfileSource source_;
  ReportOptions options_;
  std::vector<Speedup> speedups_;
};

}  // namespace

std::unique_ptr<Command> MakeWhatIf() { return std::make_unique<WhatIfCommand>(); }

}  // namespace perfd
