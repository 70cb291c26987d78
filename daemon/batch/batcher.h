// Turns each raw batch into the next batch of a stream. Not thread-safe.
#pragma once

#include <memory>
#include <string>

#include <absl/container/node_hash_map.h>

#include "daemon/batch/account.h"
#include "daemon/batch/holdings.h"
#include "daemon/batch/namer.h"
#include "daemon/batch/wakeup_log.h"
#include "proto/stream.h"

namespace perfd {

class Batcher {
 public:
  struct Encoded {
    std::string bytes;
    bool starts_segment = false;
    int64_t earliest_ns = 0;  // Unix time
    int64_t end_ns = 0;
  };

  // `background` must outlive this.
  Batcher(Background& background, Origin origin);

  // Names and weighs the raw batch. The batch's times are monotonic, and it lacks its window and
  // health.
  Batch Prepare(RawBatch raw, const Sampling& sampling, bool last);
  // Takes the batch that Prepare has just given.
  absl::StatusOr<Encoded> Encode(Batch batch);

  // The next batch will need none before it.
  void StartNewSegment();

 private:
  struct Segment {
    Segment(Background& background, const Origin& origin)
        : namer(background, builder, origin.continuous ? Thrift::kYes : Thrift::kNo),
          writer(origin) {}

    TableBuilder builder;
    Namer namer;
    SegmentWriter writer;
    size_t carried_rows = 0;  // that it began with
    bool started = false;
  };

  void ConvertToUnixTime(Batch& batch);

  Background& background_;
  Origin origin_;
  std::unique_ptr<Segment> segment_;
  absl::node_hash_map<ThreadSerial, Account> accounts_;
  WakeupLog wakeups_;
  Holdings holdings_;
  int64_t unix_offset_ns_;
};

}  // namespace perfd
