#include "cli/client/held_command.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>

#include "base/units.h"

namespace perfd {
namespace {

constexpr int kExitCannotRun = 126;
constexpr int kExitNotFound = 127;
constexpr int kExitSignalBase = 128;

[[noreturn]] void ExecWhenReleased(int gate, const std::vector<char*>& argv,
                                   const Interrupts& interrupts) {
  char go = 0;
  if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1) _exit(kExitCannotRun);
  interrupts.RestoreMask();
  execvp(argv[0], argv.data());
  const int error = errno;
  send(gate, &error, sizeof(error), MSG_NOSIGNAL);
  _exit(error == ENOENT ? kExitNotFound : kExitCannotRun);
}

}  // namespace

std::vector<char*> ArgumentVector(const std::vector<std::string>& arguments) {
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) argv[i] = const_cast<char*>(arguments[i].c_str());
  return argv;
}

absl::StatusOr<SocketPair> SocketPair::Make() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return ErrnoError("cannot make a socket pair");
  }
  return SocketPair{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

absl::StatusOr<std::unique_ptr<HeldCommand>> HeldCommand::Fork(
    const std::vector<std::string>& arguments, Interrupts& interrupts,
    const std::function<void()>& prepare) {
  std::unique_ptr<HeldCommand> command(new HeldCommand(arguments, interrupts));
  PERFD_ASSIGN(SocketPair gate, SocketPair::Make());
  const std::vector<char*> argv = ArgumentVector(arguments);
  const auto inherited = signal(SIGCHLD, SIG_DFL);  // ignored, it would discard the exit status
  command->pid_ = fork();
  if (command->pid_ < 0) return ErrnoError("cannot fork");
  if (command->pid_ == 0) {
    gate.ours.reset();
    signal(SIGCHLD, inherited);
    if (prepare) prepare();
    ExecWhenReleased(gate.theirs.get(), argv, interrupts);
  }
  command->gate_ = std::move(gate.ours);
  command->pidfd_.reset(static_cast<int>(syscall(SYS_pidfd_open, command->pid_, 0)));
  if (!command->pidfd_) return ErrnoError("cannot watch the command");
  return command;
}

HeldCommand::~HeldCommand() {
  if (!gate_) return;
  shutdown(gate_.get(), SHUT_WR);  // closing would not do: a later fork may have a copy
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

bool HeldCommand::Release() {
  const UniqueFd gate = std::move(gate_);
  exit_.begin_ns = UnixNs();
  released_ns_ = MonotonicNs();
  send(gate.get(), "", 1, MSG_NOSIGNAL);
  int error = 0;
  if (TEMP_FAILURE_RETRY(read(gate.get(), &error, sizeof(error))) != sizeof(error)) return true;
  exit_.exec_error =
      WithRemedy(ErrnoError("cannot run " + arguments_[0], error),
                 error == ENOENT ? "check its name and PATH" : "check that it is executable");
  return false;
}

void HeldCommand::Forward(const Interrupts::Signal& signal) const {
  if (pidfd_ && !signal.from_terminal) kill(pid_, signal.number);
}

const CommandExit& HeldCommand::Wait() {
  if (!pidfd_) return exit_;
  std::array<pollfd, 2> ready = {{{exit_fd(), POLLIN}, {interrupts_.fd(), POLLIN}}};
  while (ready[0].revents == 0) {
    poll(ready.data(), ready.size(), -1);
    if (const auto signal = interrupts_.Take()) Forward(*signal);
  }
  exit_.wall_ns = MonotonicNs() - released_ns_;
  int status = 0;
  TEMP_FAILURE_RETRY(wait4(pid_, &status, 0, &exit_.usage));
  exit_.status = WIFEXITED(status) ? WEXITSTATUS(status) : kExitSignalBase + WTERMSIG(status);
  pidfd_.reset();
  return exit_;
}

}  // namespace perfd
