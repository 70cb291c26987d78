#include "daemon/memory/page_tracker.h"

#include "base/units.h"

namespace perfd {
namespace {

// History gives every page's stack again in each segment, so it follows fewer.
constexpr size_t kMostPages = 8192;
constexpr size_t kMostPagesInHistory = 512;
// Looks between the ends of batches take at most this part of the budget.
constexpr double kBudgetPerLook = 6;
constexpr double kHistoryBudgetPerLook = 20;

int64_t OwnBytes(const perfd_header& header) {
  return static_cast<int64_t>(header.rss_pages - header.file_pages) * PERFD_PAGE_BYTES;
}

}  // namespace

PageTracker::PageTracker(const CaptureOptions& options, PageFinder find, int64_t begin_ns)
    : find_(std::move(find)),
      begin_ns_(begin_ns),
      time_per_look_(
          static_cast<int64_t>((options.continuous ? kHistoryBudgetPerLook : kBudgetPerLook) * 100 /
                               options.max_overhead_percent)),
      sampling_{options.pages_per_sample(), options.continuous ? kMostPagesInHistory : kMostPages} {
}

void PageTracker::StartSampling(int64_t scale, int64_t cycle_ns, int64_t now_ns) {
  changes_.followed = true;
  sampling_.scale = scale;
  sampling_.cycle_ns = cycle_ns;
  if (sampling_.latest_gap_ns == INT64_MAX) sampling_.latest_gap_ns = now_ns;
}

void PageTracker::StopSampling() {
  changes_.rough = true;
  sampling_.latest_gap_ns = INT64_MAX;
}

bool PageTracker::Observe(std::span<const std::byte> record) {
  const auto& header = *reinterpret_cast<const perfd_header*>(record.data());
  if (header.type == PERFD_MAPPED) {
    const auto& mapped = *reinterpret_cast<const perfd_mapped*>(record.data());
    const auto found = spaces_.find(mapped.pid);
    if (found != spaces_.end()) found->second.pages.Confirm(mapped);
  } else if (header.type != PERFD_CODE) {
    OnHeader(header);
    if (header.type == PERFD_FAULT) OnFault(*reinterpret_cast<const perfd_stack*>(record.data()));
  }
  return header.type == PERFD_MAPPED;
}

void PageTracker::OnHeader(const perfd_header& header) {
  const auto found = spaces_.find(header.pid);
  if (found == spaces_.end()) return;
  Space& space = found->second;
  const auto time_ns = static_cast<int64_t>(header.time_ns);
  if ((header.flags & PERFD_PROCESS_GONE) != 0 ||
      header.process_start_ns != space.process_start_ns ||
      (header.start_stack != 0 && header.start_stack != space.start_stack)) {
    space.pages.End(time_ns);
    spaces_.erase(found);
  } else if (header.start_stack != 0 && time_ns >= space.seen_ns) {
    space.seen_ns = time_ns;
    const int64_t peak_bytes = space.pages.peak_size_bytes();
    space.pages.NoteSize(time_ns, OwnBytes(header));
    if (peak_bytes != 0) risen_bytes_ += space.pages.peak_size_bytes() - peak_bytes;
  }
}

void PageTracker::OnFault(const perfd_stack& record) {
  const perfd_header& header = record.header;
  // A process that was forked long ago shares its pages with its own children, if with anyone.
  if (header.start_stack == 0 ||
      (record.fault.copies != 0 && static_cast<int64_t>(header.process_start_ns) < begin_ns_)) {
    return;
  }
  const auto [found, is_new] = spaces_.try_emplace(header.pid, sampling_, changes_.rows);
  Space& space = found->second;
  if (is_new) {
    space.process_start_ns = header.process_start_ns;
    space.start_stack = header.start_stack;
    OnHeader(header);
  }
  space.pages.Touch(record);
}

void PageTracker::LookAtShrunk() {
  const int64_t now_ns = MonotonicNs();
  if (now_ns < next_look_ns_) return;
  const int64_t cpu_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID);
  for (auto& [pid, space] : spaces_) {
    if (space.pages.has_shrunk()) space.pages.Look(find_, now_ns);
  }
  next_look_ns_ = now_ns + time_per_look_ * (ClockNs(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
}

PageChanges PageTracker::Take(int64_t sweep_ns) {
  absl::erase_if(spaces_, [&](auto& item) {
    Space& space = item.second;
    // Each sweep finds every process in scope.
    const bool has_left = space.seen_ns < last_sweep_ns_;
    if (has_left) space.pages.End(sweep_ns);
    if (!has_left && space.pages.has_changed()) space.pages.Look(find_, MonotonicNs());
    return has_left;
  });
  last_sweep_ns_ = sweep_ns;
  return {changes_.followed, std::exchange(changes_.rough, sampling_.latest_gap_ns == INT64_MAX),
          std::exchange(changes_.rows, {})};
}

}  // namespace perfd
