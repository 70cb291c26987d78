// Annotated source files.
#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/analysis/median.h"
#include "cli/views/flat.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

constexpr size_t kSourceFiles = 5;
constexpr uint32_t kContextLines = 3;
constexpr size_t kWholeFileLines = 60;

// Frames by file and line, whatever function they are in. Key 0 is those that have none.
FrameKeys KeyBySourceLine(const Tables& tables) {
  FrameKeys keys{.names = {"[no source]"}, .examples = {FrameId{}}};
  std::map<std::pair<StringId, uint32_t>, uint32_t> known;
  for (const Frame& frame : tables.frames) {
    const std::string location = LocationLabel(tables, frame);
    const auto [entry, is_new] = known.try_emplace({frame.file, frame.line}, 0);
    if (is_new && !location.empty()) {
      entry->second = keys.names.size();
      keys.names.push_back(location);
      keys.examples.push_back(static_cast<FrameId>(keys.of_frame.size()));
    }
    keys.of_frame.push_back(entry->second);
  }
  return keys;
}

// How far a time is above the median of a file's lines, in median absolute deviations.
class Severity {
 public:
  explicit Severity(std::vector<double> times_ns) {
    std::erase(times_ns, 0);
    median_ns_ = MedianOf(times_ns);
    for (double& ns : times_ns) ns = std::abs(ns - median_ns_);
    // When most lines have one sample each, they deviate by nothing.
    deviation_ns_ = std::max({MedianOf(times_ns), median_ns_ / 10, 1.0});
  }

  double Deviations(TotalNs ns) const { return (ns - median_ns_) / deviation_ns_; }

  TextTable::Cell Cell(TotalNs ns) const {
    if (ns == 0) return "";
    const double deviations = Deviations(ns);
    return {FormatDuration(ns), deviations >= 6   ? Ink::kRed
                                : deviations >= 3 ? Ink::kMagenta
                                : deviations >= 1 ? Ink::kYellow
                                                  : Ink::kGreen};
  }

 private:
  double median_ns_ = 0;
  double deviation_ns_ = 0;
};

struct FileCosts {
  StringId path{};
  bool own = false;
  TotalNs heaviest_ns = 0;
  std::map<uint32_t, Cost> lines;
};

std::string AnnotatedFile(const Report& report, const FileCosts& costs, const SourceFile& file) {
  std::vector<double> self_ns;
  std::vector<double> callee_ns;
  for (const auto& [line, cost] : costs.lines) {
    self_ns.push_back(cost.self.ns);
    callee_ns.push_back(cost.total.ns - cost.self.ns);
  }
  const Severity self(self_ns);
  const Severity callees(callee_ns);
  TextTable table(
      {Fit::kRight, Fit::kRight, Fit::kRight, Fit::kLeft, Fit::kRight, Fit::kKeepStart});
  table.Heading({"total", "own", "in callees", "", "line"});
  bool skipping = false;
  for (uint32_t line = 1; line <= file.lines.size(); ++line) {
    const auto near = costs.lines.lower_bound(line - std::min(line, kContextLines));
    const bool shown = file.lines.size() <= kWholeFileLines ||
                       (near != costs.lines.end() && near->first <= line + kContextLines);
    if (!std::exchange(skipping, !shown) && !shown) table.Add({"", "", "", "", {"⋮", Ink::kDim}});
    if (!shown) continue;
    const Cost cost = costs.lines.contains(line) ? costs.lines.at(line) : Cost{};
    const TotalNs in_callees_ns = cost.total.ns - cost.self.ns;
    const double worst = std::max(self.Deviations(cost.self.ns), callees.Deviations(in_callees_ns));
    table.Add({cost.total.ns == 0 ? "" : FinePercent(Share(cost.total.ns, report.whole().ns)),
               self.Cell(cost.self.ns),
               callees.Cell(in_callees_ns),
               {worst >= 6   ? "!!"
                : worst >= 3 ? "!"
                             : "",
                Ink::kRed},
               {std::to_string(line), Ink::kDim},
               {file.lines[line - 1], cost.total.ns == 0 ? Ink::kDim : Ink::kPlain}});
  }
  const Terminal& terminal = report.terminal();
  return terminal.Paint(file.path, Ink::kBold) +
         terminal.Paint(file.newer ? "  (newer than the recording)" : "", Ink::kYellow) + "\n" +
         table.Render(terminal);
}

// The user's own first, then by their heaviest line.
std::vector<FileCosts> RankFiles(const Report& report, const FrameKeys& keys,
                                 const std::vector<Cost>& costs) {
  std::map<StringId, FileCosts> by_path;
  for (size_t key = 1; key < costs.size(); ++key) {
    if (costs[key].total.ns == 0) continue;
    const Frame& frame = report.tables()[keys.examples[key]];
    FileCosts& file = by_path[frame.file];
    file.path = frame.file;
    file.own = file.own || report.IsOwn(keys.examples[key]);
    file.heaviest_ns = std::max(file.heaviest_ns, costs[key].total.ns);
    file.lines[frame.line] = costs[key];
  }
  std::vector<FileCosts> files;
  files.reserve(by_path.size());
  for (auto& [path, file] : by_path) files.push_back(std::move(file));
  std::ranges::stable_sort(files, std::greater(), [](const FileCosts& file) {
    return std::pair(file.own, file.heaviest_ns);
  });
  // Libraries' files are shown only if there is nothing else.
  if (!files.empty() && files.front().own)
    std::erase_if(files, [](auto& file) { return !file.own; });
  return files;
}

std::string AnnotatedFiles(const Report& report, const std::vector<FileCosts>& files) {
  if (files.empty()) return "No sample has a source line; build with -g, or add debug symbols.\n";
  std::string text;
  const size_t shown = std::min(files.size(), report.RowLimit(kSourceFiles));
  for (const FileCosts& costs : std::span(files).first(shown)) {
    const std::string& path = report.tables()[costs.path];
    const SourceFile* file = report.sources().Find(path);
    if (!text.empty()) text += "\n";
    text +=
        file != nullptr
            ? AnnotatedFile(report, costs, *file)
            : report.terminal().Paragraph(path + " is not here; --source-path says where to look");
  }
  text +=
      "\n" + report.terminal().Paragraph(
                 "! is 3 median absolute deviations above the median line, and !! is 6", Ink::kDim);
  if (shown == files.size()) return text;
  return text + fmt::format("\n{}; --rows shows them\n", Plural(files.size() - shown, "more file"));
}

}  // namespace

absl::StatusOr<ViewOutput> SourceView(const Report& report) {
  const FrameKeys keys = KeyBySourceLine(report.tables());
  std::vector<Cost> costs = CostByKey(report.tables(), keys, report.Stacks());
  if (!report.options().json) {
    return ViewOutput{AnnotatedFiles(report, RankFiles(report, keys, costs))};
  }
  costs[0].total = costs[0].self;
  ViewOutput output;
  for (const uint32_t key : RankCosts(costs, /*by_self=*/false)) {
    output.rows.push_back(JsonRow(keys.names[key], costs[key].total.ns, costs[key].self.ns)
                              .Merge(FrameJson(report.tables(), keys.examples[key]))
                              .TextOrNull("text", report.SourceLine(keys.examples[key]))
                              .str());
  }
  return output;
}

}  // namespace perfd
