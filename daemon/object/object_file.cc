#include "daemon/object/object_file.h"

#include <fcntl.h>

#include <random>

#include "base/units.h"
#include "object/client/debug_files.h"

namespace perfd {
namespace {

uint64_t NewFileKey() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

uint64_t DigestSeed() {
  static const uint64_t kSeed = uint64_t{std::random_device()()} << 32 | std::random_device()();
  return kSeed;
}

bool Examine(int fd, int flags, struct statx& status) {
  return statx(fd, "", AT_EMPTY_PATH | flags, STATX_BASIC_STATS, &status) == 0;
}

// `cp -p` can put the time of writing back, but not the time of change. Deleting a file moves that
// too, and leaves its contents.
bool IsUnchanged(const struct statx& now, const struct statx& before) {
  const auto same = [](const statx_timestamp& a, const statx_timestamp& b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
  };
  return now.stx_size == before.stx_size && same(now.stx_mtime, before.stx_mtime) &&
         (now.stx_nlink == 0 || same(now.stx_ctime, before.stx_ctime));
}

}  // namespace

ObjectFile::ObjectFile(UniqueFd fd, std::string path, std::shared_ptr<UniqueFd> root)
    : id_(NewFileKey()),
      fd_(std::move(fd)),
      path_(std::move(path)),
      root_(std::move(root)),
      used_ns_(MonotonicNs()),
      helper_key_(id_) {
  Examine(fd_.get(), 0, opened_);
  checked_ = opened_;
}

bool ObjectFile::Modified() const {
  struct statx now {};
  return !Examine(fd(), AT_STATX_DONT_SYNC, now) || !IsUnchanged(now, opened_);
}

ObjectFile::Indexed ObjectFile::indexed() {
  const std::lock_guard lock(mutex_);
  return indexed_;
}

void ObjectFile::set_indexed(Indexed indexed) {
  const std::lock_guard lock(mutex_);
  indexed_ = std::move(indexed);
}

absl::StatusOr<DescribeRequest::Reply> ObjectFile::Describe(HelperProcess& helper,
                                                            bool whole) const {
  return helper.Ask({.key = id_, .fd = fd()}, DescribeRequest{DigestSeed(), whole});
}

absl::StatusOr<HelperFile> ObjectFile::ForHelper(HelperProcess& helper,
                                                 std::span<const std::string> debug_dirs) {
  used_ns_ = MonotonicNs();
  HelperFile file{.fd = fd(), .find = [this, debug_dirs](const FileQuery& query) {
                    return FindDebugFile(query, path_, root_ ? root_->get() : -1, debug_dirs);
                  }};
  struct statx now {};
  if (!Examine(fd(), 0, now)) return ErrnoError("cannot examine it");
  {
    const std::lock_guard lock(mutex_);
    file.key = helper_key_;
    if (IsUnchanged(now, checked_)) return file;
  }
  file.key = NewFileKey();
  const auto described = helper.Ask(file, DescribeRequest{DigestSeed()});
  if (absl::IsDeadlineExceeded(described.status())) return described.status();
  if (now.stx_size != opened_.stx_size || !described.ok() ||
      described->digest != described_.digest) {
    return absl::FailedPreconditionError("it was overwritten after it ran");
  }
  const std::lock_guard lock(mutex_);
  checked_ = now;
  helper_key_ = file.key;
  return file;
}

absl::Status ObjectFile::Fail(absl::Status& remembered, const absl::Status& failure) {
  const std::lock_guard lock(mutex_);
  if (!absl::IsUnavailable(failure) && !absl::IsDeadlineExceeded(failure)) remembered = failure;
  return failure;
}

absl::Status ObjectFile::Failure(const absl::Status& remembered) {
  const std::lock_guard lock(mutex_);
  return remembered;
}

}  // namespace perfd
