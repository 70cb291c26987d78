#include "daemon/server/argument_rights.h"

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"

namespace perfd {
namespace {

std::string ProcFileOf(int32_t pid, std::string_view name) {
  return ReadFile(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

}  // namespace

// The line has one id for each namespace from ours down to the process's own.
bool SharesOurPids(int32_t pid) {
  return ProcFileOf(pid, "status").find(fmt::format("\nNSpid:\t{}\n", pid)) != std::string::npos;
}

bool ProcShowsOthers(std::string_view mountinfo) {
  bool shows = false;
  for (const std::string_view line : Split(mountinfo, '\n')) {
    constexpr size_t kMountPoint = 4;
    const std::vector<std::string_view> fields = Split(line, ' ');
    if (fields.size() <= kMountPoint || fields[kMountPoint] != "/proc") continue;
    // The last mount there is the one that is seen. The kernel prints no hidepid=off.
    shows = line.find(" - proc ") != line.npos && fields.back().find("hidepid=") == line.npos;
  }
  return shows;
}

ArgumentRights ArgumentRightsOf(const ucred& caller) {
  // A user can arrange the mounts of their own processes, so init's count too.
  const auto sees_others = [](int32_t pid) {
    return ProcShowsOthers(ProcFileOf(pid, "mountinfo"));
  };
  if (SharesOurPids(caller.pid) &&
      (caller.uid == 0 || (sees_others(caller.pid) && sees_others(1)))) {
    return {.everyones = true};
  }
  return {.uid = caller.uid};
}

}  // namespace perfd
