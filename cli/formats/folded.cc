#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/analysis/aggregate.h"
#include "cli/formats/writers.h"

namespace perfd {
namespace {

// The format has no escapes, so whatever readers would take for its syntax is replaced.
std::string FoldedName(std::string_view label) {
  std::string name = Printable(label);
  std::ranges::replace(name, ';', ':');
  // "f 7 100" would be read as a before and an after count.
  const size_t before_number = name.find_last_not_of("0123456789.");
  if (before_number != name.npos && name[before_number] == ' ') name[before_number] = '_';
  return name.starts_with('#') || name.starts_with(' ') ? "_" + name : name;
}

// Readers such as speedscope drop a line whose count has a fraction. Each line's rounding error is
// carried to the next, so that the file's total is right.
class WholeMicroseconds {
 public:
  TotalNs Take(TotalNs ns) {
    const TotalNs count = (ns + carried_ns_ + kMicrosecond / 2) / kMicrosecond;
    carried_ns_ += ns - count * kMicrosecond;
    return count;
  }

 private:
  TotalNs carried_ns_ = 0;
};

}  // namespace

absl::Status WriteFolded(const Profile& profile, const ExportOptions&, const ByteSink& sink) {
  const Tables& tables = profile.tables();
  FrameKeys keys = KeyByFunction(tables);
  for (std::string& name : keys.names) name = FoldedName(name);
  const CallTree tree =
      MergeStacks(tables, keys, IncludeCallees(tables, WeighStacks(tables, WeighSites(profile))));

  std::map<std::pair<StringId, uint32_t>, TotalNs> sums;  // by process name and node
  profile.ForEachTotal([&](const Total& total) {
    if (total.weight_ns == 0) return;
    const StringId process = tables[tables[total.thread].process].name;
    sums[{process, tree.of_stack[Index(tables[total.site].stack)]}] += total.weight_ns;
  });
  const bool several = !sums.empty() && sums.begin()->first.first != sums.rbegin()->first.first;
  std::vector<std::string_view> path;
  WholeMicroseconds microseconds;
  for (const auto& [where, ns] : sums) {
    const TotalNs count = microseconds.Take(ns);
    if (count == 0) continue;
    path.clear();
    for (uint32_t node = where.second; node != 0; node = tree.nodes[node].parent) {
      path.emplace_back(keys.names[tree.nodes[node].key]);
    }
    const std::string process = FoldedName(tables[where.first]);
    if (several && !process.empty()) path.emplace_back(process);
    PERFD_TRY(sink(fmt::format("{} {}\n", fmt::join(path.rbegin(), path.rend(), ";"), count)));
  }
  return absl::OkStatus();
}

}  // namespace perfd
