#include <algorithm>
#include <map>

#include "base/units.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

constexpr size_t kTreeRows = 60;
constexpr size_t kDeepestIndent = 40;

class WeighedTree {
 public:
  explicit WeighedTree(const Report& report) {
    const std::vector<Weight> stacks = report.Stacks();
    tree_ =
        MergeStacks(report.tables(), report.functions(), IncludeCallees(report.tables(), stacks));
    self_ns_.resize(tree_.nodes.size());
    totals_.resize(tree_.nodes.size());
    for (size_t id = 0; id < stacks.size(); ++id) {
      self_ns_[tree_.of_stack[id]] += stacks[id].ns;
      totals_[tree_.of_stack[id]] += stacks[id];
    }
    for (size_t node = totals_.size() - 1; node > 0; --node) {
      totals_[tree_.nodes[node].parent] += totals_[node];
    }
  }

  struct Row {
    uint32_t key = 0;
    size_t depth = 0;
    size_t forks = 0;       // the ancestors that have several children shown
    bool branches = false;  // it has siblings shown
    Weight total;
    TotalNs self_ns = 0;
  };

  // Depth first, the heaviest child first.
  void Visit(TotalNs least_ns, const std::function<void(const Row&)>& visit) const {
    std::vector<uint32_t> order;
    for (uint32_t node = 1; node < totals_.size(); ++node) {
      if (totals_[node].ns >= least_ns) order.push_back(node);
    }
    const auto parent = [&](uint32_t node) { return tree_.nodes[node].parent; };
    std::ranges::sort(order, {}, [&](uint32_t node) {
      return std::tuple(parent(node), totals_[node].ns, ~node);
    });
    std::vector<std::pair<uint32_t, Row>> pending{{0, {}}};
    while (!pending.empty()) {
      const auto [node, row] = pending.back();
      pending.pop_back();
      if (node != 0) visit(row);
      const std::span children(std::ranges::lower_bound(order, node, {}, parent),
                               std::ranges::upper_bound(order, node, {}, parent));
      const bool fork = children.size() > 1;
      for (const uint32_t child : children) {
        pending.emplace_back(child, Row{tree_.nodes[child].key, row.depth + (node != 0),
                                        row.forks + fork, fork, totals_[child], self_ns_[child]});
      }
    }
  }

  // The least time that leaves about that many rows.
  TotalNs LeastNsFor(size_t rows) const {
    if (rows >= totals_.size()) return 1;
    std::vector<TotalNs> all_ns;
    all_ns.reserve(totals_.size());
    for (const Weight& total : totals_) all_ns.push_back(total.ns);
    std::ranges::nth_element(all_ns, all_ns.begin() + rows, std::greater());
    return all_ns[rows];
  }

 private:
  CallTree tree_;
  std::vector<Weight> totals_;
  std::vector<TotalNs> self_ns_;
};

std::string TreeText(const Report& report, const WeighedTree& tree) {
  const TotalNs whole_ns = report.whole().ns;
  TotalNs least_ns = tree.LeastNsFor(report.RowLimit(kTreeRows));
  if (report.options().rows == 0) least_ns = std::clamp(least_ns, whole_ns / 1000, whole_ns / 20);

  // Only a fork indents, so that deep stacks stay on the screen. Between two forks, a function that
  // recurses is one row.
  std::vector<std::pair<WeighedTree::Row, size_t>> rows;
  std::map<uint32_t, size_t> since_fork;
  tree.Visit(least_ns, [&](const WeighedTree::Row& row) {
    if (row.branches) since_fork.clear();
    const auto [seen, is_new] = since_fork.try_emplace(row.key, rows.size());
    if (is_new) {
      rows.emplace_back(row, 1);
    } else {
      rows[seen->second].first.self_ns += row.self_ns;
      ++rows[seen->second].second;
    }
  });
  TextTable table({Fit::kRight, Fit::kLeft, Fit::kRight, Fit::kRight, Fit::kName});
  table.Heading({"total", "", "", "self", "function, under its caller"});
  for (const auto& [row, repeats] : rows) {
    std::string name(std::min(2 * (row.forks - row.branches), kDeepestIndent), ' ');
    name += (row.branches ? "▸ " : "") + report.functions().names[row.key];
    if (repeats > 1) name += " ×" + FormatCount(repeats);
    table.Add(
        {FinePercent(Share(row.total.ns, whole_ns)),
         {Margin(row.total, report.whole()), Ink::kDim},
         FormatDuration(row.total.ns),
         row.self_ns == 0 ? "" : FinePercent(Share(row.self_ns, whole_ns)),
         {name, report.IsOwn(report.functions().examples[row.key]) ? Ink::kBold : Ink::kPlain}});
  }
  return table.Render(report.terminal());
}

}  // namespace

absl::StatusOr<ViewOutput> TreeView(const Report& report) {
  const WeighedTree tree(report);
  if (!report.options().json) return ViewOutput{TreeText(report, tree)};
  ViewOutput output;
  tree.Visit(1, [&](const WeighedTree::Row& row) {
    output.rows.push_back(JsonRow(report.functions().names[row.key], row.total.ns, row.self_ns)
                              .Integer("depth", row.depth)
                              .str());
  });
  return output;
}

}  // namespace perfd
