// Names the Debian package that holds a module's debug file. The daemon, which is privileged, only
// records "install its debug package"; whoever reads the recording asks dpkg-query which that is.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "proto/tables.h"

namespace perfd {

// A module as a recording has it, so all of it is untrusted.
struct AdvisedModule {
  std::string path;
  std::string build_id;
  Naming naming{};
  std::string advice;
};

// The advice to print for each. It names the package if this machine has the same build at that
// path, from a package. Otherwise it is the recorded advice, since the module may be another
// machine's or a container's. dpkg-query takes a tenth of a second or more, and runs at most once a
// call, so ask about all the modules together. `helper_program` is perfd-object, which reads the
// build ids, if it is not where this program expects it.
std::vector<std::string> AdviceToPrint(std::span<const AdvisedModule> modules,
                                       const std::string& helper_program = "");
std::vector<std::string> AdviceToPrint(const Tables& tables, std::span<const ModuleId> modules,
                                       const std::string& helper_program = "");

// By path, for those that exactly one installed package lists. Empty where there is no dpkg.
std::map<std::string, std::string> PackagesThatList(std::span<const std::string> paths);

}  // namespace perfd
