#include "cli/ship/sender.h"

#include <sys/stat.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/file.h"
#include "base/units.h"
#include "cli/ship/state_directory.h"

namespace perfd {
namespace {

constexpr int64_t kFirstWaitNs = 500 * kMillisecond;
constexpr int64_t kLongestWaitNs = kMinute;
constexpr int64_t kPatienceNs = 20 * kSecond;
// A server that has taken nothing yet is more likely a wrong URL than an outage.
constexpr int64_t kFirstPatienceNs = 2 * kSecond;
// Later ones overwrite the oldest.
constexpr int64_t kRejectedFilesKept = 100;

}  // namespace

void Sleep(int64_t ns) {
  timespec rest{ns / kSecond, ns % kSecond};
  TEMP_FAILURE_RETRY(nanosleep(&rest, &rest));
}

int64_t Backoff::NextNs() {
  ceiling_ns_ = std::clamp(2 * ceiling_ns_, kFirstWaitNs, kLongestWaitNs);
  return std::uniform_int_distribution(ceiling_ns_ / 2, ceiling_ns_)(random_);
}

absl::Status Sender::Retry(const Attempt& attempt) {
  const int64_t start_ns = MonotonicNs();
  Backoff backoff(UnixNs());
  for (absl::Status before;;) {
    absl::Status status = attempt();
    if (!absl::IsUnavailable(status)) return status;
    const int64_t wait_ns = backoff.NextNs();
    const int64_t patience_ns = has_succeeded_ ? kPatienceNs : kFirstPatienceNs;
    if (options_.gives_up && MonotonicNs() - start_ns > patience_ns) return status;
    if (!options_.gives_up && status != before)
      options_.warn(fmt::format("{} (retrying)", Message(status)));
    before = status;
    if (on_retry) on_retry(status);
    Sleep(wait_ns);
  }
}

absl::StatusOr<bool> Sender::Send(std::string_view suffix, std::string_view body,
                                  const Attempt& send) {
  const absl::Status status = Retry(send);
  if (status.ok()) return has_succeeded_ = true;
  if (!absl::IsDataLoss(status)) return status;
  PERFD_ASSIGN(const std::string path, SetAside(suffix, body));
  options_.warn(fmt::format("{}; the batch is set aside in {}", Message(status), path));
  return false;
}

absl::StatusOr<std::string> Sender::SetAside(std::string_view suffix, std::string_view body) {
  PERFD_TRY(MakeDirectories(options_.rejected_directory));
  const std::string path = fmt::format("{}/{:02}.{}", options_.rejected_directory,
                                       rejected_batches++ % kRejectedFilesKept, suffix);
  PERFD_TRY(WriteFile(path, body, S_IRUSR | S_IWUSR));
  return path;
}

}  // namespace perfd
