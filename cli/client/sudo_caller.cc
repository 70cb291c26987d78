#include "cli/client/sudo_caller.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/numbers.h"

namespace perfd {
namespace {

std::optional<uint32_t> IdInVariable(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? std::nullopt : NumberIn<uint32_t>(text);
}

}  // namespace

absl::StatusOr<SudoCaller> SudoCaller::Find() {
  const std::optional<uint32_t> uid = IdInVariable("SUDO_UID");
  const std::optional<uint32_t> gid = IdInVariable("SUDO_GID");
  if (geteuid() != 0 || !uid || !gid) {
    return absl::InvalidArgumentError("--as-caller needs sudo; run with that, or leave it out");
  }
  SudoCaller caller{*uid, *gid, {*gid}};
  const passwd* entry = getpwuid(*uid);
  if (entry == nullptr) return caller;
  caller.name = entry->pw_name;
  caller.home = entry->pw_dir;
  int count = 0;
  getgrouplist(caller.name.c_str(), *gid, caller.groups.data(), &count);
  caller.groups.resize(count);
  getgrouplist(caller.name.c_str(), *gid, caller.groups.data(), &count);
  return caller;
}

void SudoCaller::Become() const {
  constexpr int kCannotRun = 126;
  if (setgroups(groups.size(), groups.data()) != 0 || setresgid(gid, gid, gid) != 0 ||
      setresuid(uid, uid, uid) != 0) {
    std::perror("perfd-ctl: cannot become the user who ran sudo");
    _exit(kCannotRun);
  }
  if (name.empty()) return;
  setenv("HOME", home.c_str(), 1);
  for (const char* variable : {"USER", "LOGNAME"}) setenv(variable, name.c_str(), 1);
}

}  // namespace perfd
