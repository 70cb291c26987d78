#include "daemon/history/roll_up_keeper.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

#include <condition_variable>
#include <set>

#include "daemon/history/roll_up_builder.h"

namespace perfd {
namespace {

constexpr int64_t kRollUpRetryNs = 10 * kMinute;
constexpr int kLowestPriority = 19;

}  // namespace

void RollUpKeeper::Start() {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "roll-ups");
    setpriority(PRIO_PROCESS, gettid(), kLowestPriority);
    std::mutex mutex;
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex);
    do {
      CatchUp(stop);
    } while (!stopped.wait_for(lock, stop, std::chrono::seconds(1),
                               [&] { return stop.stop_requested(); }));
  });
}

// The newest first, since most queries are of the recent past.
void RollUpKeeper::CatchUp(const std::stop_token& stop) {
  const std::vector<SegmentFile> segments = history_.List();
  RemoveStale(segments);
  for (size_t first = segments.size(); first-- > 0;) {
    for (int level = 0; level < kRollUpLevels && !stop.stop_requested(); ++level) {
      Build(std::span(segments).subspan(first), level, stop);
    }
  }
}

void RollUpKeeper::RemoveStale(std::span<const SegmentFile> segments) {
  std::set<RollUpKey> possible;
  for (; !segments.empty(); segments = segments.subspan(1)) {
    for (int level = 0; level < kRollUpLevels; ++level) {
      if (const std::optional<RollUpKey> key = RollUpKeyAt(segments, level)) possible.insert(*key);
    }
  }
  for (const auto& [key, entry] : store_.List()) {
    if (!possible.contains(key)) store_.Remove(key);
  }
  std::erase_if(retry_at_ns_, [](const auto& entry) { return entry.second < MonotonicNs(); });
  ReserveDisk();
}

void RollUpKeeper::Build(std::span<const SegmentFile> segments, int level,
                         const std::stop_token& stop) {
  const std::optional<RollUpKey> key = RollUpKeyAt(segments, level);
  if (!key || store_.Find(*key) || retry_at_ns_.contains(*key)) return;
  const absl::Status built = [&] {
    PERFD_ASSIGN(const RollUp roll_up, BuildRollUp(history_, store_, segments, level, stop));
    return store_.Write(*key, roll_up.index, roll_up.totals);
  }();
  ReserveDisk();
  malloc_trim(0);
  if (built.ok() || absl::IsCancelled(built) || absl::IsNotFound(built)) return;
  retry_at_ns_[*key] = MonotonicNs() + kRollUpRetryNs;
  report_(Message(WithContext(built, "history is whole, but a roll-up of it could not be built")));
}

// History of format 1 filled --max-disk by itself, and an upgrade must expire none of it.
void RollUpKeeper::ReserveDisk() {
  std::map<uint64_t, int64_t> bytes_by_segment;
  for (const auto& [key, entry] : store_.List()) {
    if (!entry.size.has_format_1) bytes_by_segment[key.first] += entry.file_bytes;
  }
  history_.Reserve(bytes_by_segment);
}

int64_t CountWithoutRollUp(std::span<const SegmentFile> segments, const RollUpStore& store) {
  int64_t count = 0;
  for (; !segments.empty(); segments = segments.subspan(1)) {
    const std::optional<RollUpKey> key = RollUpKeyAt(segments, 0);
    if (key && !store.Find(*key)) ++count;
  }
  return count;
}

}  // namespace perfd
