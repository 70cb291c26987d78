#include "cli/views/memory_text.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/units.h"
#include "cli/text/columns.h"
#include "cli/views/activity_text.h"
#include "cli/views/call_path.h"
#include "cli/views/memory_chart.h"

namespace perfd {
namespace {

constexpr size_t kHolderRows = 8;
constexpr size_t kExplainedHolders = 3;
constexpr size_t kShownBeneath = 3;
constexpr size_t kColumnsForMeanings = 80;
constexpr size_t kChurnRows = 3;
constexpr double kLeastShownShare = 0.01;  // of the resident memory
constexpr double kLeastShownChurnShare = 0.1;
constexpr double kLeastNamedShare = 0.2;
// The same few addresses are sampled, or not, every time that a small buffer comes back.
constexpr int64_t kLeastWellSampledBytes = 2 << 20;

FrameId PlaceFrame(const Report& report, const MemoryHolder& holder) {
  return report.tables()[report.PlaceOf(report.tables()[holder.site].stack)].frame;
}

std::string HolderName(const Report& report, const MemoryHolder& holder) {
  const FrameId frame = PlaceFrame(report, holder);
  const std::string location = LocationLabel(report.tables(), report.tables()[frame]);
  return fmt::format("`{}`{}", ShortFunction(report.tables(), frame),
                     location.empty() ? "" : " (" + location + ")");
}

const MemoryHolder* LeadingHolder(const HeldMemory& held) {
  const bool leads = !held.holders.empty() &&
                     Share(held.holders.front().held_bytes, held.sum.rss_bytes) >= kLeastNamedShare;
  return leads ? &held.holders.front() : nullptr;
}

std::string VictimText(const Report& report, const HeldMemory& held) {
  const Process& process = report.tables()[held.killed];
  return fmt::format("{} (pid {})", KeepStart(report.tables()[process.name], 20), process.pid);
}

std::string OffsetText(const Report& report, int64_t time_ns) {
  if (report.profile().has_history()) return FormatTime(time_ns);
  return "+" + FormatDuration(std::max<int64_t>(time_ns - report.profile().begin_ns, 0));
}

void AddHolder(const Report& report, const MemoryHolder& holder, std::vector<TextTable::Cell> cells,
               bool names_process, TextTable& table) {
  const Tables& tables = report.tables();
  const Frame& frame = tables[PlaceFrame(report, holder)];
  cells.insert(cells.end(), {{FunctionLabel(tables, frame), Ink::kBold},
                             LocationLabel(tables, frame),
                             names_process ? tables[tables[holder.process].name] : ""});
  table.Add(std::move(cells));
}

std::string BeneathText(const Report& report, const MemoryHolder& holder) {
  std::vector<std::string> parts;
  for (const auto& [function, bytes] : holder.beneath) {
    if (parts.size() == kShownBeneath || Share(bytes, holder.held_bytes) < kLeastNamedShare) break;
    parts.push_back(fmt::format(
        "{} ({})", ShortFunction(report.tables(), report.functions().examples[function]),
        FormatSize(bytes)));
  }
  return parts.empty() ? "" : fmt::format("in {}", fmt::join(parts, ", "));
}

void ExplainHolder(const Report& report, const MemoryHolder& holder, TextTable& table) {
  const std::string_view source = report.SourceLine(PlaceFrame(report, holder));
  if (!source.empty()) table.Note(2, {source, Ink::kDim});
  if (const std::string text = BeneathText(report, holder); !text.empty()) table.Note(2, text);
  const std::string callers =
      CalledFrom(CallPath(report.tables(), report.PlaceOf(report.tables()[holder.site].stack)));
  if (!callers.empty()) table.Note(2, callers);
}

std::string HeldTable(const Report& report, const HeldMemory& held, bool names_processes) {
  TextTable table({Fit::kRight, Fit::kRight, Fit::kName, Fit::kLeft, Fit::kKeepStart});
  const auto figures = [&](int64_t bytes) {
    return std::vector<TextTable::Cell>{Percent(Share(bytes, held.sum.rss_bytes)),
                                        FormatSize(bytes)};
  };
  const auto is_shown = [&](int64_t bytes) {
    return bytes > 0 &&
           (report.options().rows != 0 || Share(bytes, held.sum.rss_bytes) >= kLeastShownShare);
  };
  size_t shown = 0;
  size_t more = 0;
  int64_t more_bytes = 0;
  for (const MemoryHolder& holder : held.holders) {
    if (shown == report.RowLimit(kHolderRows) || !is_shown(holder.held_bytes)) {
      more += holder.held_bytes > 0 ? 1 : 0;
      more_bytes += holder.held_bytes;
      continue;
    }
    AddHolder(report, holder, figures(holder.held_bytes), names_processes, table);
    if (++shown <= report.RowLimit(kExplainedHolders)) ExplainHolder(report, holder, table);
    if (holder.growth_bytes_per_second != 0) {
      table.Note(2, {fmt::format("grows steadily, by {} a second",
                                 FormatSize(holder.growth_bytes_per_second)),
                     Ink::kYellow});
    }
  }
  std::vector<OtherMemory> others = OtherMemoryOf(held);
  const std::string rest = Plural(more, "more line");
  others.insert(others.begin(), {rest, "", more_bytes});
  const bool wide = report.terminal().columns >= kColumnsForMeanings;
  for (const OtherMemory& other : others) {
    if (!is_shown(other.bytes)) continue;
    std::vector<TextTable::Cell> cells = figures(other.bytes);
    cells.insert(cells.end(), {other.name, {wide ? other.meaning : "", Ink::kDim}});
    table.Add(std::move(cells));
  }
  const bool misses = report.profile().narrowed && shown == 0;
  return (misses ? "None of it by the selected code. --until picks another time.\n" : "") +
         table.Render(report.terminal());
}

std::string ChurnText(const Report& report, const HeldMemory& held, bool names_processes) {
  std::vector<MemoryHolder> holders = held.holders;
  std::erase_if(holders, [&](const MemoryHolder& holder) {
    return Share(holder.churned_bytes(), held.sum.rss_bytes) < kLeastShownChurnShare;
  });
  if (holders.empty()) return {};
  std::ranges::stable_sort(holders, std::greater(), &MemoryHolder::churned_bytes);
  holders.resize(std::min(holders.size(), report.RowLimit(kChurnRows)));
  TextTable table({Fit::kRight, Fit::kName, Fit::kLeft, Fit::kKeepStart});
  for (const MemoryHolder& holder : holders) {
    AddHolder(report, holder, {FormatSize(holder.churned_bytes())}, names_processes, table);
    if (holder.most_bytes < kLeastWellSampledBytes) {
      table.Note(1, {"few pages at a time, so this may be several times too high", Ink::kDim});
    }
  }
  return "\nChurn: given back and touched again, which costs only time\n" +
         table.Render(report.terminal());
}

}  // namespace

std::vector<OtherMemory> OtherMemoryOf(const HeldMemory& held) {
  std::vector<OtherMemory> others{
      {"[before the capture]", "who touched it is not known", held.sum.earlier_bytes},
      {"[shared with a parent]", "since a fork; counted in both", held.sum.inherited_bytes},
      {"[files]", "code and mapped files", held.sum.file_bytes},
      {"[not sampled]", "missed by sampling, or mapped with no fault", held.sum.unsampled_bytes()}};
  std::erase_if(others, [](const OtherMemory& other) { return other.bytes <= 0; });
  std::ranges::stable_sort(others, std::greater(), &OtherMemory::bytes);
  return others;
}

std::string MemoryVerdict(const Report& report, const MemoryHistory& history,
                          const std::optional<HeldMemory>& held) {
  const MemoryLevel level =
      held ? MemoryLevel{held->time_ns, held->sum.rss_bytes} : PeakOf(history);
  const std::string size = FormatSize(level.rss_bytes);
  const std::string time = OffsetText(report, level.time_ns);
  std::string text = fmt::format("Resident memory peaked at {}, at {}.", size, time);
  if (!held) return text;
  if (held->instant == MemoryInstant::kEnd) {
    text = fmt::format("Resident memory was {} at {}.", size, time);
  } else if (held->instant == MemoryInstant::kBeforeKill) {
    text = fmt::format("The kernel killed {} for lack of memory. Just before, at {}, it had {}.",
                       VictimText(report, *held), time, size);
  }
  const MemoryHolder* leader = LeadingHolder(*held);
  if (leader == nullptr) return text;
  return fmt::format("{} {} held {} of that{}.", text, HolderName(report, *leader),
                     FormatSize(leader->held_bytes),
                     leader->growth_bytes_per_second != 0 ? ", and kept growing" : "");
}

std::string HoldersText(const Report& report, const HeldMemory& held, bool names_processes) {
  const Terminal& terminal = report.terminal();
  std::string text = fmt::format(
      "\nHeld at {}\n{}{}\n{}", OffsetText(report, held.time_ns),
      HeldTable(report, held, names_processes), ChurnText(report, held, names_processes),
      terminal.Paragraph(
          "A page counts for the code that first touched it, not the code that called malloc. If "
          "that code frees it and an allocator hands it on, the blame stays. Under a garbage "
          "collector this names what made the heap grow, not what keeps objects alive.",
          Ink::kDim));
  if (!held.sum.rough) return text;
  return text + terminal.Paragraph(
                    "To stay in its budget, perfd sampled page faults only part of the time. These "
                    "figures are rough; --max-overhead 100 samples all the time.",
                    Ink::kYellow);
}

std::string MemoryNewsText(const Report& report) {
  const MemoryNews news = FindMemoryNews(report);
  std::vector<std::string> parts;
  if (const std::optional<HeldMemory>& held = news.held) {
    parts.push_back(held->instant == MemoryInstant::kBeforeKill
                        ? fmt::format("the kernel killed {} at {}", VictimText(report, *held),
                                      FormatSize(held->sum.rss_bytes))
                        : "grew by " + FormatSize(news.grown_bytes));
    if (const MemoryHolder* leader = LeadingHolder(*held)) {
      parts.push_back(fmt::format("{} first touched {}{}", HolderName(report, *leader),
                                  held->sum.rough ? "roughly " : "",
                                  FormatSize(leader->held_bytes)));
    }
  }
  if (news.fault_share > 0) {
    parts.push_back(fmt::format("page faults took {} of the time", Percent(news.fault_share)));
  }
  if (parts.empty()) return {};
  return report.terminal().Paragraph(
      fmt::format("Memory: {} (--view memory)", fmt::join(parts, "; ")), Ink::kPlain, 0, 2);
}

}  // namespace perfd
