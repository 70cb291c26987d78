#include "object/client/advice.h"

#include <fmt/format.h>

namespace perfd {
namespace {

std::string_view CauseOf(Naming naming) {
  if (naming == Naming::kFunctionsOnly) return "no line tables";
  if (naming == Naming::kExportsOnly) return "stripped, so only exported functions have names";
  return "stripped of all names";
}

}  // namespace

std::string AdviceFor(Naming naming, std::string_view path) {
  if (naming == Naming::kLines) return {};
  if (path.starts_with('[')) return fmt::format("{}; it is part of the kernel", CauseOf(naming));
  if (IsSystemPath(path)) return AdviceToInstall(naming, "its debug package");
  return fmt::format("{}; build it with -g, or give its debug file with --debug-dir",
                     CauseOf(naming));
}

std::string AdviceToInstall(Naming naming, std::string_view debug_package) {
  return fmt::format("{}; install {}", CauseOf(naming), debug_package);
}

bool IsSystemPath(std::string_view path) {
  return !path.starts_with("/usr/local/") &&
         (path.starts_with("/usr/") || path.starts_with("/lib") || path.starts_with("/bin/") ||
          path.starts_with("/sbin/"));
}

}  // namespace perfd
