// Gets requests through: retries what may pass, and sets aside what never will.
#pragma once

#include <functional>
#include <random>
#include <string>
#include <string_view>

#include "base/status.h"

namespace perfd {

using Warner = std::function<void(std::string_view)>;

// Waits that double up to a limit. Each is drawn from the upper half of its range, so that a
// fleet does not return in step after an outage.
class Backoff {
 public:
  explicit Backoff(uint64_t seed) : random_(seed) {}
  int64_t NextNs();

 private:
  std::minstd_rand random_;
  int64_t ceiling_ns_ = 0;
};

class Sender {
 public:
  using Attempt = std::function<absl::Status()>;

  struct Options {
    std::string rejected_directory;
    bool gives_up = false;  // after a while; otherwise it retries for ever
    Warner warn;
  };
  explicit Sender(Options options) : options_(std::move(options)) {}

  // Repeats the attempt while it is kUnavailable.
  absl::Status Retry(const Attempt& attempt);
  // Retries sending `body`. False if the server rejected it for good, and it was set aside in
  // a file whose name ends in `suffix`.
  absl::StatusOr<bool> Send(std::string_view suffix, std::string_view body, const Attempt& send);

  std::function<void(const absl::Status&)> on_retry;
  int64_t rejected_batches = 0;
  int64_t expired_ns = 0;  // of history that was too old to send

 private:
  absl::StatusOr<std::string> SetAside(std::string_view suffix, std::string_view body);

  Options options_;
  bool has_succeeded_ = false;
};

void Sleep(int64_t ns);

}  // namespace perfd
