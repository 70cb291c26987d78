#include "daemon/memory/followed_pages.h"

#include <algorithm>

#include "base/units.h"

namespace perfd {
namespace {

// A fault is sampled before the kernel acts on it, so its page may be absent for this long.
constexpr int64_t kLongestFaultNs = 50 * kMillisecond;
constexpr size_t kMostFalls = 128;

bool IsOwnPage(uint64_t mapping) {
  return (mapping & (PERFD_MAPS_RESIDENT | PERFD_MAPS_ZEROS)) == PERFD_MAPS_RESIDENT;
}
uint64_t PhysicalOf(uint64_t mapping) { return mapping & -uint64_t{PERFD_PAGE_BYTES}; }
uint64_t RegionOf(uint64_t address) { return address & -uint64_t{PERFD_HUGE_PAGE_BYTES}; }

// The pages that are sampled, of those that a fault at `address` may bring in.
template <class Visit>
void ForEachDrawn(uint64_t mm, uint64_t address, bool huge, uint32_t threshold, Visit visit) {
  const uint64_t first = huge ? RegionOf(address) : address;
  const uint64_t end = first + (huge ? PERFD_HUGE_PAGE_BYTES : PERFD_PAGE_BYTES);
  for (uint64_t at = first; at < end; at += PERFD_PAGE_BYTES) {
    if (const uint32_t draw = perfd_page_draw(mm, at); draw < threshold) visit(at, draw);
  }
}

}  // namespace

void FollowedPages::NoteSize(int64_t time_ns, int64_t bytes) {
  const int64_t fall_bytes = std::exchange(size_bytes_, bytes) - bytes;
  least_size_bytes_ = std::min(least_size_bytes_, bytes);
  peak_size_bytes_ = std::max(peak_size_bytes_, bytes);
  if (pages_.empty() && displaced_.empty()) return;
  changed_ = changed_ || fall_bytes != 0;
  if (fall_bytes <= 0) return;
  fallen_bytes_ += fall_bytes;
  if (falls_.size() == kMostFalls) {
    for (size_t i = 0; i < kMostFalls / 2; ++i) {
      falls_[i] = {falls_[2 * i + 1].time_ns, falls_[2 * i].bytes + falls_[2 * i + 1].bytes};
    }
    falls_.resize(kMostFalls / 2);
  }
  falls_.push_back({time_ns, fall_bytes});
}

void FollowedPages::Touch(const perfd_stack& record) {
  const perfd_fault& fault = record.fault;
  const auto time_ns = static_cast<int64_t>(record.header.time_ns);
  if (fault.copies != 0 && pages_.contains(fault.page.address)) return;
  memory_ = {fault.mm, record.header.start_stack};
  changed_ = true;
  ForEachDrawn(fault.mm, fault.page.address, fault.may_be_huge != 0,
               PageThreshold(sampling_.pages_per_sample), [&](uint64_t address, uint32_t draw) {
                 const uint64_t index = fault.page.index + address / PERFD_PAGE_BYTES -
                                        fault.page.address / PERFD_PAGE_BYTES;
                 Add({.where = {address, fault.page.anon_vma, index},
                      .fault = FaultIdOf(record.header),
                      .touched_ns = time_ns,
                      .seen_ns = time_ns,
                      .scale = sampling_.scale,
                      .scales_at_ns = time_ns + sampling_.cycle_ns,
                      .draw = draw,
                      .presumed = address != fault.page.address,
                      .raised_peak = size_bytes_ == peak_size_bytes_});
               });
  if (pages_.size() > sampling_.most_pages) Thin(time_ns);
}

void FollowedPages::Add(Page page) {
  if (const auto earlier = pages_.extract(page.where.address)) {
    Displace(earlier.mapped(), page.touched_ns);
  }
  if (halvings_ > 0 && pages_.size() < sampling_.most_pages / 4) --halvings_;
  const bool kept = page.draw < PageThreshold(sampling_.pages_per_sample << halvings_);
  if (!kept && page.presumed) return;
  page.halvings = halvings_;
  page.bytes = kept ? sampling_.sample_bytes() << halvings_ : 0;
  const int64_t touched_bytes = page.presumed ? page.bytes : sampling_.sample_bytes();
  changes_.push_back({page.fault, page.touched_ns, page.bytes, touched_bytes, kept});
  if (kept) pages_[page.where.address] = page;
}

void FollowedPages::Displace(Page page, int64_t time_ns) {
  if (page.presumed && falls_.empty()) return Retract(page);
  page.gone_by_ns = time_ns;
  CountMissedChurn(page);
  displaced_.push_back(page);
  if (displaced_.size() > sampling_.most_pages) Release(std::exchange(displaced_, {}), true);
}

// Only a page that is soon gone, and did not raise the peak, is like those of the gap before it.
void FollowedPages::CountMissedChurn(Page& page) {
  const int64_t turn_ns =
      (page.scales_at_ns - page.touched_ns) / std::max<int64_t>(page.scale - 1, 1);
  if (page.scale == 1 || page.raised_peak || page.gone_by_ns - page.touched_ns > 2 * turn_ns)
    return;
  const int64_t missed_bytes = page.bytes * (std::exchange(page.scale, 1) - 1);
  changes_.push_back({page.fault, page.touched_ns, 0, missed_bytes});
}

// Together they may stand for no more than is unexplained: a turn may have caught a rare burst.
void FollowedPages::ScaleLastingPages() {
  const auto has_lasted = [](const Page& page) {
    return page.scale > 1 && page.seen_ns >= page.scales_at_ns && !page.swapped_out;
  };
  double room_bytes = size_bytes_ - least_size_bytes_;
  double wanted_bytes = 0;
  for (const auto& [address, page] : pages_) {
    room_bytes -= page.held_bytes();
    if (has_lasted(page)) wanted_bytes += page.bytes * (page.scale - 1);
  }
  const double granted = std::clamp(room_bytes / std::max(wanted_bytes, 1.0), 0.0, 1.0);
  for (auto& [address, page] : pages_) {
    if (!has_lasted(page)) continue;
    const auto bytes =
        static_cast<int64_t>(granted * page.bytes * (std::exchange(page.scale, 1) - 1));
    page.bytes += bytes;
    changes_.push_back({page.fault, page.scales_at_ns, bytes, bytes});
  }
}

// It never was there.
void FollowedPages::Retract(const Page& page) {
  changes_.push_back({page.fault, page.touched_ns, -page.bytes, -page.bytes, -1});
}

void FollowedPages::Reweigh(Page& page, int64_t bytes, int64_t time_ns) {
  const int64_t held_before = page.held_bytes();
  page.bytes = bytes;
  changes_.push_back(
      {page.fault, time_ns, page.held_bytes() - held_before, 0, bytes == 0 ? -1 : 0});
}

void FollowedPages::Thin(int64_t time_ns) {
  const uint32_t threshold = PageThreshold(sampling_.pages_per_sample << ++halvings_);
  absl::erase_if(pages_, [&](auto& item) {
    Page& page = item.second;
    if (page.halvings >= halvings_) return false;
    const int shift = halvings_ - std::exchange(page.halvings, halvings_);
    Reweigh(page, page.draw < threshold ? page.bytes << shift : 0, time_ns);
    return page.bytes == 0;
  });
}

void FollowedPages::Confirm(const perfd_mapped& mapped) {
  if (!IsOwnPage(mapped.mapping)) return;
  const bool huge = (mapped.mapping & PERFD_MAPS_HUGE) != 0;
  const auto confirm = [&](uint64_t address, uint32_t /*draw*/) {
    const auto found = pages_.find(address);
    if (found == pages_.end() || found->second.physical != 0) return;
    Page& page = found->second;
    if (huge || address == mapped.address) {
      page.physical = PhysicalOf(mapped.mapping) + address - mapped.address;
      page.presumed = false;
    } else if (page.presumed) {
      Retract(page);
      pages_.erase(found);
    }
  };
  ForEachDrawn(memory_.mm, mapped.address, true, PageThreshold(sampling_.pages_per_sample),
               confirm);
}

FollowedPages::Fate FollowedPages::Update(Page& page, const perfd_page_query& answer,
                                          int64_t now_ns) {
  const bool moved = answer.new_address != page.where.address && answer.new_address != 0 &&
                     IsOwnPage(answer.new_mapping) &&
                     PhysicalOf(answer.new_mapping) == page.physical;
  if (moved) page.where.address = answer.new_address;
  if (!moved && page.gone_by_ns != 0) return Fate::kGone;
  const uint64_t mapping = moved ? answer.new_mapping : answer.mapping;
  if ((mapping & PERFD_MAPS_SWAPPED_OUT) != 0) return Fate::kSwappedOut;
  if (!IsOwnPage(mapping)) {
    const bool awaited = page.physical == 0 && now_ns - page.touched_ns < kLongestFaultNs;
    changed_ = changed_ || awaited;
    return awaited && !page.swapped_out ? Fate::kResident : Fate::kGone;
  }
  page.presumed = false;
  const uint64_t before = std::exchange(page.physical, PhysicalOf(mapping));
  if (before == 0 || before == page.physical) {
    page.seen_ns = now_ns;
    return Fate::kResident;
  }
  // Another physical page. The kernel has moved or copied it, unless a fault can have gone unseen.
  const bool may_be_new = sampling_.latest_gap_ns > page.seen_ns && !page.swapped_out &&
                          (mapping & PERFD_MAPS_HUGE) == 0;
  return answer.new_address != page.where.address || may_be_new ? Fate::kGone : Fate::kResident;
}

void FollowedPages::Keep(Page page, Fate fate, int64_t now_ns) {
  const int64_t held_before = page.held_bytes();
  page.swapped_out = fate == Fate::kSwappedOut;
  page.gone_by_ns = 0;
  if (page.held_bytes() != held_before) {
    changes_.push_back({page.fault, now_ns, page.held_bytes() - held_before});
  }
  changed_ = changed_ || page.scale > 1;
  const auto [place, is_free] = pages_.try_emplace(page.where.address, page);
  if (is_free) return;
  // One has moved to where the other was, or the kernel has reused the older one's physical page.
  const auto recency = [](const Page& it) { return std::pair(it.seen_ns, it.touched_ns); };
  if (recency(page) > recency(place->second)) std::swap(page, place->second);
  Reweigh(page, 0, now_ns);
}

void FollowedPages::Look(const PageFinder& find, int64_t now_ns) {
  std::vector<Page> pages = displaced_;
  for (const auto& [address, page] : pages_) pages.push_back(page);
  std::vector<perfd_page_query> queries;
  queries.reserve(pages.size());
  for (const Page& page : pages) queries.push_back({page.where, page.physical});
  if (find(memory_, queries) != PERFD_PAGES_FOUND) return;

  pages_.clear();
  displaced_.clear();
  changed_ = false;
  std::vector<Page> gone;
  for (size_t i = 0; i < pages.size(); ++i) {
    Page& page = pages[i];
    if (const Fate fate = Update(page, queries[i], now_ns); fate != Fate::kGone) {
      Keep(page, fate, now_ns);
    } else if (page.presumed && falls_.empty()) {
      Retract(page);
    } else {
      if (page.gone_by_ns == 0) page.gone_by_ns = now_ns;
      CountMissedChurn(page);
      gone.push_back(page);
    }
  }
  ScaleLastingPages();
  Release(std::move(gone), true);
  falls_.clear();
  fallen_bytes_ = 0;
}

void FollowedPages::End(int64_t time_ns) {
  std::vector<Page> all = std::exchange(displaced_, {});
  for (const auto& [address, page] : std::exchange(pages_, {})) {
    all.emplace_back(page).gone_by_ns = time_ns;
  }
  Release(std::move(all), false);
}

// Each fall takes the pages that must have gone soonest, and of those the youngest.
void FollowedPages::Release(std::vector<Page> gone, bool all_are_missed) {
  std::ranges::sort(gone, {},
                    [](const Page& page) { return std::pair(page.gone_by_ns, -page.touched_ns); });
  const auto may_explain = [](const Page& page, const Fall& fall) {
    return page.seen_ns < fall.time_ns && fall.time_ns <= page.gone_by_ns;
  };
  for (Fall& fall : falls_) {
    for (Page& page : gone) {
      if (page.bytes == 0 || fall.bytes < page.bytes / 2 || !may_explain(page, fall)) continue;
      fall.bytes -= page.held_bytes();
      Reweigh(page, 0, fall.time_ns);
    }
  }
  for (Page& page : gone) {
    if (page.bytes == 0) continue;
    const auto latest = std::find_if(falls_.rbegin(), falls_.rend(),
                                     [&](const Fall& fall) { return may_explain(page, fall); });
    Reweigh(page, 0, all_are_missed && latest != falls_.rend() ? latest->time_ns : page.gone_by_ns);
  }
}

}  // namespace perfd
