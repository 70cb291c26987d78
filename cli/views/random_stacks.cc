#include "cli/views/random_stacks.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/text/columns.h"

namespace perfd {
namespace {

struct Pause {
  const Sample* sample = nullptr;
  int64_t time_ns = 0;
};

// Every nanosecond of the selected time is as likely as any other.
std::vector<Pause> DrawPauses(const Report& report, size_t count, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<TotalNs> offsets_ns(count);
  const TotalNs whole_ns = report.whole().ns;
  const TotalNs step_ns = whole_ns / INT64_MAX + 1;  // 1, up to 292 years
  std::uniform_int_distribution<int64_t> steps(0, static_cast<int64_t>((whole_ns - 1) / step_ns));
  for (TotalNs& ns : offsets_ns) ns = steps(random) * step_ns;
  std::ranges::sort(offsets_ns);
  std::vector<Pause> pauses;
  TotalNs passed_ns = 0;
  for (const Sample& sample : report.profile().samples) {
    if (report.IsFolded(sample.thread)) continue;
    while (pauses.size() < count && offsets_ns[pauses.size()] < passed_ns + sample.weight_ns) {
      pauses.push_back(
          {&sample, sample.time_ns + static_cast<int64_t>(offsets_ns[pauses.size()] - passed_ns)});
    }
    passed_ns += sample.weight_ns;
  }
  std::ranges::stable_sort(pauses, {}, &Pause::time_ns);
  return pauses;
}

std::string PauseTitle(const Report& report, const Pause& pause, size_t number) {
  const Tables& tables = report.tables();
  const Site& site = tables[pause.sample->site];
  std::string title = fmt::format("#{}", number);
  if (report.profile().timed) {
    title += fmt::format(
        " at +{}, {} (tid {})",
        FormatDuration(std::max<int64_t>(pause.time_ns - report.profile().begin_ns, 0)),
        KeepStart(ThreadLabel(tables, pause.sample->thread), 16), tables[pause.sample->thread].tid);
  }
  std::string state = DoingLabel(tables, site);
  if (const std::string subject = SubjectLabel(tables, site); !subject.empty()) {
    state += " " + KeepEnd(subject, 72);
  }
  if (site.wait_kind == WaitKind::kForWork) state += ", waiting for work";
  if (site.exact) state += ", for " + FormatDuration(pause.sample->weight_ns);
  const Terminal& terminal = report.terminal();
  if (Columns(title) + 2 + Columns(state) > terminal.columns) {
    return terminal.Paragraph(title, Ink::kBold) + terminal.Paragraph(state, InkOf(site.state), 2);
  }
  return terminal.Paint(title, Ink::kBold) + "  " + terminal.Paint(state, InkOf(site.state)) + "\n";
}

std::string PauseStack(const Report& report, StackId stack) {
  const Tables& tables = report.tables();
  TextTable table({Fit::kName, Fit::kLeft, Fit::kKeepStart});
  while (stack != StackId{}) {
    const FrameId id = tables[stack].frame;
    size_t repeats = 0;
    for (; stack != StackId{} && tables[stack].frame == id; stack = tables[stack].callers)
      ++repeats;
    std::string location = LocationLabel(tables, tables[id]);
    if (location.empty() && tables[id].module != ModuleId{})
      location = KeepStart(ModuleLabel(tables, tables[id]), 32);
    if (repeats > 1) location += " ×" + FormatCount(repeats);
    const Ink ink = report.IsOwn(id) ? Ink::kPlain : Ink::kDim;
    table.Add({{"  " + FunctionLabel(tables, tables[id]), ink},
               {location, ink},
               {report.SourceLine(id), ink}});
  }
  return table.Render(report.terminal());
}

struct RecurringLine {
  uint32_t key = 0;
  size_t stacks = 0;
  size_t depth = 0;
  uint32_t caller = 0;
};

// The most frequent first, and callers before their callees.
std::vector<RecurringLine> RecurringLines(const Report& report, const std::vector<Pause>& pauses) {
  std::map<uint32_t, RecurringLine> by_key;
  for (const Pause& pause : pauses) {
    std::set<uint32_t> seen;
    uint32_t caller = 0;
    for (const FrameId frame :
         report.tables().FramesOf(report.tables()[pause.sample->site].stack)) {
      const uint32_t key = report.lines()[frame];
      if (seen.insert(key).second)
        ++by_key.try_emplace(key, RecurringLine{key, 0, seen.size(), caller}).first->second.stacks;
      caller = key;
    }
  }
  std::vector<RecurringLine> lines;
  const bool has_own_code = report.HasOwnCode();
  for (const auto& [key, line] : by_key) {
    // A library's line that is on just the stacks that its caller is on tells nothing new.
    const size_t caller_stacks = line.caller == 0 ? pauses.size() : by_key.at(line.caller).stacks;
    const FrameId frame = report.lines().examples[key];
    const bool telling = !has_own_code || report.IsOwn(frame) || line.stacks != caller_stacks ||
                         report.tables()[frame].role == FrameRole::kSystemCall;
    if (line.stacks >= 2 && telling) lines.push_back(line);
  }
  std::ranges::stable_sort(lines, {},
                           [](auto& line) { return std::pair(~line.stacks, line.depth); });
  return lines;
}

std::string RecurringText(const Report& report, const std::vector<Pause>& pauses) {
  const std::vector<RecurringLine> lines = RecurringLines(report, pauses);
  if (lines.empty()) return "No line is on two or more of these stacks; draw more with -n.\n";
  const Tables& tables = report.tables();
  TextTable table({Fit::kRight, Fit::kRight, Fit::kRight, Fit::kRight, Fit::kName, Fit::kLeft,
                   Fit::kKeepStart});
  table.Heading({"stacks", "share", "95% CI", "speed-up", "line"});
  for (const RecurringLine& line : lines) {
    const FrameId id = report.lines().examples[line.key];
    const double share = Share(line.stacks, pauses.size());
    const auto [low, high] = ShareInterval(line.stacks, pauses.size());
    table.Add({fmt::format("{}/{}", line.stacks, pauses.size()),
               Percent(share),
               fmt::format("{:.0f}-{:.0f}%", 100 * low, 100 * high),
               share == 1 ? fmt::format(">{:.1f}×", 1 / (1 - low))
                          : fmt::format("{:.2f}×", 1 / (1 - share)),
               {FunctionLabel(tables, tables[id]), report.IsOwn(id) ? Ink::kBold : Ink::kDim},
               LocationLabel(tables, tables[id]),
               {report.SourceLine(id), Ink::kDim}});
  }
  return "Lines on two or more of these stacks, and the speed-up if that time alone were gone\n" +
         table.Render(report.terminal());
}

}  // namespace

std::pair<double, double> ShareInterval(size_t hits, size_t draws) {
  constexpr double kZSquared = 1.96 * 1.96;
  const double centre = (hits + kZSquared / 2) / (draws + kZSquared);
  const double reach =
      std::sqrt(kZSquared * (1.0 * hits * (draws - hits) / draws + kZSquared / 4)) /
      (draws + kZSquared);
  return {std::max(centre - reach, 0.0), std::min(centre + reach, 1.0)};
}

std::string RandomStacksText(const Report& report, size_t count, uint64_t seed) {
  if (report.whole().ns == 0) return "No time is selected.\n";
  const std::vector<Pause> pauses = DrawPauses(report, count, seed);
  std::string text = fmt::format("{} at random instants, innermost call first (--seed {})\n\n",
                                 Plural(count, "stack"), seed);
  for (size_t i = 0; i < pauses.size(); ++i) {
    text += PauseTitle(report, pauses[i], i + 1);
    text += PauseStack(report, report.tables()[pauses[i].sample->site].stack) + "\n";
  }
  return text + RecurringText(report, pauses);
}

}  // namespace perfd
