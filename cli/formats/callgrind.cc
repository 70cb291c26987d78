#include <map>

#include <fmt/core.h>

#include "base/text.h"
#include "base/version.h"
#include "cli/analysis/aggregate.h"
#include "cli/formats/writers.h"

namespace perfd {
namespace {

// Each name is written once, as "(7) name", and afterwards as "(7)". That also keeps a name that
// starts with a bracket from being read as a number.
class NumberedNames {
 public:
  std::string operator()(const std::string& name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, numbers_.size() + 1);
    if (!is_new) return fmt::format("({})", entry->second);
    return fmt::format("({}) {}", entry->second, name.empty() ? "???" : Printable(name));
  }

 private:
  std::map<std::string, size_t> numbers_;
};

struct LineCosts {
  struct Call {
    TotalNs ns = 0;
    int64_t count = 0;
  };
  TotalNs self_ns = 0;
  std::map<uint32_t, Call> calls;  // by function
};

class CallgrindWriter {
 public:
  explicit CallgrindWriter(const Profile& profile)
      : tables_(profile.tables()), functions_(KeyByFunction(tables_)), lines_(KeyByLine(tables_)) {
    const std::vector<Weight> stacks = WeighStacks(tables_, WeighSites(profile));
    for (size_t id = 1; id < stacks.size(); ++id) {
      if (stacks[id].ns != 0) CostsOf(lines_[tables_.stacks[id].frame]).self_ns += stacks[id].ns;
    }
    AddCalls(stacks);
    for (const CountedEdge& edge : CountedEdges(profile, lines_, functions_)) {
      CostsOf(edge.caller).calls[edge.callee].count = edge.count;
    }
    total_ns_ = Sum(stacks).ns;
  }

  absl::Status Write(std::string_view target, const ByteSink& sink) {
    PERFD_TRY(sink(
        fmt::format("# callgrind format\nversion: 1\ncreator: perfd {}\ncmd: {}\npositions: line\n"
                    "event: ns : Time in nanoseconds\nevents: ns\nsummary: {}\n",
                    Version(), Printable(target), total_ns_)));
    for (const auto& [function, lines] : costs_) PERFD_TRY(sink(FunctionText(function, lines)));
    if (!called_roots_.empty()) PERFD_TRY(sink(RootText()));
    return sink(fmt::format("\ntotals: {}\n", total_ns_));
  }

 private:
  // Readers take a function's inclusive cost to be the sum of the calls of it, if there are any. So
  // a recursive call costs nothing, and a root that is also called needs a caller at the root too.
  void AddCalls(const std::vector<Weight>& stacks) {
    std::vector<bool> is_called(functions_.names.size());
    for (const CallEdge& edge : CallEdges(tables_, lines_, functions_, stacks)) {
      CostsOf(edge.caller).calls[edge.callee].ns = edge.outermost_ns;
      is_called[edge.callee] = true;
    }
    const std::vector<Weight> inclusive = IncludeCallees(tables_, stacks);
    for (size_t id = 1; id < inclusive.size(); ++id) {
      const uint32_t function = functions_[tables_.stacks[id].frame];
      if (tables_.stacks[id].callers == StackId{} && inclusive[id].ns != 0 && is_called[function]) {
        called_roots_[function].ns += inclusive[id].ns;
      }
    }
  }

  std::string RootText() {
    std::string text =
        fmt::format("\nob={}\nfl={}\nfn={}\n0 0\n", objects_(""), files_(""), names_("[root]"));
    return text += CallsText(0, called_roots_);
  }

  std::string CallsText(uint32_t line, const std::map<uint32_t, LineCosts::Call>& calls) {
    std::string text;
    for (const auto& [callee, call] : calls) {
      // Readers take the time of 0 calls for the caller's own, so an unknown count is 1.
      text += Naming("cob", "cfi", "cfn", callee);
      text += fmt::format("calls={} 0\n{} {}\n", std::max<int64_t>(call.count, 1), line, call.ns);
    }
    return text;
  }

  LineCosts& CostsOf(uint32_t line) { return costs_[functions_[lines_.examples[line]]][line]; }

  std::string Naming(std::string_view object, std::string_view file, std::string_view name,
                     uint32_t function) {
    const Frame& frame = tables_[functions_.examples[function]];
    return fmt::format("{}={}\n{}={}\n{}={}\n", object,
                       objects_(tables_[tables_[frame.module].path]), file,
                       files_(tables_[frame.file]), name, names_(functions_.names[function]));
  }

  std::string FunctionText(uint32_t function, const std::map<uint32_t, LineCosts>& lines) {
    std::string text = "\n" + Naming("ob", "fl", "fn", function);
    StringId file = tables_[functions_.examples[function]].file;
    for (const auto& [line, costs] : lines) {
      const Frame& frame = tables_[lines_.examples[line]];
      if (std::exchange(file, frame.file) != frame.file) {
        text += fmt::format("fi={}\n", files_(tables_[file]));
      }
      text += fmt::format("{} {}\n", frame.line, costs.self_ns);
      text += CallsText(frame.line, costs.calls);
    }
    return text;
  }

  const Tables& tables_;
  FrameKeys functions_;
  FrameKeys lines_;
  std::map<uint32_t, std::map<uint32_t, LineCosts>> costs_;  // by function, then line
  std::map<uint32_t, LineCosts::Call> called_roots_;         // by function
  TotalNs total_ns_ = 0;
  NumberedNames objects_;
  NumberedNames files_;
  NumberedNames names_;
};

}  // namespace

absl::Status WriteCallgrind(const Profile& profile, const ExportOptions&, const ByteSink& sink) {
  return CallgrindWriter(profile).Write(TargetLabel(profile.origins), sink);
}

}  // namespace perfd
