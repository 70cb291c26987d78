#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/commands/output.h"
#include "cli/commands/source.h"
#include "cli/formats/writers.h"
#include "cli/views/quality.h"
#include "cli/web/page.h"

namespace perfd {
namespace {

struct ExportFormat {
  std::string_view name;
  absl::Status (*write)(const Profile&, const ExportOptions&, const ByteSink&);
  StackEdits stacks;
  Instants instants{};
  bool has_units = false;  // so it takes events too
  bool binary = false;
};

// For a format that ranks functions by self time, of which the scheduler would own every wait.
constexpr StackEdits kRankedStacks{.end_waits_at_kernel = true, .mark_gaps = true};
constexpr StackEdits kOnlyStacks{.mark_gaps = true, .mark_states = true};

constexpr ExportFormat kExportFormats[] = {
    {"jsonl", WriteJsonl, {}, Instants::kAll},
    {"folded", WriteFolded, kOnlyStacks},
    {"pprof", WritePprof, kRankedStacks, Instants::kNone, /*has_units=*/true, /*binary=*/true},
    {"callgrind", WriteCallgrind, kRankedStacks, Instants::kNone, /*has_units=*/true},
    {"dot", WriteDot, kRankedStacks},
    {"speedscope", WriteSpeedscope, kOnlyStacks, Instants::kAll, /*has_units=*/true},
};

class ExportCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    std::vector<std::string> names;
    for (const ExportFormat& format : kExportFormats) names.emplace_back(format.name);
    names.emplace_back("html");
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
    if (source_.Reads(output_)) return ReplacesSource();
    if (format_ == "html") return ExportPage(invocation);
    const auto* format = std::ranges::find(kExportFormats, format_, &ExportFormat::name);
    if (format == std::end(kExportFormats)) {
      return absl::InvalidArgumentError("export needs --format; see `perfd-ctl export --help`");
    }
    if (format->binary && output_.empty() && isatty(STDOUT_FILENO) != 0) {
      return absl::InvalidArgumentError(format_ + " is a binary format; name a file with -o");
    }
    if (!base_.empty()) {
      return absl::InvalidArgumentError("--base is for --format html; see also `perfd-ctl diff`");
    }
    options_.by_module = by_ == "module";
    Needs needs{format->stacks, format->instants};
    needs.events = format->has_units;
    if (keep_kernel_) needs.stacks.end_waits_at_kernel = false;
    if (format->instants == Instants::kAll) needs.keeps_span = KeepsEverySpan;
    PERFD_ASSIGN(const Profile profile, source_.Load(invocation, needs));
    if (const std::string note = SummaryNote(profile.quality); !note.empty()) Say(note);
    PERFD_TRY(WriteOutput(
        output_, [&](const ByteSink& sink) { return format->write(profile, options_, sink); }));
    return 0;
  }

 private:
  // No format holds all that a recording does, so one must never replace its source.
  absl::Status ReplacesSource() const {
    return absl::InvalidArgumentError(output_ + " is being read; choose another file with -o");
  }

  absl::StatusOr<Report> LoadForPage(const Invocation& invocation) const {
    PERFD_ASSIGN(Report report,
                 source_.RunReport(invocation, PageNeeds(), PageOptions(options_.code)));
    for (const std::string& warning : report.profile().warnings) Warn(warning);
    return report;
  }

  absl::StatusOr<int> ExportPage(const Invocation& invocation) {
    PERFD_ASSIGN(const Report report, LoadForPage(invocation));
    std::optional<Report> base;
    if (!base_.empty()) {
      source_.files = {base_};
      if (source_.Reads(output_)) return ReplacesSource();
      PERFD_ASSIGN(base, LoadForPage(invocation));
    }
    PERFD_TRY(WriteOutput(output_, [&](const ByteSink& sink) {
      return WritePage(report, base ? &*base : nullptr, sink);
    }));
    return 0;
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
