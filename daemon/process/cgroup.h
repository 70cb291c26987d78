// Control groups (version 2), and the systemd units and containers that their paths imply.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/owner.h"
#include "base/status.h"

namespace perfd {

class CgroupTree {
 public:
  CgroupTree();

  // `path` may include the mount point.
  absl::StatusOr<uint64_t> IdOf(const std::string& path) const;
  // Such as "/system.slice/redis.service". Empty if the group has been removed.
  std::string PathOf(uint64_t id) const;

 private:
  std::string mount_point_;
  UniqueFd mount_;
};

// The innermost service or scope in the path, or nothing.
std::string_view UnitOf(std::string_view cgroup);
// The 64-digit id that Docker, containerd, CRI-O and Podman put in the path, or nothing.
std::string_view ContainerOf(std::string_view cgroup);

}  // namespace perfd
