// The processes as a tree, with each one's command line and times.
#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/analysis/process_tree.h"
#include "cli/text/command_label.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

constexpr size_t kDeepestGeneration = 12;

struct ProcessRow {
  size_t node = 0;
  size_t depth = 0;
  TotalNs total_ns = 0;         // selected, with its descendants'
  TotalNs tree_running_ns = 0;  // likewise
};

// Depth first. Those with no selected time in or beneath them are left out.
std::vector<ProcessRow> ProcessRows(const ProcessTree& tree) {
  const std::vector<ProcessTree::Node>& nodes = tree.nodes();
  std::vector<ProcessRow> by_node(nodes.size());
  for (size_t id = nodes.size() - 1; id > 0; --id) {
    ProcessRow& row = by_node[id];
    row.node = id;
    by_node[nodes[id].parent].total_ns += row.total_ns += nodes[id].ledger.elapsed_ns();
    by_node[nodes[id].parent].tree_running_ns += row.tree_running_ns += nodes[id].ledger.running_ns;
  }
  std::vector<ProcessRow> rows;
  std::vector<size_t> pending(nodes[0].children.rbegin(), nodes[0].children.rend());
  while (!pending.empty()) {
    const ProcessRow row = by_node[pending.back()];
    pending.pop_back();
    if (row.total_ns == 0) continue;
    rows.push_back(row);
    const std::vector<size_t>& children = nodes[row.node].children;
    for (const size_t child : children) by_node[child].depth = row.depth + 1;
    pending.insert(pending.end(), children.rbegin(), children.rend());
  }
  return rows;
}

// A parent weighs at least as much as its child, so what is kept is still a tree.
std::vector<ProcessRow> HeaviestProcesses(const ProcessTree& tree,
                                          const std::vector<ProcessRow>& rows, size_t count) {
  std::vector<TotalNs> weights_ns(tree.nodes().size());
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    const ProcessTree::Node& node = tree.nodes()[row->node];
    TotalNs& own = weights_ns[row->node];
    own = std::max(own, row->tree_running_ns + node.longest_life_ns / 10);
    weights_ns[node.parent] = std::max(weights_ns[node.parent], own);
  }
  std::vector<ProcessRow> ranked = rows;
  std::ranges::stable_sort(ranked, std::greater(), [&](auto& row) { return weights_ns[row.node]; });
  std::vector<bool> kept(weights_ns.size());
  for (const ProcessRow& row : std::span(ranked).first(std::min(count, ranked.size()))) {
    kept[row.node] = true;
  }
  ranked = rows;
  std::erase_if(ranked, [&](const ProcessRow& row) { return !kept[row.node]; });
  return ranked;
}

std::string ProcessesText(const Report& report, const ProcessTree& tree,
                          const std::vector<ProcessRow>& rows) {
  const Tables& tables = report.tables();
  TextTable table({Fit::kRight, Fit::kRight, Fit::kRight, Fit::kRight, Fit::kRight, Fit::kRight,
                   Fit::kKeepStart});
  table.Heading({"pid", "lived", "running", "runnable", "blocked", "threads", "command"});
  const std::vector<ProcessRow> shown = HeaviestProcesses(tree, rows, report.RowLimit(60));
  for (const ProcessRow& row : shown) {
    const ProcessTree::Node& node = tree.nodes()[row.node];
    const Process& process = tables[node.process];
    const size_t indent = 2 * std::min(row.depth, kDeepestGeneration);
    const std::string command = ShortCommand(
        tables[process.command], tables[tables[tree.nodes()[node.parent].process].command],
        std::max<size_t>(report.terminal().columns, 80 + indent) - 56 - indent);
    table.Add({std::to_string(process.pid),
               FormatDuration(node.longest_life_ns),
               {FormatDuration(node.ledger.running_ns), InkOf(State::kRunning)},
               {FormatDuration(node.ledger.runnable_ns), InkOf(State::kRunnable)},
               {FormatDuration(node.ledger.blocked_ns), InkOf(State::kBlocked)},
               FormatCount(node.threads),
               std::string(indent, ' ') + (command.empty() ? tables[process.name] : command)});
  }
  if (shown.size() < rows.size()) {
    table.Add(
        {"", "", "", "", "", "", {FormatCount(rows.size() - shown.size()) + " more", Ink::kDim}});
  }
  return table.Render(report.terminal());
}

}  // namespace

absl::StatusOr<ViewOutput> ProcessesView(const Report& report) {
  const Tables& tables = report.tables();
  const ProcessTree tree(report.profile());
  const std::vector<ProcessRow> rows = ProcessRows(tree);
  if (!report.options().json) return ViewOutput{ProcessesText(report, tree, rows)};
  ViewOutput output;
  for (const ProcessRow& row : rows) {
    const ProcessTree::Node& node = tree.nodes()[row.node];
    const Process& process = tables[node.process];
    output.rows.push_back(JsonRow(tables[process.name], row.total_ns, node.ledger.elapsed_ns())
                              .TextOrNull("command", tables[process.command])
                              .Text("host", tables[process.host])
                              .Integer("pid", process.pid)
                              .Integer("parent_pid", process.parent_pid)
                              .Integer("depth", row.depth)
                              .Integer("threads", node.threads)
                              .Integer("elapsed_ns", node.longest_life_ns)
                              .Integer("running_ns", node.ledger.running_ns)
                              .Integer("runnable_ns", node.ledger.runnable_ns)
                              .Integer("blocked_ns", node.ledger.blocked_ns)
                              .str());
  }
  return output;
}

}  // namespace perfd
