// A user's command, forked and held just short of exec so that a capture can start first.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/status.h"
#include "cli/client/interrupts.h"

namespace perfd {

// For exec. It points into `arguments`.
std::vector<char*> ArgumentVector(const std::vector<std::string>& arguments);

// A line between a parent and its child. Both ends are close-on-exec.
struct SocketPair {
  static absl::StatusOr<SocketPair> Make();

  UniqueFd ours;
  UniqueFd theirs;
};

struct CommandExit {
  int status = 0;  // as a shell gives it: 126 or 127 if it did not run, 128 + N on signal N
  absl::Status exec_error;  // why it did not run
  int64_t begin_ns = 0;     // Unix time of the release
  int64_t wall_ns = 0;
  rusage usage{};  // with the descendants that it waited for
};

// The command has this process's standard streams, inherited descriptors and signal settings. It
// never runs unless released, and is never ended by this class.
class HeldCommand {
 public:
  // `prepare` runs in the child before it is held: to pin it, say, or to set its environment.
  static absl::StatusOr<std::unique_ptr<HeldCommand>> Fork(
      const std::vector<std::string>& arguments, Interrupts& interrupts,
      const std::function<void()>& prepare = {});
  HeldCommand(const HeldCommand&) = delete;
  HeldCommand& operator=(const HeldCommand&) = delete;
  ~HeldCommand();

  pid_t pid() const { return pid_; }
  const std::vector<std::string>& arguments() const { return arguments_; }

  // Lets it exec. False if that failed; Wait says why.
  bool Release();
  bool released() const { return !gate_; }
  // Readable once it has exited; -1 after Wait.
  int exit_fd() const { return pidfd_.get(); }
  // Passes on a signal that was meant for the command line as a whole.
  void Forward(const Interrupts::Signal& signal) const;
  // Waits for a released command, forwarding signals. Later calls give the same answer.
  const CommandExit& Wait();

 private:
  HeldCommand(std::vector<std::string> arguments, Interrupts& interrupts)
      : arguments_(std::move(arguments)), interrupts_(interrupts) {}

  std::vector<std::string> arguments_;
  Interrupts& interrupts_;
  pid_t pid_ = -1;
  UniqueFd pidfd_;
  UniqueFd gate_;  // a byte down it releases the child; exec's errno comes back
  int64_t released_ns_ = 0;
  CommandExit exit_;
};

}  // namespace perfd
