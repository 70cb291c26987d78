// Writes batches of any size, from any tables, as a recording. Rows that nothing refers to are left
// out.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "fold/sums.h"
#include "proto/stream.h"

namespace perfd {

// Takes output a piece at a time.
using ByteSink = std::function<absl::Status(std::string_view)>;

class RecordingWriter {
 public:
  // By default, rows are copied as they are.
  explicit RecordingWriter(ByteSink sink, ImporterFactory make_importer = nullptr)
      : sink_(std::move(sink)), make_importer_(std::move(make_importer)) {}

  // Consumes the batch.
  absl::Status Add(DecodedBatch& decoded);
  absl::Status Add(const Sums& sums);
  // Sums of what were a stream's tasks.
  absl::Status AddTasks(const Sums& sums);
  // Marks the end, without which the recording reads as cut short.
  absl::Status Finish();

 private:
  absl::Status Write(Batch batch);

  ByteSink sink_;
  ImporterFactory make_importer_;
  std::optional<SegmentWriter> segment_;
  TableBuilder used_;
  std::unique_ptr<TableImporter> importer_;
  int64_t end_ns_ = 0;
};

}  // namespace perfd
