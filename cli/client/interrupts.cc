#include "cli/client/interrupts.h"

#include <sys/signalfd.h>

namespace perfd {

Interrupts::Interrupts() {
  sigset_t taken;
  sigemptyset(&taken);
  for (const int number : {SIGINT, SIGTERM, SIGPIPE, SIGXFSZ}) sigaddset(&taken, number);
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&taken, SIGHUP);  // not under nohup
  fd_.reset(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK));
  sigprocmask(SIG_BLOCK, fd_ ? &taken : nullptr, &original_mask_);
}

Interrupts::~Interrupts() {
  while (Take().has_value()) continue;
  RestoreMask();
}

std::optional<Interrupts::Signal> Interrupts::Take() {
  for (signalfd_siginfo info{}; read(fd(), &info, sizeof(info)) > 0;) {
    if (info.ssi_signo == SIGPIPE || info.ssi_signo == SIGXFSZ) continue;
    seen_ = true;
    return Signal{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL};
  }
  return std::nullopt;
}

void Interrupts::RestoreMask() const { sigprocmask(SIG_SETMASK, &original_mask_, nullptr); }

}  // namespace perfd
