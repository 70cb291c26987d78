#include "cli/client/capture.h"

#include <poll.h>

#include <array>

#include "base/units.h"
#include "proto/control.pb.h"

namespace perfd {
namespace {

constexpr int kTickMs = 250;
constexpr size_t kMaxTargetBytes = 200;

// `timeout` and `sudo` can deliver one interrupt twice in a row.
constexpr int64_t kEchoNs = kSecond;

class CaptureLoop {
 public:
  CaptureLoop(Call call, std::span<HeldCommand* const> commands, Interrupts& interrupts,
              const CaptureSink& sink)
      : call_(std::move(call)), unreleased_(commands), interrupts_(interrupts), sink_(sink) {}

  absl::Status Run() {
    while (!ended_) {
      std::array<pollfd, 4> ready = {{{call_.fd(), POLLIN},
                                      {interrupts_.fd(), POLLIN},
                                      {started_ && command_ ? command_->exit_fd() : -1, POLLIN},
                                      {started_ && !stopping_ ? sink_.input : -1, POLLIN}}};
      poll(ready.data(), ready.size(), started_ && sink_.tick ? kTickMs : -1);
      if (const auto signal = interrupts_.Take()) PERFD_TRY(OnInterrupt(*signal));
      if (ready[2].revents != 0 && command_ != nullptr) {
        command_->Wait();  // notes the time
        if (!stopping_ && !ended_ && !ReleaseNext()) Stop();
      }
      if (ready[0].revents != 0) PERFD_TRY(OnResponse());
      if (started_ && !ended_ && sink_.tick && !sink_.tick()) Stop();
    }
    return absl::OkStatus();
  }

 private:
  // False if there is a next command, and it cannot run.
  bool ReleaseNext() {
    if (unreleased_.empty()) return true;
    command_ = unreleased_.front();
    unreleased_ = unreleased_.subspan(1);
    return command_->Release();
  }

  void Stop() {
    if (!std::exchange(stopping_, true)) call_.Stop();
  }

  absl::Status OnInterrupt(const Interrupts::Signal& signal) {
    if (!started_) return absl::CancelledError("interrupted before sampling began");
    Stop();
    if (command_ != nullptr) command_->Forward(signal);
    if (interrupted_ns_ == 0) interrupted_ns_ = MonotonicNs();
    if (MonotonicNs() - interrupted_ns_ < kEchoNs) return absl::OkStatus();
    return absl::CancelledError("interrupted again, so the last batch is missing");
  }

  absl::Status OnResponse() {
    pb::Response response;
    PERFD_ASSIGN(const bool more, call_.Next(response));
    ended_ = !more;
    if (response.has_data()) return sink_.bytes(response.data().stream());
    if (!response.has_started() || std::exchange(started_, true)) return absl::OkStatus();
    ended_ = !ReleaseNext();
    return !ended_ && sink_.started ? sink_.started() : absl::OkStatus();
  }

  const Call call_;
  std::span<HeldCommand* const> unreleased_;
  HeldCommand* command_ = nullptr;  // the latest to be released
  Interrupts& interrupts_;
  const CaptureSink& sink_;
  bool started_ = false;
  bool stopping_ = false;
  bool ended_ = false;
  int64_t interrupted_ns_ = 0;
};

absl::Status RunCapture(const Daemon& daemon, const pb::CaptureRequest& capture,
                        std::span<HeldCommand* const> commands, Interrupts& interrupts,
                        const CaptureSink& sink) {
  pb::Request request;
  *request.mutable_capture() = capture;
  PERFD_ASSIGN(Call call, daemon.Send(std::move(request)));
  return CaptureLoop(std::move(call), commands, interrupts, sink).Run();
}

std::string CommandLine(const std::vector<std::string>& arguments) {
  std::string line;
  for (const std::string& word : arguments) line.append(line.empty() ? "" : " ").append(word);
  return line.size() > kMaxTargetBytes ? ValidUtf8(line.substr(0, kMaxTargetBytes)) + "…" : line;
}

}  // namespace

StreamSink DecodeBatches(BatchVisitor visit) {
  return [reader = std::make_shared<StreamReader>(),
          visit = std::move(visit)](std::string_view bytes) -> absl::Status {
    reader->Feed(bytes);
    while (true) {
      PERFD_ASSIGN(std::optional<DecodedBatch> next, reader->Next());
      if (!next.has_value()) return absl::OkStatus();
      PERFD_TRY(visit(*next));
    }
  };
}

absl::Status Capture(const Daemon& daemon, const pb::CaptureRequest& request,
                     Interrupts& interrupts, const CaptureSink& sink) {
  return RunCapture(daemon, request, {}, interrupts, sink);
}

absl::Status CaptureCommand(const Daemon& daemon, pb::CaptureRequest request, HeldCommand& command,
                            Interrupts& interrupts, const CaptureSink& sink) {
  return CaptureCommands(daemon, std::move(request), {&command}, interrupts, sink);
}

absl::Status CaptureCommands(const Daemon& daemon, pb::CaptureRequest request,
                             const std::vector<HeldCommand*>& commands, Interrupts& interrupts,
                             const CaptureSink& sink) {
  for (const HeldCommand* command : commands) request.add_pids(command->pid());
  request.set_from_exec(true);
  std::vector<std::string> arguments = commands.front()->arguments();
  if (request.no_arguments()) arguments.resize(1);
  request.set_target(CommandLine(arguments));
  return RunCapture(daemon, request, commands, interrupts, sink);
}

}  // namespace perfd
