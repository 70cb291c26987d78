// A Batch, and the table rows that are new with it, to and from a serialised pb::Batch. Each
// object serves one segment, in order.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "proto/tables.h"

namespace perfd {

// A batch with more rows than this in one table is refused.
inline constexpr size_t kMaxBatchRows = 4 << 20;

class BatchEncoder {
 public:
  explicit BatchEncoder(Origin origin) : origin_(std::move(origin)) {}

  // `tables` are those of the call before, perhaps grown. Samples and ledgers get sorted.
  std::string Encode(const Tables& tables, Batch batch);

 private:
  Origin origin_;
  bool first_ = true;
  std::array<size_t, 10> rows_sent_ = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  std::vector<SiteId> last_sites_;  // by thread
};

class BatchDecoder {
 public:
  // Batches of an earlier `version` of the format come out as if they were of the present one.
  explicit BatchDecoder(uint32_t version) : version_(version) {}

  // Checks every id, state and time. After an error (kDataLoss) the decoder is unusable.
  absl::StatusOr<Batch> Decode(std::string_view bytes);

  const Tables& tables() const { return tables_; }
  const Origin& origin() const { return origin_; }

 private:
  uint32_t version_;
  Tables tables_;
  Origin origin_;
  std::vector<SiteId> last_sites_;  // by thread
};

}  // namespace perfd
