#include "cli/formats/readers.h"

#include <sys/stat.h>

#include <array>

#include <fmt/core.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/formats/gzip.h"

namespace perfd {
namespace {

// Enough to tell a recording by, unless the file is shorter.
absl::StatusOr<std::string> ReadStart(int fd) {
  std::array<char, kStreamMagic.size()> start;
  size_t size = 0;
  for (size_t count = 1; count != 0 && size < start.size(); size += count) {
    PERFD_ASSIGN(count, ReadSome(fd, std::span(start).subspan(size)));
  }
  return std::string(start.data(), size);
}

absl::StatusOr<std::string> ReadUnpacked(int fd, const std::string& start) {
  const absl::Status too_large = absl::ResourceExhaustedError(fmt::format(
      "not a recording, and past the limit of {} for other files", FormatSize(kMaxImportBytes)));
  struct stat status {};
  if (fstat(fd, &status) == 0 && static_cast<size_t>(status.st_size) > kMaxImportBytes) {
    return too_large;
  }
  absl::StatusOr<std::string> bytes = ReadAll(fd, kMaxImportBytes - start.size());
  if (!bytes.ok()) return absl::IsResourceExhausted(bytes.status()) ? too_large : bytes.status();
  bytes->insert(0, start);
  if (start.starts_with(kGzipMagic)) return Gunzip(*bytes, kMaxImportBytes);
  return bytes;
}

// A pprof file has small numbers and these field tags from its first bytes on.
bool LooksBinary(std::string_view bytes) {
  using std::operator""sv;
  return bytes.substr(0, 64).find_first_of("\0\1\2\3\4\5\6\x08\x10\x12"sv) != bytes.npos;
}

absl::Status LoadFile(int fd, const std::string& path, const ReadOptions& options,
                      ProfileLoader& loader) {
  PERFD_ASSIGN(const std::string start, ReadStart(fd));
  if (start.empty()) return absl::DataLossError("the file is empty; record it again");
  if (start == "PERFILE2") {
    return absl::FailedPreconditionError("this is perf's own format; convert it to folded stacks");
  }
  if (kStreamMagic.starts_with(start)) {
    const auto add = [&](DecodedBatch& batch) { return loader.Add(batch); };
    const auto warn = [&](std::string_view text) {
      options.warn(fmt::format("{}: {}", path, text));
    };
    return ReadStream(fd, add, warn, start);
  }
  PERFD_ASSIGN(const std::string bytes, ReadUnpacked(fd, start));
  PERFD_ASSIGN(Batch batch, (LooksBinary(bytes) ? ReadPprof : ReadFolded)(bytes, options.count_ns,
                                                                          loader.builder()));
  return loader.Add(std::move(batch), Origin{});
}

}  // namespace

absl::StatusOr<Profile> LoadFiles(const std::vector<std::string>& paths,
                                  const ReadOptions& options) {
  ProfileLoader loader;
  for (const std::string& path : paths) {
    const absl::StatusOr<UniqueFd> file = path == "-" ? UniqueFd() : Open(path);
    if (absl::IsNotFound(file.status())) {
      return WithRemedy(file.status(), "name a recording, or make one with `perfd-ctl record`");
    }
    PERFD_TRY(file.status());
    const int fd = *file ? file->get() : STDIN_FILENO;
    if (const absl::Status status = LoadFile(fd, path, options, loader); !status.ok()) {
      return WithContext(status, path);
    }
  }
  return std::move(loader).Finish();
}

}  // namespace perfd
