#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/commands/output.h"
#include "cli/commands/source.h"
#include "cli/formats/writers.h"
#include "cli/profile/stack_edits.h"
#include "cli/web/page.h"

namespace perfd {
namespace {

struct ExportFormat {
  std::string_view name;
  absl::Status (*write)(Profile&, const ExportOptions&, const ByteSink&);
  bool ranks_functions = false;  // by self time, of which the scheduler would own every wait
  bool binary = false;
};

constexpr ExportFormat kExportFormats[] = {
    {"jsonl", WriteJsonl},
    {"folded", WriteFolded},
    {"pprof", WritePprof, /*ranks_functions=*/true, /*binary=*/true},
    {"callgrind", WriteCallgrind, /*ranks_functions=*/true},
    {"dot", WriteDot, /*ranks_functions=*/true},
    {"speedscope", WriteSpeedscope},
    {"html", WritePage},
};

class ExportCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    std::vector<std::string> names;
    for (const ExportFormat& format : kExportFormats) names.emplace_back(format.name);
    flags.Choice("--format", names, &format_, "What to write");
    flags.Text("-o,--output", "FILE", &output_, "Where to write it (default: stdout)");
    flags.Choice("--by", {"function", "module"}, &by_, "What the boxes of a dot graph are");
    flags.Text("--base", "FILE", &base_, "An earlier profile for the html page to compare with");
    flags.Switch("--kernel", &keep_kernel_,
                 "Keep the kernel's frames beneath a wait in pprof, callgrind and dot");
    DeclareCodeOptions(flags, options_.code);
    source_.Declare(flags);
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    const auto* format = std::ranges::find(kExportFormats, format_, &ExportFormat::name);
    if (format == std::end(kExportFormats)) {
      return absl::InvalidArgumentError("export needs --format; see `perfd-ctl export --help`");
    }
    if (format->binary && output_.empty() && isatty(STDOUT_FILENO) != 0) {
      return absl::InvalidArgumentError(format_ + " is a binary format; name a file with -o");
    }
    if (!base_.empty() && format->write != WritePage) {
      return absl::InvalidArgumentError("--base is for --format html; see also `perfd-ctl diff`");
    }
    options_.by_module = by_ == "module";
    PERFD_ASSIGN(Profile profile, Load(invocation));
    if (format->ranks_functions && !keep_kernel_) EndWaitsAtKernelEntry(profile);
    Profile base;
    if (!base_.empty()) {
      source_.files = {base_};
      PERFD_ASSIGN(base, Load(invocation));
      options_.base = &base;
    }
    PERFD_TRY(WriteOutput(
        output_, [&](const ByteSink& sink) { return format->write(profile, options_, sink); }));
    return 0;
  }

 private:
  // No format holds all that a recording does, so one must never replace its source.
  absl::StatusOr<Profile> Load(const Invocation& invocation) const {
    if (source_.Reads(output_)) {
      return absl::InvalidArgumentError(output_ + " is being read; choose another file with -o");
    }
    return source_.Load(invocation);
  }

  ProfileSource source_;
  std::string format_;
  std::string output_;
  std::string by_;
  std::string base_;
  bool keep_kernel_ = false;
  ExportOptions options_;
};

}  // namespace

std::unique_ptr<Command> MakeExport() { return std::make_unique<ExportCommand>(); }

}  // namespace perfd
