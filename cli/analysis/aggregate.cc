#include "cli/analysis/aggregate.h"

#include <algorithm>
#include <cmath>

#include <absl/container/flat_hash_map.h>

namespace perfd {

Weight Sum(std::span<const Weight> weights) {
  Weight sum;
  for (const Weight& weight : weights) sum += weight;
  return sum;
}

double Share(TotalNs part_ns, TotalNs whole_ns) {
  return whole_ns == 0 ? 0 : static_cast<double>(part_ns) / whole_ns;
}

double ShareVariance(const Weight& part, const Weight& whole) {
  if (whole.ns == 0) return 0;
  // The delta method for part / (part + rest). With equal weights it is p(1 - p) / n.
  const double share = Share(part.ns, whole.ns);
  const double rest_variance = std::max(whole.variance - part.variance, 0.0);
  return ((1 - share) * (1 - share) * part.variance + share * share * rest_variance) / whole.ns /
         whole.ns;
}

double ShareMargin(const Weight& part, const Weight& whole) {
  return 1.96 * std::sqrt(ShareVariance(part, whole));
}

std::vector<Weight> WeighSites(const Profile& profile, const std::function<bool(ThreadId)>& keep) {
  std::vector<Weight> sites(profile.tables().sites.size());
  profile.ForEachTotal([&](const Total& total) {
    if (!keep || keep(total.thread)) sites[Index(total.site)] += {total.weight_ns, total.variance};
  });
  return sites;
}

std::vector<Weight> WeighStacks(const Tables& tables, const std::vector<Weight>& sites) {
  std::vector<Weight> stacks(tables.stacks.size());
  for (size_t id = 0; id < sites.size(); ++id) stacks[Index(tables.sites[id].stack)] += sites[id];
  return stacks;
}

std::vector<Weight> IncludeCallees(const Tables& tables, std::vector<Weight> stacks) {
  for (size_t id = stacks.size() - 1; id > 0; --id) {
    stacks[Index(tables.stacks[id].callers)] += stacks[id];
  }
  return stacks;
}

void WalkStacks(const Tables& tables, const std::vector<Weight>& inclusive,
                const std::function<void(StackId)>& enter,
                const std::function<void(StackId)>& leave) {
  std::vector<StackId> first_callee(inclusive.size());
  std::vector<StackId> next_sibling(inclusive.size());
  for (size_t id = inclusive.size() - 1; id > 0; --id) {
    if (inclusive[id].ns == 0) continue;
    next_sibling[id] =
        std::exchange(first_callee[Index(tables.stacks[id].callers)], static_cast<StackId>(id));
  }
  for (StackId at = first_callee[0]; at != StackId{};) {
    enter(at);
    StackId next = first_callee[Index(at)];
    for (; next == StackId{} && at != StackId{}; at = tables[at].callers) {
      leave(at);
      next = next_sibling[Index(at)];
    }
    at = next;
  }
}

std::vector<Cost> CostByKey(const Tables& tables, const FrameKeys& keys,
                            const std::vector<Weight>& stacks) {
  const std::vector<Weight> inclusive = IncludeCallees(tables, stacks);
  std::vector<Cost> costs(keys.names.size());
  std::vector<uint32_t> times_on_path(costs.size());
  WalkStacks(
      tables, inclusive,
      [&](StackId stack) {
        const uint32_t key = keys[tables[stack].frame];
        costs[key].self += stacks[Index(stack)];
        if (times_on_path[key]++ == 0) costs[key].total += inclusive[Index(stack)];
      },
      [&](StackId stack) { --times_on_path[keys[tables[stack].frame]]; });
  return costs;
}

std::vector<CallEdge> CallEdges(const Tables& tables, const FrameKeys& callers,
                                const FrameKeys& callees, const std::vector<Weight>& stacks) {
  const std::vector<Weight> inclusive = IncludeCallees(tables, stacks);
  std::vector<CallEdge> edges;
  std::vector<uint32_t> times_on_path;
  std::vector<uint32_t> callees_on_path(callees.names.size());
  std::vector<uint32_t> path;
  absl::flat_hash_map<uint64_t, uint32_t> known;
  WalkStacks(
      tables, inclusive,
      [&](StackId stack) {
        const Stack& node = tables[stack];
        const bool outermost = callees_on_path[callees[node.frame]]++ == 0;
        if (node.callers == StackId{}) return;
        const CallEdge edge{callers[tables[node.callers].frame], callees[node.frame]};
        const auto [entry, is_new] =
            known.try_emplace(uint64_t{edge.caller} << 32 | edge.callee, edges.size());
        if (is_new) {
          edges.push_back(edge);
          times_on_path.push_back(0);
        }
        path.push_back(entry->second);
        if (times_on_path[path.back()]++ == 0) edges[path.back()].weight += inclusive[Index(stack)];
        if (outermost) edges[path.back()].outermost_ns += inclusive[Index(stack)].ns;
      },
      [&](StackId stack) {
        --callees_on_path[callees[tables[stack].frame]];
        if (path.empty()) return;
        --times_on_path[path.back()];
        path.pop_back();
      });
  return edges;
}

std::vector<CountedEdge> CountedEdges(const Profile& profile, const FrameKeys& callers,
                                      FrameKeys& functions) {
  if (profile.calls.empty()) return {};
  absl::flat_hash_map<std::string, uint32_t> keys;
  for (size_t key = 0; key < functions.names.size(); ++key) keys.emplace(functions.names[key], key);
  std::map<std::pair<uint32_t, uint32_t>, int64_t> counts;
  for (const CallCount& call : profile.calls) {
    const auto [entry, is_new] =
        keys.try_emplace(profile.tables()[call.function], functions.names.size());
    if (is_new) {
      functions.names.push_back(entry->first);
      functions.examples.emplace_back();
    }
    AddCount(counts[{callers[call.caller], entry->second}], call.count);
  }
  std::vector<CountedEdge> edges;
  edges.reserve(counts.size());
  for (const auto& [ends, count] : counts) edges.push_back({ends.first, ends.second, count});
  return edges;
}

CallTree MergeStacks(const Tables& tables, const FrameKeys& keys,
                     const std::vector<Weight>& inclusive) {
  CallTree tree;
  tree.of_stack.resize(inclusive.size());
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> known;
  for (size_t id = 1; id < inclusive.size(); ++id) {
    if (inclusive[id].ns == 0) continue;
    const Stack& stack = tables.stacks[id];
    const CallTree::Node node{tree.of_stack[Index(stack.callers)], keys[stack.frame]};
    const auto [entry, is_new] = known.try_emplace({node.parent, node.key}, tree.nodes.size());
    if (is_new) tree.nodes.push_back(node);
    tree.of_stack[id] = entry->second;
  }
  return tree;
}

}  // namespace perfd
