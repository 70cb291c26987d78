// A long period at a glance: how many threads ran, waited for a CPU or were held up, over time, for
// each process, service or host.
#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "cli/filter/filters.h"
#include "cli/source/source.h"

namespace perfd {

enum class GroupBy : uint8_t { kProcess, kService, kHost };
inline constexpr std::string_view kGroupByNames[] = {"process", "service", "host"};

inline constexpr std::string_view kLoadNames[] = {"running", "runnable", "heldUp"};
inline constexpr size_t kOverviewColumns = 240;

struct OverviewRow {
  std::string name;
  std::string term;  // that selects it, such as "process=nginx"; empty if none does
  // By kLoadNames and then by column: the mean number of threads.
  std::array<std::vector<double>, std::size(kLoadNames)> levels;
  std::vector<bool> unusual;  // by column
};

struct Overview {
  std::vector<OverviewRow> rows;    // everything together, and then the busiest first
  std::vector<TimeWindow> covered;  // by some batch
  std::set<std::string> terms;      // that would narrow it: some, if there are thousands
};

// The filters' times must be the window's.
absl::StatusOr<Overview> TakeOverview(const Source& source, const Filters& filters,
                                      TimeWindow window, GroupBy group_by);

// The columns in which a level is far above what it usually is. Those that have no data are NaN.
// One sample adds `sample_level` to a column.
std::vector<bool> FindUnusual(const std::vector<double>& levels, double sample_level = 0);

}  // namespace perfd
