#include "daemon/history/roll_up_store.h"

#include <sys/stat.h>
#include <zlib.h>

#include <filesystem>

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "proto/stream.h"

namespace perfd {
namespace {

constexpr std::string_view kRollUpSuffix = ".rollup";

struct PartHeader {
  uint32_t size_bytes = 0;
  uint32_t checksum = 0;
};

uint32_t ChecksumOf(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string WithHeader(const std::string& part) {
  const PartHeader header{static_cast<uint32_t>(part.size()), ChecksumOf(part)};
  return std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + part;
}

std::optional<RollUpKey> KeyInName(const std::filesystem::path& path) {
  const std::string stem = path.stem();
  const std::vector<std::string_view> parts = Split(stem, '_');
  RollUpKey key;
  const auto read = [&](size_t part, auto& number) {
    return absl::SimpleAtoi(std::string(parts[part]), &number);
  };
  const bool named = path.extension() == kRollUpSuffix && parts.size() == 3 && read(0, key.first) &&
                     read(1, key.count) && read(2, key.segment_bytes);
  return named ? std::optional(key) : std::nullopt;
}

}  // namespace

std::optional<RollUpKey> RollUpKeyAt(std::span<const SegmentFile> segments, int level) {
  RollUpKey key{segments.front().number, SegmentsAtLevel(level)};
  if (key.first % key.count != 0 || segments.size() < key.count) return std::nullopt;
  const SegmentFile& last = segments[key.count - 1];
  if (last.open || last.number != key.first + key.count - 1) return std::nullopt;
  for (const SegmentFile& segment : segments.first(key.count)) {
    key.segment_bytes += segment.size_bytes;
  }
  return key;
}

RollUpStore::RollUpStore(std::string directory) : directory_(std::move(directory)) {
  std::error_code error;
  for (std::filesystem::directory_iterator file(directory_, error), end; file != end;
       file.increment(error)) {
    const std::optional<RollUpKey> key = KeyInName(file->path());
    if (!key) continue;
    if (const std::optional<RollUpIndex> index = ReadIndex(*key)) {
      entries_[*key] = {index->size, static_cast<int64_t>(file->file_size(error))};
    }
  }
}

std::map<RollUpKey, RollUpStore::Entry> RollUpStore::List() const {
  const std::lock_guard lock(mutex_);
  return entries_;
}

std::optional<RollUpStore::Entry> RollUpStore::Find(const RollUpKey& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

std::string RollUpStore::PathOf(const RollUpKey& key) const {
  return fmt::format("{}/{:012}_{}_{}{}", directory_, key.first, key.count, key.segment_bytes,
                     kRollUpSuffix);
}

absl::StatusOr<std::string> RollUpStore::ReadPart(const RollUpKey& key, int number) const {
  PERFD_ASSIGN(const UniqueFd file, Open(PathOf(key)));
  const absl::Status damaged = absl::DataLossError("a roll-up is damaged");
  PartHeader header;
  off_t offset = 0;
  for (int part = 0; part <= number; ++part) {
    offset += header.size_bytes;
    if (pread(file.get(), &header, sizeof(header), offset) != sizeof(header)) return damaged;
    offset += sizeof(header);
  }
  if (header.size_bytes > kMaxBatchBytes) return damaged;
  std::string bytes(header.size_bytes, '\0');
  if (pread(file.get(), bytes.data(), bytes.size(), offset) != std::ssize(bytes) ||
      ChecksumOf(bytes) != header.checksum) {
    return damaged;
  }
  return bytes;
}

std::optional<RollUpIndex> RollUpStore::ReadIndex(const RollUpKey& key) {
  // An index is never empty, and a crash can leave a file of zeros, whose checksums hold.
  if (const absl::StatusOr<std::string> bytes = ReadPart(key, 0); bytes.ok() && !bytes->empty()) {
    if (absl::StatusOr<RollUpIndex> index = RollUpIndex::Parse(*bytes); index.ok()) {
      return *std::move(index);
    }
  }
  Remove(key);
  return std::nullopt;
}

std::optional<std::string> RollUpStore::ReadTotals(const RollUpKey& key) {
  if (absl::StatusOr<std::string> bytes = ReadPart(key, 1); bytes.ok() && !bytes->empty()) {
    return *std::move(bytes);
  }
  Remove(key);
  return std::nullopt;
}

absl::Status RollUpStore::Write(const RollUpKey& key, const RollUpIndex& index,
                                const std::string& totals) {
  mkdir(directory_.c_str(), 0700);
  const std::string bytes = WithHeader(index.Serialize()) + WithHeader(totals);
  if (absl::Status written = WriteFile(PathOf(key), bytes, 0600); !written.ok()) {
    Remove(key);
    return written;
  }
  const std::lock_guard lock(mutex_);
  entries_[key] = {index.size, std::ssize(bytes)};
  return absl::OkStatus();
}

void RollUpStore::Remove(const RollUpKey& key) {
  const std::lock_guard lock(mutex_);
  unlink(PathOf(key).c_str());
  entries_.erase(key);
}

}  // namespace perfd
