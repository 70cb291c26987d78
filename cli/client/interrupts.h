#pragma once

#include <csignal>
#include <optional>

#include "base/owner.h"

namespace perfd {

// While one exists, Ctrl-C, SIGTERM and SIGHUP are read from a descriptor instead of ending the
// process, and a write fails instead of raising SIGPIPE or SIGXFSZ. Make it before any thread.
class Interrupts {
 public:
  struct Signal {
    int number = 0;
    bool from_terminal = false;  // so the whole foreground job has had it
  };

  Interrupts();
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();

  int fd() const { return fd_.get(); }
  // The next signal, without waiting.
  std::optional<Signal> Take();
  // Whether Take has given one. A command that captures several times stops then.
  bool seen() const { return seen_; }

  // For a forked child: gives it the signal mask that this process had.
  void RestoreMask() const;

 private:
  sigset_t original_mask_{};
  UniqueFd fd_;
  bool seen_ = false;
};

}  // namespace perfd
