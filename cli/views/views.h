// The views of `perfd-ctl report`. A new one is a file, a declaration here and a line in kViews.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/views/report.h"

namespace perfd {

// A view fills in `text`, or the others if the options ask for JSON.
struct ViewOutput {
  std::string text;
  std::vector<std::string> rows;  // untrimmed; their self_ns sum to Report::whole
  JsonObject members;             // any more of the report's object
  // For a view that must fit one screen: ever shorter texts, to use if `text` is too long.
  std::vector<std::string> briefer;
};

// What every row starts with.
JsonObject JsonRow(std::string_view name, TotalNs total_ns, TotalNs self_ns);

absl::StatusOr<ViewOutput> SummaryView(const Report& report);
absl::StatusOr<ViewOutput> PathView(const Report& report);
absl::StatusOr<ViewOutput> MineView(const Report& report);
absl::StatusOr<ViewOutput> FunctionsView(const Report& report);
absl::StatusOr<ViewOutput> LinesView(const Report& report);
absl::StatusOr<ViewOutput> ModulesView(const Report& report);
absl::StatusOr<ViewOutput> TreeView(const Report& report);
absl::StatusOr<ViewOutput> CallersView(const Report& report);
absl::StatusOr<ViewOutput> WaitsView(const Report& report);
absl::StatusOr<ViewOutput> LocksView(const Report& report);
absl::StatusOr<ViewOutput> ProcessesView(const Report& report);
absl::StatusOr<ViewOutput> ThreadsView(const Report& report);
absl::StatusOr<ViewOutput> TasksView(const Report& report);
absl::StatusOr<ViewOutput> TimelineView(const Report& report);
absl::StatusOr<ViewOutput> MemoryView(const Report& report);
absl::StatusOr<ViewOutput> EventsView(const Report& report);
absl::StatusOr<ViewOutput> SpansView(const Report& report);
absl::StatusOr<ViewOutput> SourceView(const Report& report);
absl::StatusOr<ViewOutput> CategoriesView(const Report& report);

struct View {
  std::string_view name;
  absl::StatusOr<ViewOutput> (*render)(const Report&);
  Instants instants{};
  bool takes_argument = false;
};

inline constexpr View kViews[] = {
    {"summary", SummaryView, Instants::kOfWakers},
    {"mine", MineView, Instants::kOfWakers},
    {"path", PathView, Instants::kOfWakers},
    {"functions", FunctionsView},
    {"lines", LinesView},
    {"modules", ModulesView},
    {"tree", TreeView},
    {"callers", CallersView, Instants::kNone, /*takes_argument=*/true},
    {"waits", WaitsView, Instants::kOfWakers},
    {"locks", LocksView, Instants::kOfWakers},
    {"processes", ProcessesView},
    {"threads", ThreadsView},
    {"tasks", TasksView},
    {"timeline", TimelineView, Instants::kAll},
    {"memory", MemoryView, Instants::kAll},
    {"events", EventsView},
    {"spans", SpansView, Instants::kAll},
    {"source", SourceView},
    {"categories", CategoriesView},
};

Needs ViewNeeds(const View& view, const ReportOptions& options);

// The view, with what surrounds every view: the heading, call counts and the quality line.
absl::StatusOr<std::string> RenderReport(const Report& report, const View& view);

}  // namespace perfd
