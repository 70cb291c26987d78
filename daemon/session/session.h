// One running capture, from its probes to its encoded batches. Sessions share only the caches of
// rules and names, so that none can disturb another.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"
#include "daemon/capture/kernel_features.h"
#include "daemon/capture/options.h"
#include "daemon/object/object_store.h"
#include "proto/model.h"

namespace perfd {

// A batch as bytes of the stream.
struct EncodedBatch {
  std::string_view bytes;
  bool starts_segment = false;  // it begins with a header, and needs no earlier batch
  int64_t begin_ns = 0;         // Unix time: the earliest that any of its samples begins
  int64_t end_ns = 0;
};

enum class SinkAnswer { kContinue, kStartNewSegment, kStop };

// Called on a thread of the session's, one batch at a time. While it blocks, the session queues a
// few batches and then counts losses.
using BatchSink = std::function<SinkAnswer(const EncodedBatch&)>;

class Session {
 public:
  struct Stats {
    int64_t samples = 0;
    int64_t threads = 0;  // in the latest batch
    int64_t bytes = 0;
    Health latest;  // the latest batch's, but with the losses of the whole session
    // Of the whole session, as a report of it has them.
    int64_t total_cost_ns = 0;
    int64_t total_capacity_ns = 0;
    Shedding worst_shedding{};
  };

  // Returns once sampling has begun. An error is one line with the cause and the remedy.
  // `finished` is called once, on a thread of the session's, after the last batch: at the
  // duration, the exit of all in scope, kStop from the sink, or Stop. It must not destroy the
  // session. `objects` must outlive the session.
  static absl::StatusOr<std::unique_ptr<Session>> Start(
      const CaptureOptions& options, ObjectStore& objects, BatchSink sink,
      std::function<void(const absl::Status&)> finished);

  // Stops and waits. No probe stays attached.
  ~Session();

  // Asks for the last batch, and returns at once. Any thread may call these.
  void Stop();
  // Asks for a batch now, ahead of its time.
  void Flush();
  Stats stats() const;

  // Returns once all its work is done and nothing is being sampled. Resume goes on as if no time
  // had passed, so a benchmark can compare short slices with and without the capture. True if there
  // was work to wait for.
  bool Pause();
  void Resume();

 private:
  struct Impl;
  explicit Session(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace perfd
