// The user who ran sudo, so that a recorded command need not run as root.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/status.h"

namespace perfd {

struct SudoCaller {
  // From the variables that sudo sets.
  static absl::StatusOr<SudoCaller> Find();
  // In a forked child. It exits if it cannot, so that the command never runs as root.
  void Become() const;

  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  std::string name;
  std::string home;
};

}  // namespace perfd
