#include "cli/analysis/process_tree.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "cli/analysis/threads.h"

namespace perfd {

ProcessTree::ProcessTree(const Profile& profile) : of_row_(profile.tables().processes.size()) {
  const Tables& tables = profile.tables();
  std::vector<size_t> rows(of_row_.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, {}, [&](size_t row) { return tables.processes[row].start_ns; });

  // A ledger is posted under the program that was running by then, so a fork's has little or none.
  std::vector<TotalNs> elapsed_ns(rows.size());
  for (const TotalLedger& ledger : profile.ledgers) {
    elapsed_ns[Index(tables[ledger.thread].process)] += ledger.elapsed_ns();
  }
  const auto standing = [&](ProcessId id) {
    return std::pair(elapsed_ns[Index(id)], tables[id].command != StringId{});
  };

  // By host and pid, the latest so far; or by name, in a source that has no pids.
  std::map<std::tuple<StringId, int32_t, StringId>, size_t> living;
  for (const size_t row : rows) {
    const Process& process = tables.processes[row];
    size_t& node =
        living[{process.host, process.pid, process.pid == 0 ? process.name : StringId{}}];
    if (node == 0 || tables[nodes_[node].process].start_ns != process.start_ns) {
      const auto found = living.find({process.host, process.parent_pid, StringId{}});
      const size_t parent = process.parent_pid == 0 || found == living.end() ? 0 : found->second;
      node = nodes_.size();
      nodes_.push_back({static_cast<ProcessId>(row), parent});
      nodes_[parent].children.push_back(node);
    }
    if (standing(static_cast<ProcessId>(row)) >= standing(nodes_[node].process)) {
      nodes_[node].process = static_cast<ProcessId>(row);
    }
    of_row_[row] = node;
  }
  AddTimes(profile);
}

void ProcessTree::AddTimes(const Profile& profile) {
  const auto node_of = [&](const TotalLedger& ledger) -> Node& {
    return nodes_[NodeOf(profile.tables()[ledger.thread].process)];
  };
  for (const TotalLedger& ledger : LedgersByThread(profile)) {
    Node& node = node_of(ledger);
    node.longest_life_ns = std::max(node.longest_life_ns, ledger.elapsed_ns());
  }
  for (const TotalLedger& ledger : SelectedLedgers(profile)) {
    Node& node = node_of(ledger);
    ++node.threads;
    Accumulate(node.ledger, ledger);
  }
}

}  // namespace perfd
