// The sampled pages of one address space, from their first touch until they are no longer resident.
//
// Nothing reports a release. A later look finds the page gone, or it is touched again. Its release
// is then dated back to a fall in the process's resident size.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "daemon/capture/page_finder.h"
#include "daemon/memory/page_change.h"

namespace perfd {

// How faults are being sampled.
struct FaultSampling {
  int64_t pages_per_sample = 0;
  size_t most_pages = 0;  // for one process. Past this, each other page stands for two.
  // The probes are attached for one part in `scale` of each `cycle_ns`.
  int64_t scale = 1;
  int64_t cycle_ns = 0;
  int64_t latest_gap_ns = 0;  // when they were last detached, or INT64_MAX if they are now

  int64_t sample_bytes() const { return pages_per_sample * PERFD_PAGE_BYTES; }
};

class FollowedPages {
 public:
  // Both must outlive this.
  FollowedPages(const FaultSampling& sampling, std::vector<PageChange>& changes)
      : sampling_(sampling), changes_(changes) {}

  // Resident memory, less that of files.
  void NoteSize(int64_t time_ns, int64_t bytes);
  void Touch(const perfd_stack& record);
  void Confirm(const perfd_mapped& mapped);
  // Finds out which pages are still there.
  void Look(const PageFinder& find, int64_t now_ns);
  // The address space is gone.
  void End(int64_t time_ns);

  // Memory has been given back since the latest look.
  bool has_shrunk() const { return fallen_bytes_ >= sampling_.sample_bytes(); }
  bool has_changed() const { return changed_; }
  int64_t peak_size_bytes() const { return peak_size_bytes_; }

 private:
  struct Page {
    perfd_page where{};
    uint64_t physical = 0;  // 0 until it has been seen
    FaultId fault{};
    int64_t touched_ns = 0;
    int64_t seen_ns = 0;     // when it was last known to be there
    int64_t gone_by_ns = 0;  // once it is missed
    int64_t bytes = 0;       // that it stands for
    // After a gap in sampling. A page stands for those that were missed only once it has outlived a
    // cycle, or a buffer that is soon freed would be counted several times over.
    int64_t scale = 1;
    int64_t scales_at_ns = 0;
    uint32_t draw = 0;
    uint8_t halvings = 0;   // that it has survived
    bool presumed = false;  // it is there only if its fault brought in a huge page
    bool raised_peak = false;
    bool swapped_out = false;

    int64_t held_bytes() const { return swapped_out ? 0 : bytes; }
  };
  struct Fall {
    int64_t time_ns = 0;
    int64_t bytes = 0;
  };
  enum class Fate : uint8_t { kResident, kSwappedOut, kGone };

  void Add(Page page);
  void Displace(Page page, int64_t time_ns);
  void CountMissedChurn(Page& page);
  void ScaleLastingPages();
  void Retract(const Page& page);
  void Reweigh(Page& page, int64_t bytes, int64_t time_ns);
  void Thin(int64_t time_ns);
  Fate Update(Page& page, const perfd_page_query& answer, int64_t now_ns);
  void Keep(Page page, Fate fate, int64_t now_ns);
  void Release(std::vector<Page> gone, bool all_are_missed);

  const FaultSampling& sampling_;
  std::vector<PageChange>& changes_;
  MemoryHandle memory_;
  absl::flat_hash_map<uint64_t, Page> pages_;  // by address
  std::vector<Page> displaced_;  // their addresses were touched again, but they may have moved
  std::vector<Fall> falls_;      // since the latest look
  int64_t fallen_bytes_ = 0;
  int64_t size_bytes_ = 0;
  int64_t least_size_bytes_ = INT64_MAX;
  int64_t peak_size_bytes_ = 0;
  uint8_t halvings_ = 0;
  bool changed_ = false;
};

}  // namespace perfd
