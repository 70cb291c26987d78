#include "cli/source/files.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <map>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/client/capture.h"
#include "cli/source/file_format.h"
#include "cli/source/gzip.h"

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

absl::StatusOr<std::string> ReadRest(int fd, const std::string& start) {
  const absl::Status too_large = absl::ResourceExhaustedError(fmt::format(
      "not a recording, and past the limit of {} for other files", FormatSize(kMaxImportBytes)));
  struct stat status {};
  if (fstat(fd, &status) == 0 && static_cast<size_t>(status.st_size) > kMaxImportBytes) {
    return too_large;
  }
  absl::StatusOr<std::string> bytes = ReadAll(fd, kMaxImportBytes - start.size());
  if (!bytes.ok()) return absl::IsResourceExhausted(bytes.status()) ? too_large : bytes.status();
  bytes->insert(0, start);
  return bytes;
}

absl::StatusOr<Batch> Import(int fd, const std::string& start, int64_t count_ns,
                             TableBuilder& builder) {
  PERFD_TRY(RefuseBySignature(start));
  PERFD_ASSIGN(std::string bytes, ReadRest(fd, start));
  const size_t stored_bytes = bytes.size();
  if (start.starts_with(kGzipMagic)) {
    PERFD_ASSIGN(bytes, Gunzip(bytes, kMaxImportBytes));
  }
  PERFD_ASSIGN(const ImportReader read, ChooseReader(bytes));
  return read({bytes, stored_bytes, count_ns}, builder);
}

absl::Status ReadBatches(int fd, int64_t count_ns, const BatchVisitor& visit,
                         const std::function<void(std::string_view)>& warn) {
  PERFD_ASSIGN(const std::string start, ReadStart(fd));
  if (start.empty()) return absl::DataLossError("the file is empty; record it again");
  if (kStreamMagic.starts_with(start)) return ReadStream(fd, visit, warn, start);
  TableBuilder builder;
  PERFD_ASSIGN(Batch batch, Import(fd, start, count_ns, builder));
  const Origin none;
  DecodedBatch decoded{std::move(batch), builder.tables(), none, /*starts_segment=*/true};
  return visit(decoded);
}

absl::StatusOr<UniqueFd> CopyToMemory(int fd) {
  UniqueFd copy(memfd_create("perfd-input", MFD_CLOEXEC));
  if (!copy) return ErrnoError("cannot keep the input in memory");
  std::array<char, 64 << 10> buffer;
  while (true) {
    PERFD_ASSIGN(const size_t count, ReadSome(fd, buffer));
    if (count == 0) return copy;
    PERFD_TRY(WriteAll(copy.get(), {buffer.data(), count}));
  }
}

class Files {
 public:
  Files(std::vector<std::string> paths, int64_t count_ns)
      : paths_(std::move(paths)), count_ns_(count_ns) {}

  absl::StatusOr<Warnings> Read(bool may_read_again, const BatchVisitor& visit) {
    Warnings warnings;
    for (const std::string& path : paths_) {
      PERFD_ASSIGN(const UniqueFd file, OpenAtStart(path, may_read_again));
      // Only the file's own faults take its name.
      absl::Status visited;
      const absl::Status read = ReadBatches(
          file.get(), count_ns_, [&](DecodedBatch& batch) { return visited = visit(batch); },
          [&](std::string_view text) { warnings.push_back(fmt::format("{}: {}", path, text)); });
      PERFD_TRY(visited);
      PERFD_TRY(WithContext(read, path));
    }
    return warnings;
  }

 private:
  absl::StatusOr<UniqueFd> OpenAtStart(const std::string& path, bool may_read_again) {
    if (!copies_.contains(path)) {
      absl::StatusOr<UniqueFd> file = path == "-" ? UniqueFd(dup(STDIN_FILENO)) : Open(path);
      if (absl::IsNotFound(file.status())) {
        return WithRemedy(file.status(), "name a recording, or make one with `perfd-ctl record`");
      }
      if (!file.ok() || !may_read_again) return file;
      struct stat status {};
      if (path != "-" && fstat(file->get(), &status) == 0 && !S_ISFIFO(status.st_mode)) return file;
      PERFD_ASSIGN(copies_[path], CopyToMemory(file->get()));
    }
    lseek(copies_[path].get(), 0, SEEK_SET);
    return UniqueFd(dup(copies_[path].get()));
  }

  std::vector<std::string> paths_;
  int64_t count_ns_;
  std::map<std::string, UniqueFd> copies_;  // of pipes, which can be read only once
};

}  // namespace

Source FileSource(std::vector<std::string> paths, int64_t count_ns) {
  const auto files = std::make_shared<Files>(std::move(paths), count_ns);
  return {[files](const ReadRequest& request, const BatchVisitor& visit) {
    return files->Read(request.may_read_again, visit);
  }};
}

Source RecordedSource(std::string bytes) {
  return {[bytes = std::move(bytes)](const ReadRequest&,
                                     const BatchVisitor& visit) -> absl::StatusOr<Warnings> {
    PERFD_TRY(DecodeBatches(visit)(bytes));
    return Warnings();
  }};
}

}  // namespace perfd
