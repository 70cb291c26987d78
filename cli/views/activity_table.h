#pragma once

#include <span>
#include <string>

#include "cli/analysis/wait_chain.h"
#include "cli/views/activity_text.h"

namespace perfd {

struct ActivityLayout {
  size_t rows = 0;
  double least_share = 0;
  // Of the rows that get their callers, waker and chain:
  size_t explained_rows = 0;
  double least_explained_share = 0;
  size_t chain_links = 0;
};

// A line for each activity, with what explains it beneath.
std::string ActivityTable(const Report& report, std::span<const Activity> activities,
                          const Weight& whole, const ActivityLayout& layout, WaitChains& chains);

// Just a time and a phrase for each of the heaviest few.
std::string PlainActivityTable(const Report& report, const std::vector<Weight>& by_site,
                               size_t rows);

// "blocked: disk /srv/db, in fsync under Store::commit store.cc:88"
std::string ActivityPhrase(const ActivityText& text);

}  // namespace perfd
