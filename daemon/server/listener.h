// The daemon's socket, and who may use it.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include "base/owner.h"
#include "base/status.h"
#include "daemon/server/caller.h"

namespace perfd {

class Listener {
 public:
  // Open to root, the daemon's own user, and `group` if there is one of that name; and with
  // `own_processes`, to everyone. Replaces a socket that a dead daemon left, but not a live one.
  static absl::StatusOr<std::unique_ptr<Listener>> Bind(const std::string& path,
                                                        const std::string& group,
                                                        bool own_processes);
  // The socket that a private daemon's client made. It is open to no group.
  static absl::StatusOr<std::unique_ptr<Listener>> Inherit();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  int fd() const { return fd_.get(); }

  // The user at the other end of an accepted connection, unless refused. The socket's mode says the
  // same; this holds even if someone loosens it.
  absl::StatusOr<Caller> Admit(int connection) const;

 private:
  Listener() = default;

  UniqueFd fd_;
  std::string path_;  // to remove
  std::string group_name_;
  std::optional<gid_t> group_;
  bool own_processes_ = false;
};

}  // namespace perfd
