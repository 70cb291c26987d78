#include "daemon/process/snapshot.h"

#include <sys/uio.h>

#include <array>
#include <climits>

#include <fmt/core.h>

#include "base/file.h"

namespace perfd {
namespace {

bool StillRuns(int32_t tid, uint64_t start_stack) {
  return ParseStartStack(ReadFile(fmt::format("/proc/{}/stat", tid)).value_or("")) == start_stack;
}

std::string LinkOf(int32_t tid, std::string_view name) {
  std::array<char, PATH_MAX> path;
  const ssize_t size =
      readlink(fmt::format("/proc/{}/{}", tid, name).c_str(), path.data(), path.size());
  return {path.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace

std::optional<ProcessSnapshot> ReadSnapshot(int32_t tid, uint64_t start_stack) {
  if (!StillRuns(tid, start_stack)) return std::nullopt;
  const std::string maps = ReadFile(fmt::format("/proc/{}/maps", tid)).value_or("");
  std::string executable = LinkOf(tid, "exe");
  if (maps.empty() || !StillRuns(tid, start_stack)) return std::nullopt;
  return ProcessSnapshot{tid, std::move(executable), ParseMaps(maps)};
}

// The kernel takes the lock to find that nothing is mapped there.
void AwaitAddressSpace(int32_t tid) { LinkOf(tid, "map_files/1-2"); }

void BringIn(int32_t tid, uint64_t address, size_t bytes) {
  const uint64_t page_bytes = getpagesize();
  for (uint64_t page = address & -page_bytes; page < address + bytes; page += page_bytes) {
    char byte = 0;
    const iovec to{&byte, 1};
    const iovec from{reinterpret_cast<void*>(page), 1};  // NOLINT(performance-no-int-to-ptr)
    process_vm_readv(tid, &to, 1, &from, 1, 0);
  }
}

Subject ProcessSubject(int32_t pid, std::string_view name) {
  return {fmt::format("process {}", pid), fmt::format("process {} (pid {})", name, pid)};
}

}  // namespace perfd
