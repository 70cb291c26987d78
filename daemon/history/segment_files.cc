#include "daemon/history/segment_files.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "proto/stream.h"

namespace perfd {
namespace {

constexpr std::string_view kSegmentSuffix = ".perfd";

// The one or three numbers of a segment's name; none for any other name.
std::vector<int64_t> NumbersInName(std::string_view name) {
  if (!name.ends_with(kSegmentSuffix)) return {};
  name.remove_suffix(kSegmentSuffix.size());
  std::vector<int64_t> numbers;
  for (const std::string_view part : Split(name, '_')) {
    if (numbers.emplace_back(NumberIn<int64_t>(part).value_or(-1)) < 0) return {};
  }
  return numbers.size() == 1 || numbers.size() == 3 ? numbers : std::vector<int64_t>();
}

// Sets the times from the batches that read, and cuts off a tail that does not.
absl::Status Recover(const std::string& path, SegmentFile& segment) {
  PERFD_ASSIGN(const std::string bytes, ReadFile(path, 2 * kMaxBatchBytes));
  StreamReader reader;
  reader.Feed(bytes);
  reader.EndOfInput();
  for (size_t whole_bytes = 0;;) {
    const absl::StatusOr<std::optional<DecodedBatch>> next = reader.Next();
    if (absl::IsDataLoss(next.status()) && truncate(path.c_str(), whole_bytes) == 0) {
      segment.size_bytes = whole_bytes;
    }
    if (!next.ok() || !next->has_value()) return WithContext(next.status(), path);
    const Batch& batch = (*next)->batch;
    if (whole_bytes == 0) segment.begin_ns = batch.begin_ns, segment.end_ns = batch.end_ns;
    segment.end_ns = std::max(segment.end_ns, batch.end_ns);
    segment.begin_ns = std::min(segment.begin_ns, batch.begin_ns);
    for (const Sample& sample : batch.samples) {
      segment.begin_ns = std::min(segment.begin_ns, sample.time_ns);
    }
    if ((*next)->starts_segment) whole_bytes += kSegmentHeaderBytes;
    uint32_t length = 0;
    std::memcpy(&length, bytes.data() + whole_bytes, sizeof(length));
    whole_bytes += kBatchHeaderBytes + length;
  }
}

}  // namespace

std::string OpenSegmentName(uint64_t number) {
  return fmt::format("{:012}{}", number, kSegmentSuffix);
}

void FinishSegment(const std::string& directory, SegmentFile& segment) {
  segment.open = false;
  std::string name =
      fmt::format("{:012}_{}_{}{}", segment.number, std::max<int64_t>(segment.begin_ns, 0),
                  segment.end_ns, kSegmentSuffix);
  if (rename((directory + "/" + segment.name).c_str(), (directory + "/" + name).c_str()) == 0) {
    segment.name = std::move(name);
  }
}

absl::StatusOr<std::vector<SegmentFile>> ScanSegments(
    const std::string& directory, const std::function<void(std::string_view)>& report_damage) {
  const Owned<DIR, closedir> listing(opendir(directory.c_str()));
  if (listing == nullptr) return ErrnoError("cannot list " + directory);
  std::vector<SegmentFile> segments;
  while (const dirent* entry = readdir(listing.get())) {
    const std::vector<int64_t> numbers = NumbersInName(entry->d_name);
    struct stat file {};
    if (numbers.empty() ||
        fstatat(dirfd(listing.get()), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(file.st_mode)) {
      continue;
    }
    const bool open = numbers.size() == 1;
    segments.push_back({.number = static_cast<uint64_t>(numbers[0]),
                        .begin_ns = open ? file.st_mtime * kSecond : numbers[1],
                        .end_ns = open ? file.st_mtime * kSecond : numbers[2],
                        .size_bytes = file.st_size,
                        .name = entry->d_name,
                        .open = open});
  }
  std::ranges::sort(segments, {}, &SegmentFile::number);
  for (SegmentFile& segment : segments) {
    if (!segment.open) continue;
    const absl::Status recovered = Recover(directory + "/" + segment.name, segment);
    if (!recovered.ok()) report_damage(Message(recovered));
    FinishSegment(directory, segment);
  }
  return segments;
}

}  // namespace perfd
