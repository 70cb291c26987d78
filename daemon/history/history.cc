#include "daemon/history/history.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/file.h"

namespace perfd {
namespace {

// A segment starts by repeating every name, which argues for long ones; a query reads whole
// segments, and expiry removes whole ones, which argue for short.
constexpr int64_t kMaxSegmentNs = 15 * kMinute;
constexpr int64_t kMaxSegmentBytes = 4 << 20;
constexpr int64_t kMinSegments = 8;

constexpr int64_t kReadPieceBytes = 128 << 10;

}  // namespace

absl::StatusOr<std::unique_ptr<History>> History::Open(Options options) {
  std::unique_ptr<History> history(new History(std::move(options)));
  PERFD_TRY(history->Load());
  history->Expire();
  return history;
}

absl::Status History::Load() {
  if (mkdir(directory().c_str(), 0700) != 0 && errno != EEXIST) {
    return ErrnoError("cannot make " + directory());
  }
  PERFD_ASSIGN(directory_fd_, perfd::Open(directory(), O_RDONLY | O_DIRECTORY));
  if (flock(directory_fd_.get(), LOCK_EX | LOCK_NB) != 0) {
    return absl::FailedPreconditionError("another perfd keeps its history in " + directory());
  }
  if (fchmod(directory_fd_.get(), 0700) != 0) return ErrnoError("cannot protect " + directory());
  const auto damaged = [this](std::string_view why) { options_.report("damaged-segment", why); };
  PERFD_ASSIGN(const std::vector<SegmentFile> files, ScanSegments(directory(), damaged));
  for (const SegmentFile& file : files) {
    const int64_t age_ns = std::max<int64_t>(UnixNs() - file.end_ns, 0);
    entries_.push_back({file, options_.steady_ns() - age_ns});
    total_bytes_ += file.size_bytes;
  }
  // An empty history starts from the clock, so that it is ahead of any cursor into an earlier one.
  next_number_ = files.empty() ? UnixNs() / kSecond : files.back().number + 1;
  return absl::OkStatus();
}

History::Next History::Append(std::string_view bytes, bool starts_segment, int64_t begin_ns,
                              int64_t end_ns) {
  if (starts_segment) Seal();
  if (!starts_segment && !open_fd_) return Next::kNewSegment;
  const absl::Status stored = Store(bytes, begin_ns, end_ns);
  if (stored.ok()) {
    lost_since_ns_.reset();
    return SegmentIsFull() ? Next::kNewSegment : Next::kSameSegment;
  }

  Seal();
  lost_since_ns_ = lost_since_ns_.value_or(begin_ns);
  const bool full = absl::IsResourceExhausted(stored);
  options_.report(full ? "disk-full" : "write-failed",
                  fmt::format("history from {} to {} is lost: {}", FormatTime(*lost_since_ns_),
                              FormatTime(end_ns), Message(stored)));
  return Next::kNewSegment;
}

absl::Status History::Store(std::string_view bytes, int64_t begin_ns, int64_t end_ns) {
  const bool first = !open_fd_;
  std::unique_lock lock(mutex_);
  const int64_t offset_bytes = first ? 0 : entries_.back().file.size_bytes;
  const int64_t room_bytes = options_.limits.max_disk_bytes - std::ssize(bytes);
  if (offset_bytes > room_bytes) {
    return absl::ResourceExhaustedError("a batch does not fit in --max-disk; raise it");
  }
  Shrink(room_bytes);
  lock.unlock();

  absl::Status written = WriteDurably(bytes, offset_bytes);
  while (absl::IsResourceExhausted(written) && YieldSpace()) {
    written = WriteDurably(bytes, offset_bytes);
  }
  PERFD_TRY(WithRemedy(WithContext(written, directory()), "check the disk and its free space"));

  lock.lock();
  if (first) {
    opened_ns_ = options_.steady_ns();
    entries_.push_back({{next_number_, begin_ns, end_ns, 0, OpenSegmentName(next_number_), true}});
    ++next_number_;
  }
  Entry& entry = entries_.back();
  entry.file.begin_ns = std::min(entry.file.begin_ns, begin_ns);
  entry.file.end_ns = std::max(entry.file.end_ns, end_ns);
  entry.file.size_bytes += std::ssize(bytes);
  entry.written_ns = options_.steady_ns();
  total_bytes_ += std::ssize(bytes);
  return absl::OkStatus();
}

// Leaves nothing of a batch that fails. An offset of 0 makes the next segment's file.
absl::Status History::WriteDurably(std::string_view bytes, int64_t offset_bytes) {
  const bool first = offset_bytes == 0;
  const std::string path = directory() + "/" + OpenSegmentName(next_number_);
  if (first) {
    PERFD_ASSIGN(open_fd_, perfd::Open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0600));
  }
  absl::Status status = WriteAll(open_fd_.get(), bytes);
  if (status.ok() &&
      (fdatasync(open_fd_.get()) != 0 || (first && fsync(directory_fd_.get()) != 0))) {
    status = ErrnoError("cannot sync");
  }
  if (status.ok()) return status;
  if (first) {
    open_fd_.reset();
    unlink(path.c_str());
  } else if (ftruncate(open_fd_.get(), offset_bytes) != 0) {
    return absl::DataLossError(status.message());  // not to be tried again
  }
  return status;
}

// On a full disk the present matters more than the oldest past. But whatever filled the disk may
// take all that we free, so history gives up half of itself and no more.
bool History::YieldSpace() {
  const std::lock_guard lock(mutex_);
  kept_when_full_bytes_ = std::max(kept_when_full_bytes_, total_bytes_ / 2);
  if (entries_.empty() || entries_.front().file.open ||
      total_bytes_ - entries_.front().file.size_bytes < kept_when_full_bytes_) {
    return false;
  }
  options_.report("disk-full", fmt::format("the disk is full, so history up to {} expired early",
                                           FormatTime(entries_.front().file.end_ns)));
  RemoveOldest();
  return true;
}

bool History::SegmentIsFull() const {
  const std::lock_guard lock(mutex_);
  const Limits& limits = options_.limits;
  return entries_.back().file.size_bytes >=
             std::min(kMaxSegmentBytes, limits.max_disk_bytes / kMinSegments) ||
         options_.steady_ns() - opened_ns_ >=
             std::min(kMaxSegmentNs, limits.retain_ns / kMinSegments);
}

void History::Seal() {
  if (!open_fd_) return;
  open_fd_.reset();
  const std::lock_guard lock(mutex_);
  FinishSegment(directory(), entries_.back().file);
}

void History::Expire() {
  const std::lock_guard lock(mutex_);
  Shrink(options_.limits.max_disk_bytes);
}

void History::Shrink(int64_t max_bytes) {
  const int64_t now_ns = options_.steady_ns();
  while (!entries_.empty() && !entries_.front().file.open &&
         (total_bytes_ > max_bytes ||
          now_ns - entries_.front().written_ns > options_.limits.retain_ns)) {
    RemoveOldest();
  }
}

void History::RemoveOldest() {
  const SegmentFile& file = entries_.front().file;
  if (unlinkat(directory_fd_.get(), file.name.c_str(), 0) != 0 && errno != ENOENT) {
    options_.report("write-failed", Message(ErrnoError("cannot remove " + file.name)));
  }
  total_bytes_ -= file.size_bytes + entries_.front().reserved_bytes;
  entries_.pop_front();
}

void History::SetLimits(const Limits& limits) {
  const std::lock_guard lock(mutex_);
  options_.limits = limits;
}

void History::Reserve(const std::map<uint64_t, int64_t>& bytes_by_segment) {
  const std::lock_guard lock(mutex_);
  for (Entry& entry : entries_) {
    const auto found = bytes_by_segment.find(entry.file.number);
    const int64_t bytes = found == bytes_by_segment.end() ? 0 : found->second;
    total_bytes_ += bytes - std::exchange(entry.reserved_bytes, bytes);
  }
  Shrink(options_.limits.max_disk_bytes);
}

History::Limits History::limits() const {
  const std::lock_guard lock(mutex_);
  return options_.limits;
}

std::vector<SegmentFile> History::List() const {
  const std::lock_guard lock(mutex_);
  std::vector<SegmentFile> files;
  files.reserve(entries_.size());
  for (const Entry& entry : entries_) files.push_back(entry.file);
  return files;
}

absl::Status History::Read(uint64_t number, int64_t offset_bytes,
                           const std::function<absl::Status(std::string_view)>& visit) const {
  std::unique_lock lock(mutex_);
  const auto entry =
      std::ranges::lower_bound(entries_, number, {}, [](const Entry& e) { return e.file.number; });
  if (entry == entries_.end() || entry->file.number != number) {
    return absl::NotFoundError(fmt::format("segment {} of history has expired", number));
  }
  const SegmentFile file = entry->file;
  const UniqueFd fd(openat(directory_fd_.get(), file.name.c_str(), O_RDONLY | O_CLOEXEC));
  lock.unlock();

  std::string piece(kReadPieceBytes, '\0');
  while (offset_bytes < file.size_bytes) {
    const int64_t wanted = std::min(kReadPieceBytes, file.size_bytes - offset_bytes);
    const ssize_t count = pread(fd.get(), piece.data(), wanted, offset_bytes);
    if (count <= 0) {
      const std::string why =
          fmt::format("history from {} to {} is damaged: {} is {}", FormatTime(file.begin_ns),
                      FormatTime(file.end_ns), file.name, count == 0 ? "cut short" : "unreadable");
      options_.report("damaged-segment", why);
      return absl::DataLossError(why);
    }
    PERFD_TRY(visit({piece.data(), static_cast<size_t>(count)}));
    offset_bytes += count;
  }
  return absl::OkStatus();
}

}  // namespace perfd
