#include "base/file.h"
#include "base/units.h"
#include "cli/client/capture.h"
#include "cli/commands/capture_flags.h"
#include "cli/commands/commands.h"
#include "cli/monitor/full_screen.h"
#include "proto/control.pb.h"

namespace perfd {
namespace {

constexpr int32_t kTopFrequencyHz = 99;

class TopCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    DeclareScopeFlags(flags, &request_);
    flags.Integer("-F,--frequency", "HZ", &frequency_hz_, 1, kMaxFrequencyHz,
                  "Samples a second (default: 99)");
    flags.Duration("--interval", &interval_ns_, "The time that each screen covers (default: 2s)");
    flags.Integer("-n,--iterations", "N", &screens_left_, 1, INT32_MAX,
                  "Print this many screens, one after another, and exit");
    flags.Footer("It shows every process unless told otherwise. Press q to quit.");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    if (CountScopes(request_) > 1) {
      return absl::InvalidArgumentError("give only one of --pid, --cgroup and --all");
    }
    if (CountScopes(request_) == 0) request_.set_all(true);
    request_.set_frequency_hz(static_cast<int32_t>(frequency_hz_));
    request_.set_batch_interval_ns(interval_ns_);
    request_.set_wakers(false);
    request_.set_no_tasks(true);
    request_.set_no_memory(true);

    Interrupts interrupts;
    PERFD_ASSIGN(const auto daemon, Daemon::Reach({invocation.socket, invocation.standalone}));
    std::optional<FullScreen> screen;
    if (isatty(STDOUT_FILENO) && screens_left_ < 0) screen.emplace();
    if (screen.has_value()) screen->Show("Sampling… (q quits)\n");
    const auto show = [&](const DecodedBatch& batch) {
      if (screen.has_value()) screen->Show(TopScreen(batch, screen->size()));
      return screen.has_value() ? absl::OkStatus() : Print(batch);
    };
    PERFD_TRY(
        Capture(*daemon, request_, interrupts,
                {.bytes = DecodeBatches(show),
                 .tick = [&] { return screens_left_ != 0 && !(screen && screen->QuitPressed()); },
                 .input = screen.has_value() ? screen->keyboard_fd() : -1}));
    return 0;
  }

 private:
  absl::Status Print(const DecodedBatch& batch) {
    if (screens_left_ == 0) return absl::OkStatus();
    if (screens_left_ > 0) --screens_left_;
    return WriteAll(STDOUT_FILENO, TopScreen(batch, {}) + "\n");
  }

  pb::CaptureRequest request_;
  int64_t frequency_hz_ = kTopFrequencyHz;
  int64_t interval_ns_ = 2 * kSecond;
  int64_t screens_left_ = -1;  // negative for no limit
};

}  // namespace

std::unique_ptr<Command> MakeTop() { return std::make_unique<TopCommand>(); }

}  // namespace perfd
