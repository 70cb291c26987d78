#include "object/client/debug_files.h"

#include <elf.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"

namespace perfd {
namespace {

constexpr std::string_view kSystemDebugDir = "/usr/lib/debug";

std::string_view DirectoryOf(std::string_view path) {
  return path.substr(0, path.size() - BaseName(path).size());
}

// GDB's layout, and a flat one.
std::vector<std::string> PathsInDebugDir(std::string_view directory, const FileQuery& query,
                                         std::string_view module) {
  std::vector<std::string> paths;
  if (IsBuildId(query.build_id)) {
    paths.push_back(fmt::format("{}/.build-id/{}/{}.debug", directory, query.build_id.substr(0, 2),
                                query.build_id.substr(2)));
  }
  if (!query.name.empty()) {
    const std::string_view name = BaseName(query.name);
    paths.push_back(fmt::format("{}/{}{}", directory, DirectoryOf(module), name));
    paths.push_back(fmt::format("{}/{}", directory, name));
  }
  if (query.kind == FileQuery::Kind::kSupplement) {  // its path may be relative to the debug file
    paths.push_back(fmt::format("{}/.dwz/{}", directory, BaseName(query.name)));
  }
  // A debug package that was unpacked, not installed.
  if (query.name.starts_with(kSystemDebugDir)) {
    paths.push_back(fmt::format("{}/{}", directory, query.name.substr(kSystemDebugDir.size())));
  }
  if (query.kind == FileQuery::Kind::kDebugFile) {
    paths.push_back(fmt::format("{}/{}.debug", directory, BaseName(module)));
    paths.push_back(fmt::format("{}/{}", directory, BaseName(module)));
  }
  return paths;
}

std::vector<std::string> UsualPaths(const FileQuery& query, std::string_view module) {
  std::vector<std::string> paths = PathsInDebugDir(kSystemDebugDir, query, module);
  const std::string_view directory = DirectoryOf(module);
  if (query.name.empty() || directory.empty()) return paths;
  if (query.name.starts_with('/')) paths.push_back(query.name);
  paths.push_back(fmt::format("{}{}", directory, query.name));
  paths.push_back(fmt::format("{}.debug/{}", directory, query.name));
  if (BaseName(query.name) != query.name) {
    paths.push_back(fmt::format("{}{}", directory, BaseName(query.name)));
  }
  return paths;
}

}  // namespace

UniqueFd OpenElf(const std::string& path, int root) {
  // O_PATH first, since merely opening a device or a FIFO can block or have effects.
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  const UniqueFd place(root < 0 ? open(path.c_str(), O_PATH | O_CLOEXEC)
                                : syscall(SYS_openat2, root, path.c_str(), &how, sizeof how));
  struct stat status {};
  if (!place || fstat(place.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size < static_cast<off_t>(sizeof(Elf64_Ehdr))) {
    return {};
  }
  absl::StatusOr<UniqueFd> fd =
      Open(fmt::format("/proc/self/fd/{}", place.get()), O_RDONLY | O_NONBLOCK);
  return fd.ok() && StartsAsElf(fd->get()) ? *std::move(fd) : UniqueFd();
}

bool StartsAsElf(int fd) {
  char magic[SELFMAG] = {};
  return pread(fd, magic, SELFMAG, 0) == SELFMAG && std::string_view(magic, SELFMAG) == ELFMAG;
}

bool IsBuildId(std::string_view text) {
  return text.size() >= 4 && text.size() <= 256 &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

UniqueFd FindDebugFile(FileQuery query, const std::string& path, int root,
                       std::span<const std::string> debug_dirs) {
  if (query.kind == FileQuery::Kind::kUnpacked) return {};
  if (query.kind == FileQuery::Kind::kPackage) query.name = fmt::format("{}.dwp", BaseName(path));
  uint32_t seen = 0;
  const auto first_of = [&](const std::vector<std::string>& candidates, int under) {
    for (const std::string& candidate : candidates) {
      if (UniqueFd fd = OpenElf(candidate, under); fd && seen++ == query.skip) return fd;
    }
    return UniqueFd();
  };
  for (const std::string& directory : debug_dirs) {
    if (UniqueFd fd = first_of(PathsInDebugDir(directory, query, path), -1)) return fd;
  }
  const std::vector<std::string> usual = UsualPaths(query, path);
  if (UniqueFd fd = root < 0 ? UniqueFd() : first_of(usual, root)) return fd;
  return first_of(usual, -1);
}

}  // namespace perfd
