#include "cli/views/tasks.h"

#include <set>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/text/columns.h"
#include "cli/views/flat.h"
#include "cli/views/task_text.h"
#include "cli/views/threads.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

constexpr double kLeastTaskShareShown = 0.005;
constexpr double kLeastActivityShare = 0.05;

struct KindRow {
  std::vector<TaskActivity> activities;  // the heaviest first
  StateTimes times{};
  TotalNs ns = 0;
  TotalNs idle_ns = 0;
  std::set<std::pair<int32_t, uint64_t>> ids;  // with their pids
};

// Of the tasks that are folded away, or of the others. The heaviest first.
std::vector<KindRow> KindRows(const Report& report, bool folded) {
  const Tables& tables = report.tables();
  const auto keep = [&](ThreadId task) { return report.IsFolded(task) == folded; };
  std::map<TaskKind, KindRow> kinds;
  for (const TaskActivity& activity : GroupTasks(report, keep).all) {
    KindRow& row = kinds[activity.kind];
    row.activities.push_back(activity);
    row.ns += activity.weight.ns;
    row.idle_ns += activity.idle_ns;
  }
  report.profile().ForEachTotal([&](const Total& total) {
    if (!tables.IsTask(total.thread) || !keep(total.thread)) return;
    KindRow& row = kinds[KindOf(tables, total.thread)];
    row.times[Index(tables[total.site].state)] += total.weight_ns;
    const Thread& task = tables[total.thread];
    if (!tables.IsCrowd(total.thread))
      row.ids.emplace(tables[task.process].pid, tables.NumberOf(task));
  });
  std::vector<KindRow> rows;
  for (auto& [kind, row] : kinds) {
    std::ranges::stable_sort(row.activities, std::greater(),
                             [](const TaskActivity& it) { return it.weight.ns; });
    rows.push_back(std::move(row));
  }
  std::ranges::stable_sort(rows, std::greater(), &KindRow::ns);
  return rows;
}

double AverageTasks(const Report& report, TotalNs ns) {
  return Share(ns, report.profile().end_ns - report.profile().begin_ns);
}

std::vector<TextTable::Cell> KindCells(const Report& report, const KindRow& row) {
  const double tasks = AverageTasks(report, row.ns);
  std::vector<TextTable::Cell> cells{tasks >= 9.5 ? FormatCount(std::llround(tasks))
                                     : tasks == 0 ? ""
                                                  : fmt::format("{:.1f}", tasks)};
  for (const State state : {State::kRunning, State::kRunnable, State::kBlocked}) {
    cells.emplace_back(FormatDuration(row.times[Index(state)]), InkOf(state));
  }
  return cells;
}

void AddSum(const Report& report, std::span<const KindRow> rows, const std::string& name,
            TextTable& table) {
  if (rows.empty()) return;
  KindRow sum;
  for (const KindRow& row : rows) {
    sum.ns += row.ns;
    for (size_t state = 0; state < sum.times.size(); ++state) sum.times[state] += row.times[state];
  }
  std::vector<TextTable::Cell> cells = KindCells(report, sum);
  cells.emplace_back(name, Ink::kDim);
  table.Add(std::move(cells));
}

std::string KindJson(const Report& report, const TaskWords& words, const KindRow& row) {
  const Tables& tables = report.tables();
  const TaskActivity& first = row.activities.front();
  std::vector<std::string> activities;
  for (const TaskActivity& activity : row.activities) {
    const Site& site = tables[activity.site];
    activities.push_back(JsonObject()
                             .Integer("ns", activity.weight.ns)
                             .Text("state", Name(site.state))
                             .TextOrNull("waits_for", WaitsForName(site))
                             .TextOrNull("detail", activity.one_peer ? tables[site.detail] : "")
                             .Merge(FrameJson(tables, tables[report.PlaceOf(site.stack)].frame))
                             .str());
  }
  return JsonRow(words.Function(first.task), row.ns, row.ns)
      .Text("process", tables[std::get<0>(first.kind)])
      .TextOrNull("created_at", words.MadeAt(first))
      .Integer("tasks_followed", static_cast<int64_t>(row.ids.size()))
      .Merge(StateTimesJson(row.times))
      .Integer("idle_ns", row.idle_ns)
      .Raw("activities", JsonArray(activities))
      .str();
}

}  // namespace

std::string TaskCausesText(const Report& report, const TaskAnswer& answer, size_t rows,
                           size_t explained) {
  if (answer.causes.empty()) return {};
  const TaskWords words(report);
  const Tables& tables = report.tables();
  TotalNs whole_ns = 0;
  for (const TaskCause& cause : answer.causes) whole_ns += cause.time_ns();
  TextTable table({Fit::kRight, Fit::kRight, Fit::kLeft, Fit::kKeepStart, Fit::kLeft});
  std::vector<TaskCause> causes = answer.causes;
  std::ranges::stable_sort(causes.begin() + 1, causes.end(), std::greater(), &TaskCause::time_ns);
  size_t shown = 0;
  TotalNs rest_ns = whole_ns;
  for (const TaskCause& cause : causes) {
    const double share = Share(cause.time_ns(), whole_ns);
    if (shown == rows || (shown > 0 && share < kLeastTaskShareShown)) break;
    const Site& site = tables[cause.activity.site];
    table.Add({Percent(share),
               FormatDuration(cause.time_ns()),
               {DoingLabel(tables, site), InkOf(site.state)},
               {words.Where(cause.activity, 3), Ink::kBold},
               {shown != 0 && cause.may_be_load ? "(the load?)" : "", Ink::kDim}});
    rest_ns -= cause.time_ns();
    if (shown++ >= explained) continue;
    const FrameId place = tables[report.PlaceOf(site.stack)].frame;
    if (const std::string_view source = report.SourceLine(place);
        !source.empty() && report.IsOwn(place))
      table.Note(2, {KeepStart(source, report.terminal().columns - 20), Ink::kDim});
    if (words.Doing(cause.activity).ends_with(')'))
      table.Note(2, "on " + SubjectLabel(tables, site));
  }
  if (Share(rest_ns, whole_ns) >= kLeastTaskShareShown) {
    table.Add({Percent(Share(rest_ns, whole_ns)),
               FormatDuration(rest_ns),
               {FormatCount(answer.causes.size() - shown) + " more", Ink::kDim}});
  }
  const std::string_view noun = words.Noun(answer.causes.front().activity);
  return fmt::format(
      "{}\n{}",
      answer.causes.front().wall_ns != 0
          ? fmt::format("The elapsed time, shared among the busy {}s", noun)
          : fmt::format("What kept {}s busy or held them up, summed over them", noun),
      table.Render(report.terminal()));
}

std::string TaskKindsText(const Report& report, size_t rows, size_t activities) {
  const TaskWords words(report);
  const std::vector<KindRow> kinds = KindRows(report, /*folded=*/false);
  TextTable table(
      {Fit::kRight, Fit::kRight, Fit::kRight, Fit::kRight, Fit::kName, Fit::kKeepStart});
  table.Heading({"at once", "running", "runnable", "blocked", "task", "made by"});
  const size_t shown = std::min(rows, kinds.size());
  for (const KindRow& row : std::span(kinds).first(shown)) {
    std::vector<TextTable::Cell> cells = KindCells(report, row);
    cells.emplace_back(words.Function(row.activities.front().task), Ink::kBold);
    cells.emplace_back(words.MadeAt(row.activities.front()));
    table.Add(std::move(cells));
    for (const TaskActivity& activity :
         std::span(row.activities).first(std::min(activities, row.activities.size()))) {
      const double share = Share(activity.weight.ns, row.ns);
      if (share >= kLeastActivityShare)
        table.Note(1, fmt::format("{:>4} {}", Percent(share), words.Phrase(activity, 1)));
    }
  }
  AddSum(report, std::span(kinds).subspan(shown), Plural(kinds.size() - shown, "more kind"), table);
  const std::vector<KindRow> idle = KindRows(report, /*folded=*/true);
  if (!idle.empty())
    AddSum(report, idle, "idle, such as " + words.Function(idle.front().activities.front().task),
           table);
  return table.Render(report.terminal());
}

absl::StatusOr<ViewOutput> TasksView(const Report& report) {
  if (!report.options().json) {
    return ViewOutput{report.profile().of_tasks ? TaskKindsText(report, report.RowLimit(12), 3)
                                                : "No tasks are selected.\n"};
  }
  const TaskWords words(report);
  ViewOutput output;
  TotalNs threads_ns = report.whole().ns;
  for (const KindRow& row : KindRows(report, /*folded=*/false)) {
    output.rows.push_back(KindJson(report, words, row));
    threads_ns -= row.ns;
  }
  if (threads_ns != 0) output.rows.push_back(JsonRow("[threads]", threads_ns, threads_ns).str());
  return output;
}

}  // namespace perfd
