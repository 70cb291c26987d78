#include "fold/cgroups.h"

#include <algorithm>

#include "base/text.h"

namespace perfd {

bool InCgroup(const CgroupNames& process, std::string_view wanted) {
  constexpr std::string_view kMount = "/sys/fs/cgroup";
  if (wanted == process.unit || process.container.starts_with(wanted)) return true;
  if (wanted.starts_with(kMount)) wanted.remove_prefix(kMount.size());
  const std::vector<std::string_view> prefix = Split(wanted, '/');
  return std::ranges::mismatch(prefix, Split(process.path, '/')).in1 == prefix.end();
}

}  // namespace perfd
