#include "cli/client/recording_file.h"

#include <sys/stat.h>

#include <cstdio>

#include <fmt/format.h>

#include "base/file.h"

namespace perfd {
namespace {

absl::Status CannotCreate(const std::string& path) {
  return WithRemedy(ErrnoError("cannot write " + path), "choose another file with -o");
}

}  // namespace

absl::StatusOr<std::unique_ptr<RecordingFile>> RecordingFile::Create(const std::string& path) {
  std::unique_ptr<RecordingFile> file(new RecordingFile(path));
  struct stat existing {};
  if (path == "-") {
    if (isatty(STDOUT_FILENO)) {
      return absl::InvalidArgumentError("a recording is binary; redirect it, or give -o a file");
    }
    file->fd_.reset(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (path.empty() || (lstat(path.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode))) {
    file->fd_.reset(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  } else {
    std::string draft = fmt::format("{}.{}.new", path, getpid());
    file->fd_.reset(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file->fd_) file->draft_path_ = std::move(draft);
  }
  if (!file->fd_) return CannotCreate(path);
  return file;
}

RecordingFile::~RecordingFile() {
  if (!draft_path_.empty()) unlink(draft_path_.c_str());
}

// A file system without owners, such as FAT, refuses. The recording is of use all the same.
void RecordingFile::GiveTo(uid_t uid, gid_t gid) const {
  if (!draft_path_.empty()) std::ignore = fchown(fd_.get(), uid, gid);
}

absl::Status RecordingFile::Publish() {
  if (draft_path_.empty()) return absl::OkStatus();
  const std::string old = path_ + ".old";
  if (rename(path_.c_str(), old.c_str()) != 0 && errno != ENOENT) return CannotCreate(old);
  if (rename(draft_path_.c_str(), path_.c_str()) != 0) return CannotCreate(path_);
  draft_path_.clear();
  return absl::OkStatus();
}

absl::Status RecordingFile::Append(std::string_view bytes) {
  PERFD_TRY(Publish());
  // A link's target is emptied only now. Devices and pipes refuse with EINVAL.
  if (size_bytes_ == 0 && path_ != "-" && ftruncate(fd_.get(), 0) != 0 && errno != EINVAL) {
    return CannotCreate(path_);
  }
  PERFD_TRY(WithRemedy(WithContext(WriteAll(fd_.get(), bytes), path_),
                       "free some space, or choose another file with -o"));
  size_bytes_ += std::ssize(bytes);
  return absl::OkStatus();
}

}  // namespace perfd
