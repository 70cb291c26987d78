// Runs one capture on a daemon, and hands its stream to the caller:
//
//   Interrupts interrupts;
//   PERFD_ASSIGN(auto daemon, Daemon::Reach({invocation.socket, invocation.standalone}));
//   pb::CaptureRequest request;  // proto/control.pb.h
//   request.add_pids(41);
//   PERFD_TRY(Capture(*daemon, request, interrupts, {.bytes = DecodeBatches(visit)}));
#pragma once

#include <functional>
#include <string_view>

#include "cli/client/daemon.h"
#include "cli/client/held_command.h"
#include "cli/client/interrupts.h"
#include "proto/stream.h"

namespace perfd {
namespace pb {
class CaptureRequest;
}

using StreamSink = std::function<absl::Status(std::string_view bytes)>;

// A sink that decodes the stream.
StreamSink DecodeBatches(BatchVisitor visit);

// An error from any of these abandons the capture. Only `bytes` must be set.
struct CaptureSink {
  StreamSink bytes;
  std::function<absl::Status()> started;  // sampling has begun, and the command has been run
  // Several times a second, and whenever `input` is readable. False stops the capture cleanly.
  std::function<bool()> tick;
  int input = -1;
};

// Returns after the last batch: at the duration, the target's exit, or an interrupt. A second
// interrupt gives up on that batch.
absl::Status Capture(const Daemon& daemon, const pb::CaptureRequest& request,
                     Interrupts& interrupts, const CaptureSink& sink);

// Captures a command from its exec on; the request needs no scope. Afterwards the command may still
// be running, or may have failed to exec: if it was released, its Wait gives the outcome.
absl::Status CaptureCommand(const Daemon& daemon, pb::CaptureRequest request, HeldCommand& command,
                            Interrupts& interrupts, const CaptureSink& sink);

// The same for several, of which each is released when the one before it has exited.
absl::Status CaptureCommands(const Daemon& daemon, pb::CaptureRequest request,
                             const std::vector<HeldCommand*>& commands, Interrupts& interrupts,
                             const CaptureSink& sink);

}  // namespace perfd
