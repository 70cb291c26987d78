// The framed stream that sockets, recordings and history all carry (docs/stream-format.md): one
// or more segments, each a header and then batches. Nothing here is thread-safe.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"
#include "proto/batch_codec.h"

namespace perfd {

inline constexpr std::string_view kStreamMagic = "\x89PERFD\r\n";
inline constexpr uint32_t kStreamVersion = 2;
inline constexpr size_t kSegmentHeaderBytes = 12;   // magic, version
inline constexpr size_t kBatchHeaderBytes = 8;      // length, checksum
inline constexpr size_t kMaxBatchBytes = 64 << 20;  // packed or unpacked

// Writes one segment. A stream is segments end to end.
class SegmentWriter {
 public:
  explicit SegmentWriter(Origin origin) : encoder_(std::move(origin)) {}

  // The bytes to append; the first call's start with the segment's header. `tables` are those of
  // the call before, perhaps grown. A batch past the limits is kResourceExhausted, and ends the
  // segment.
  absl::StatusOr<std::string> Write(const Tables& tables, Batch batch);

 private:
  BatchEncoder encoder_;
  bool started_ = false;
};

// A batch, and what its ids refer to. The references last until the reader's next call.
struct DecodedBatch {
  Batch batch;
  const Tables& tables;
  const Origin& origin;
  bool starts_segment;  // the tables are new
};

using BatchVisitor = std::function<absl::Status(DecodedBatch&)>;

// Reads a stream from bytes that arrive in pieces of any size.
class StreamReader {
 public:
  void Feed(std::string_view bytes);
  void EndOfInput() { ended_ = true; }

  // The next batch, or none until more is fed. kDataLoss is damage or a torn tail: call again, and
  // reading resumes at the next segment. Any other error is final.
  absl::StatusOr<std::optional<DecodedBatch>> Next();

 private:
  std::string_view Unread() const { return std::string_view(buffer_).substr(position_); }
  absl::Status ReadSegmentHeader();
  absl::StatusOr<std::optional<DecodedBatch>> ReadBatch();
  absl::StatusOr<std::optional<DecodedBatch>> NeedMore();
  bool SkipToSegment();
  absl::Status Damaged(std::string_view how);

  std::string buffer_;
  size_t position_ = 0;
  uint64_t dropped_bytes_ = 0;  // before buffer_
  std::unique_ptr<BatchDecoder> segment_;
  bool segment_is_new_ = false;
  bool skipping_ = false;
  bool ended_ = false;
};

// Reads `fd` to its end, after the `prefix` that the caller has read from it already. Damage, and
// a recording that lacks its last batch, go to `warn`. An error from `visit` stops the reading.
absl::Status ReadStream(int fd, const BatchVisitor& visit,
                        const std::function<void(std::string_view)>& warn,
                        std::string_view prefix = {});

}  // namespace perfd
