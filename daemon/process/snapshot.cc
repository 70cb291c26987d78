#include "daemon/process/snapshot.h"

#include <sys/stat.h>

#include <array>
#include <climits>

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "bpf/records.h"
#include "daemon/object/object_file.h"
#include "daemon/process/mapped_file.h"
#include "daemon/process/moved_text.h"
#include "daemon/process/target_memory.h"

namespace perfd {
namespace {

std::string LinkOf(int32_t tid, std::string_view name) {
  std::array<char, PATH_MAX> path;
  const ssize_t size =
      readlink(fmt::format("/proc/{}/{}", tid, name).c_str(), path.data(), path.size());
  return {path.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

Arguments ReadCommand(int32_t tid) {
  const absl::StatusOr<UniqueFd> file = Open(fmt::format("/proc/{}/cmdline", tid), O_RDONLY);
  struct stat status {};
  if (!file.ok() || fstat(file->get(), &status) != 0) return {};
  std::array<char, PERFD_COMMAND_BYTES> text;
  const ssize_t size = read(file->get(), text.data(), text.size());
  return {CommandLineOf({text.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))}),
          status.st_uid};
}

}  // namespace

bool StillRuns(int32_t tid, uint64_t start_stack) {
  return ParseStartStack(ReadFile(fmt::format("/proc/{}/stat", tid)).value_or("")) == start_stack;
}

std::string CommandLineOf(std::string_view arguments) {
  const bool cut = arguments.size() == PERFD_COMMAND_BYTES && arguments.back() != '\0';
  // A program that sets its title pads it with NULs.
  arguments = arguments.substr(0, arguments.find_last_not_of('\0') + 1);
  if (arguments.empty()) return {};
  const std::vector<std::string> words = absl::StrSplit(std::string(arguments), '\0');
  return ShellLine(words) + (cut ? "…" : "");
}

std::optional<ProcessSnapshot> ReadSnapshot(ObjectStore& objects, int32_t tid, uint64_t start_stack,
                                            bool with_command) {
  if (!StillRuns(tid, start_stack)) return std::nullopt;
  const std::string maps = ReadFile(fmt::format("/proc/{}/maps", tid)).value_or("");
  std::string executable = LinkOf(tid, "exe");
  Arguments command = with_command ? ReadCommand(tid) : Arguments{};
  if (maps.empty() || !StillRuns(tid, start_stack)) return std::nullopt;
  const auto segments_of = [&](const MappedRange& range) {
    const std::shared_ptr<ObjectFile> file = OpenMappedFile(objects, {range, tid}).file;
    return file ? file->segments() : std::vector<LoadSegment>();
  };
  return ProcessSnapshot{tid, std::move(executable), CodeRanges(ParseMaps(maps), segments_of),
                         std::move(command)};
}

// The kernel takes the lock to find that nothing is mapped there.
void AwaitAddressSpace(int32_t tid) { LinkOf(tid, "map_files/1-2"); }

void BringIn(int32_t tid, uint64_t address, size_t bytes) {
  const uint64_t page_bytes = getpagesize();
  ProcessMemory memory(tid);
  for (uint64_t page = address & -page_bytes; page < address + bytes; page += page_bytes) {
    memory.At<char>(page);
  }
}

Subject ProcessSubject(int32_t pid, std::string_view name) {
  return {fmt::format("process {}", pid), fmt::format("process {} (pid {})", name, pid)};
}

}  // namespace perfd
