#include "cli/ship/cursor.h"

#include <sys/file.h>

#include <cstdio>

#include <fmt/format.h>

#include "base/file.h"
#include "cli/ship/state_directory.h"

namespace perfd {

absl::StatusOr<CursorFile> CursorFile::Lock(const std::string& directory) {
  PERFD_TRY(MakeDirectories(directory));
  PERFD_ASSIGN(UniqueFd fd, Open(directory, O_RDONLY | O_DIRECTORY));
  if (flock(fd.get(), LOCK_EX | LOCK_NB) != 0) {
    return absl::FailedPreconditionError(fmt::format(
        "another shipper holds {}; stop it first (systemctl stop perfd-ship)", directory));
  }
  return CursorFile(directory + "/cursor", std::move(fd));
}

absl::StatusOr<Cursor> CursorFile::Read() const {
  const absl::StatusOr<std::string> text = ReadFile(path_);
  Cursor cursor;
  if (absl::IsNotFound(text.status())) return cursor;
  PERFD_TRY(text.status());
  const int fields = std::sscanf(
      text->c_str(),
      "segment %lu begin_ns %ld batches %ld whole %ld until_ns %ld expired_ns %ld rejected %ld",
      &cursor.segment, &cursor.segment_begin_ns, &cursor.batches, &cursor.whole,
      &cursor.shipped_until_ns, &cursor.expired_ns, &cursor.rejected_batches);
  if (fields == 7) return cursor;
  return absl::FailedPreconditionError(path_ + " is damaged; remove it to ship all history again");
}

absl::Status CursorFile::Write(const Cursor& cursor) const {
  const std::string text = fmt::format(
      "segment {}\nbegin_ns {}\nbatches {}\nwhole {}\nuntil_ns {}\nexpired_ns {}\nrejected {}\n",
      cursor.segment, cursor.segment_begin_ns, cursor.batches, cursor.whole,
      cursor.shipped_until_ns, cursor.expired_ns, cursor.rejected_batches);
  const std::string draft = path_ + ".new";
  PERFD_ASSIGN(const UniqueFd fd, Open(draft, O_WRONLY | O_CREAT | O_TRUNC));
  PERFD_TRY(WithContext(WriteAll(fd.get(), text), draft));
  if (fsync(fd.get()) != 0 || rename(draft.c_str(), path_.c_str()) != 0 ||
      fsync(directory_.get()) != 0) {
    return ErrnoError(path_);
  }
  return absl::OkStatus();
}

}  // namespace perfd
