#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/analysis/aggregate.h"
#include "cli/formats/writers.h"

namespace perfd {
namespace {

// GraphViz takes minutes over larger graphs, and nobody can read them.
constexpr size_t kMaxNodes = 80;
constexpr size_t kMaxEdges = 200;
constexpr size_t kNodeNameColumns = 60;

std::string DotText(std::string_view text) {
  std::string escaped;
  for (const char c : Printable(text)) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c == '&' ? std::string("&amp;") : std::string(1, c);
  }
  return escaped;
}

struct Arrow {
  TotalNs ns = 0;
  int64_t calls = 0;
  bool direct = false;
};

class DotWriter {
 public:
  DotWriter(const Profile& profile, bool by_module)
      : profile_(profile),
        keys_((by_module ? KeyByModule : KeyByFunction)(profile.tables())),
        counted_(by_module ? std::vector<CountedEdge>() : CountedEdges(profile, keys_, keys_)) {
    const std::vector<Weight> stacks = WeighStacks(profile.tables(), WeighSites(profile));
    total_ns_ = Sum(stacks).ns;
    costs_ = CostByKey(profile.tables(), keys_, stacks);
    ChooseNodes();
    for (const CallEdge& edge : CallEdges(profile.tables(), keys_, keys_, stacks)) {
      if (!shown_[edge.caller] || !shown_[edge.callee]) continue;
      arrows_[{edge.caller, edge.callee}].direct = true;
    }
    WeighArrows(stacks, by_module);
  }

  std::string Text() const {
    std::string text = fmt::format(
        "digraph perfd {{\n  label=\"{}\\n{} in all ({} ns)\"; labelloc=t; fontname=sans;\n"
        "  node [shape=box, style=\"filled,rounded\", fontname=sans];\n"
        "  edge [fontname=sans, fontsize=10];\n",
        DotText(ShortName(TargetLabel(profile_.origins), 100)), FormatDuration(total_ns_),
        total_ns_);
    for (size_t key = 0; key < shown_.size(); ++key) {
      if (shown_[key]) text += NodeText(key);
    }
    return text + ArrowsText() + "}\n";
  }

 private:
  void ChooseNodes() {
    std::vector<uint32_t> order(costs_.size());
    std::iota(order.begin(), order.end(), 0);
    // Own time counts extra, so that a deep chain of callers cannot crowd out the work.
    std::ranges::stable_sort(order, std::greater(), [&](uint32_t key) {
      return costs_[key].total.ns + 10.0 * costs_[key].self.ns;
    });
    shown_.resize(costs_.size());
    for (size_t i = 0; i < std::min(order.size(), kMaxNodes); ++i) {
      shown_[order[i]] = costs_[order[i]].total.ns > 0;
    }
    for (const CountedEdge& edge : counted_) shown_[edge.caller] = shown_[edge.callee] = true;
  }

  // An arrow passes over the nodes that are left out.
  void WeighArrows(const std::vector<Weight>& stacks, bool by_module) {
    Tables shown{.stacks = profile_.tables().stacks};
    std::vector<StackId> nearest_shown(stacks.size());
    std::vector<Weight> weights(stacks.size());
    for (size_t id = 1; id < stacks.size(); ++id) {
      Stack& node = shown.stacks[id];
      node.callers = nearest_shown[Index(node.callers)];
      nearest_shown[id] = shown_[keys_[node.frame]] ? static_cast<StackId>(id) : node.callers;
      weights[Index(nearest_shown[id])] += stacks[id];
    }
    for (const CallEdge& edge : CallEdges(shown, keys_, keys_, weights)) {
      if (by_module && edge.caller == edge.callee) continue;
      arrows_[{edge.caller, edge.callee}].ns = edge.weight.ns;
    }
    for (const CountedEdge& edge : counted_) {
      Arrow& arrow = arrows_[{edge.caller, edge.callee}];
      arrow = {arrow.ns, edge.count, true};
    }
  }

  std::string NodeText(size_t key) const {
    const Cost& cost = costs_[key];
    const double self = Share(cost.self.ns, total_ns_);
    const double total = Share(cost.total.ns, total_ns_);
    return fmt::format(
        "  n{} [label=\"{}\\nself {} ({:.1f}%)\\ntotal {} ({:.1f}%)\", fontsize={:.0f}, "
        "fillcolor=\"0.05 {:.3f} 1\", self_ns={}, total_ns={}];\n",
        key, DotText(ShortName(keys_.names[key], kNodeNameColumns)), FormatDuration(cost.self.ns),
        100 * self, FormatDuration(cost.total.ns), 100 * total, 10 + 20 * std::sqrt(self),
        0.6 * total, cost.self.ns, cost.total.ns);
  }

  std::string ArrowsText() const {
    std::vector<std::pair<std::pair<uint32_t, uint32_t>, Arrow>> arrows(arrows_.begin(),
                                                                        arrows_.end());
    std::ranges::stable_sort(arrows, std::greater(), [](auto& entry) { return entry.second.ns; });
    std::string text;
    size_t rank = 0;
    for (const auto& [ends, arrow] : arrows) {
      if (arrow.calls == 0 && (arrow.ns == 0 || rank++ >= kMaxEdges)) continue;
      const std::string calls =
          arrow.calls == 0 ? "" : fmt::format("\\n{} calls", FormatCount(arrow.calls));
      text += fmt::format("  n{} -> n{} [label=\" {}{}\", penwidth={:.1f}, style={}{}];\n",
                          ends.first, ends.second, FormatDuration(arrow.ns), calls,
                          1 + 5 * Share(arrow.ns, total_ns_), arrow.direct ? "solid" : "dashed",
                          arrow.calls == 0 ? "" : fmt::format(", calls={}", arrow.calls));
    }
    return text;
  }

  const Profile& profile_;
  FrameKeys keys_;
  std::vector<CountedEdge> counted_;
  std::vector<Cost> costs_;
  TotalNs total_ns_ = 0;
  std::vector<bool> shown_;
  std::map<std::pair<uint32_t, uint32_t>, Arrow> arrows_;
};

}  // namespace

absl::Status WriteDot(const Profile& profile, const ExportOptions& options, const ByteSink& sink) {
  return sink(DotWriter(profile, options.by_module).Text());
}

}  // namespace perfd
