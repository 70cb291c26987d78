#include <random>

#include <fmt/format.h>

#include "base/file.h"
#include "cli/client/capture.h"
#include "cli/commands/commands.h"
#include "cli/commands/source.h"
#include "cli/source/files.h"
#include "cli/views/heading.h"
#include "cli/views/quality.h"
#include "cli/views/random_stacks.h"
#include "proto/control.pb.h"

namespace perfd {
namespace {

class StacksCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Integer("-n,--count", "N", &count_, 1, 100'000, "How many stacks to draw (default: 20)");
    flags.Integer("--seed", "N", &seed_, 0, INT64_MAX, "Draw the same stacks each time");
    flags.Integer("--live", "PID", &live_pid_, 1, INT32_MAX, "Draw from a running process");
    flags.Duration("-d,--duration", &live_ns_, "How long --live watches (default: 2s)");
    flags.Switch("--idle", &options_.keep_idle, "Draw from idle threads too");
    flags.Switch("--kernel", &options_.keep_kernel, "Keep the kernel's frames beneath a wait");
    DeclareCodeOptions(flags, options_.code);
    source_.Declare(flags);
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    PERFD_ASSIGN(const OpenSource open,
                 live_pid_ != 0 ? Watch(invocation) : source_.Open(invocation));
    PERFD_ASSIGN(Profile profile, source_.Load(open, ReportNeeds(options_, Instants::kAll)));
    options_.terminal = Terminal::OfStdout();
    const Report report(std::move(profile), options_);
    const std::string stacks =
        RandomStacksText(report, count_, seed_ >= 0 ? seed_ : std::random_device()() % 100'000);
    PERFD_TRY(WriteAll(STDOUT_FILENO,
                       fmt::format("{}{}\n{}", HeadingText(report), stacks, QualityText(report))));
    return 0;
  }

 private:
  absl::StatusOr<OpenSource> Watch(const Invocation& invocation) const {
    if (!source_.files.empty())
      return absl::InvalidArgumentError("give --live or a file, not both");
    if (live_ns_ == 0) return absl::InvalidArgumentError("--duration must be more than 0");
    Interrupts interrupts;
    PERFD_ASSIGN(const auto daemon, Daemon::Reach({invocation.socket, invocation.standalone}));
    pb::CaptureRequest request;
    request.add_pids(live_pid_);
    request.set_duration_ns(live_ns_);
    request.set_wakers(false);
    request.set_no_memory(true);
    std::string recording;
    const auto keep = [&](std::string_view bytes) {
      recording += bytes;
      return absl::OkStatus();
    };
    PERFD_TRY(Capture(*daemon, request, interrupts, {keep}));
    return OpenSource{RecordedSource(std::move(recording)), source_.filters};
  }

  ProfileSource source_;
  ReportOptions options_;
  int64_t count_ = 20;
  int64_t seed_ = -1;
  int64_t live_pid_ = 0;
  int64_t live_ns_ = 2 * kSecond;
};

}  // namespace

std::unique_ptr<Command> MakeStacks() { return std::make_unique<StacksCommand>(); }

}  // namespace perfd
