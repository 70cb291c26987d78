#pragma once

#include <string_view>

namespace perfd {

// Where a process runs.
struct CgroupNames {
  std::string_view path;
  std::string_view unit;
  std::string_view container;
};

// `wanted` is a path and all beneath it, a systemd unit, or the start of a container's id.
bool InCgroup(const CgroupNames& process, std::string_view wanted);

}  // namespace perfd
