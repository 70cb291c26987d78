#pragma once

#include <sys/eventfd.h>

#include "base/owner.h"

namespace perfd {

// A flag that poll can wait for. Any thread, or a signal handler, may set it.
class Event {
 public:
  int fd() const { return fd_.get(); }
  void Set() const { eventfd_write(fd(), 1); }
  // Clears it, and says whether it was set.
  bool Take() const {
    eventfd_t count = 0;
    return eventfd_read(fd(), &count) == 0;
  }

 private:
  UniqueFd fd_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

}  // namespace perfd
