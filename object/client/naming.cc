#include "object/client/naming.h"

#include <dirent.h>

#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include "base/file.h"
#include "base/text.h"
#include "object/client/debug_files.h"

namespace perfd {
namespace {

constexpr size_t kOffsetsPerRequest = 1024;  // keeps a reply far below the largest packet

bool IsSystemPath(std::string_view path) {
  return !path.starts_with("/usr/local/") &&
         (path.starts_with("/usr/") || path.starts_with("/lib") || path.starts_with("/bin/") ||
          path.starts_with("/sbin/"));
}

// The first letters of a name: "sql" for both libsqlite3.so.0 and the package libsqlite3-0.
std::string_view NameStem(std::string_view name) {
  if (name.starts_with("lib")) name.remove_prefix(3);
  return name.substr(0, std::min<size_t>(3, name.find_first_of("0123456789.-_:")));
}

// The stems of the packages that might hold the file.
std::vector<std::string_view> LikelyStems(std::string_view path) {
  // libc6, coreutils, zlib1g and libssl3 hold common files that are not named after them.
  std::vector<std::string_view> stems = {NameStem(BaseName(path)), "c", "cor", "zli", "ssl"};
  const std::vector<std::string_view> parts = Split(path, '/');
  if (parts.size() > 3 && parts[2] != "x86_64-linux-gnu") stems.push_back(NameStem(parts[2]));
  if (path.starts_with("/usr/lib/gcc/")) stems.insert(stems.end(), {"g++", "cpp"});
  return stems;
}

// With /usr merged, a package may list /usr/lib/x as /lib/x.
bool ListHolds(const std::string& list, std::string_view path) {
  if (path.starts_with("/usr/")) path.remove_prefix(4);
  return list.find(fmt::format("\n{}\n", path)) != std::string::npos ||
         list.find(fmt::format("\n/usr{}\n", path)) != std::string::npos;
}

std::string DebugPackageOf(const std::string& package) {
  if (package == "libc6") return "libc6-dbg";
  if (const size_t python = package.find("python3."); python != std::string::npos) {
    return package.substr(0, package.find('-', python)) + "-dbg";
  }
  return package + "-dbgsym";
}

}  // namespace

absl::StatusOr<ObjectNames> AskNames(HelperProcess& helper, const HelperFile& file,
                                     std::span<const uint64_t> offsets) {
  ObjectNames all;
  do {
    const auto some = offsets.first(std::min(offsets.size(), kOffsetsPerRequest));
    PERFD_ASSIGN(ObjectNames names, helper.Ask(file, NamesRequest{{some.begin(), some.end()}}));
    if (names.locations.size() != some.size() || names.naming > Naming::kNothing) {
      return absl::DataLossError("the helper's answer is malformed");
    }
    all.build_id = IsBuildId(names.build_id) ? names.build_id : "";
    all.naming = names.naming;
    all.advice = std::move(names.advice);
    std::ranges::move(names.locations, std::back_inserter(all.locations));
    offsets = offsets.subspan(some.size());
  } while (!offsets.empty());
  return all;
}

std::string DebianPackageOf(const std::string& path, const std::string& dpkg_info) {
  if (!IsSystemPath(path)) return {};
  const std::vector<std::string_view> stems = LikelyStems(path);
  const Owned<DIR, closedir> directory(opendir(dpkg_info.c_str()));
  while (const dirent* entry = directory ? readdir(directory.get()) : nullptr) {
    std::string_view name = entry->d_name;
    if (!name.ends_with(".list") || std::ranges::count(stems, NameStem(name)) == 0) continue;
    if (ListHolds(ReadFile(fmt::format("{}/{}", dpkg_info, name)).value_or(""), path)) {
      return std::string(name.substr(0, std::min(name.find(':'), name.rfind('.'))));
    }
  }
  return {};
}

std::string AdviceFor(Naming naming, const std::string& path, const std::string& package) {
  if (naming == Naming::kLines) return {};
  const std::string_view cause = naming == Naming::kFunctionsOnly ? "no line tables"
                                 : naming == Naming::kExportsOnly
                                     ? "stripped, so only exported functions have names"
                                     : "stripped of all names";
  if (path.starts_with('[')) return fmt::format("{}; it is part of the kernel", cause);
  if (!package.empty()) return fmt::format("{}; install {}", cause, DebugPackageOf(package));
  if (IsSystemPath(path)) return fmt::format("{}; install its debug package", cause);
  return fmt::format("{}; build it with -g, or give its debug file with --debug-dir", cause);
}

}  // namespace perfd
