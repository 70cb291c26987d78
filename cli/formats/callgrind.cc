#include <map>

#include <fmt/ranges.h>

#include "base/text.h"
#include "base/version.h"
#include "cli/analysis/events.h"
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

// Of time, and then of each event. Readers take those that are left off the end for 0.
class Costs {
 public:
  TotalNs& operator[](size_t column) {
    if (column >= amounts_.size()) amounts_.resize(column + 1);
    return amounts_[column];
  }
  std::string Text() const { return fmt::format("{}", fmt::join(amounts_, " ")); }

 private:
  std::vector<TotalNs> amounts_{0};
};

struct LineCosts {
  struct Call {
    Costs costs;
    int64_t count = 0;
  };
  Costs self;
  std::map<uint32_t, Call> calls;  // by function
};

// The format takes only letters and digits, after a first letter.
std::string EventWord(std::string name) {
  std::erase_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  const bool usable = !name.empty() && std::isalpha(name.front()) != 0 && name != "ns";
  return usable ? name : "event" + name;
}

class CallgrindWriter {
 public:
  explicit CallgrindWriter(const Profile& profile)
      : tables_(profile.tables()), functions_(KeyByFunction(tables_)), lines_(KeyByLine(tables_)) {
    AddColumn("ns", "Time in nanoseconds", WeighSites(profile));
    for (const EventWeights& event : WeighEvents(profile)) {
      const std::string& name = tables_[tables_[event.type].name];
      AddColumn(EventWord(name), name, event.sites);
    }
    for (const CountedEdge& edge : CountedEdges(profile, lines_, functions_)) {
      CostsOf(edge.caller).calls[edge.callee].count = edge.count;
    }
  }

  absl::Status Write(std::string_view target, const ByteSink& sink) {
    PERFD_TRY(sink(fmt::format(
        "# callgrind format\nversion: 1\ncreator: perfd {}\ncmd: {}\npositions: line\n"
        "{}events: {}\nsummary: {}\n",
        Version(), Printable(target), descriptions_, fmt::join(columns_, " "), totals_.Text())));
    for (const auto& [function, lines] : costs_) PERFD_TRY(sink(FunctionText(function, lines)));
    if (!called_roots_.empty()) PERFD_TRY(sink(RootText()));
    return sink(fmt::format("\ntotals: {}\n", totals_.Text()));
  }

 private:
  void AddColumn(const std::string& word, std::string_view description,
                 const std::vector<Weight>& sites) {
    const size_t column = columns_.size();
    columns_.push_back(word);
    descriptions_ += fmt::format("event: {} : {}\n", word, Printable(description));
    const std::vector<Weight> stacks = WeighStacks(tables_, sites);
    for (size_t id = 1; id < stacks.size(); ++id) {
      if (stacks[id].ns != 0)
        CostsOf(lines_[tables_.stacks[id].frame]).self[column] += stacks[id].ns;
    }
    AddCalls(column, stacks);
    totals_[column] = Sum(stacks).ns;
  }

  // Readers take a function's inclusive cost to be the sum of the calls of it, if there are any. So
  // a recursive call costs nothing, and a root that is also called needs a caller at the root too.
  void AddCalls(size_t column, const std::vector<Weight>& stacks) {
    std::vector<bool> is_called(functions_.names.size());
    for (const CallEdge& edge : CallEdges(tables_, lines_, functions_, stacks)) {
      CostsOf(edge.caller).calls[edge.callee].costs[column] = edge.outermost_ns;
      is_called[edge.callee] = true;
    }
    const std::vector<Weight> inclusive = IncludeCallees(tables_, stacks);
    for (size_t id = 1; id < inclusive.size(); ++id) {
      const uint32_t function = functions_[tables_.stacks[id].frame];
      if (tables_.stacks[id].callers == StackId{} && inclusive[id].ns != 0 && is_called[function]) {
        called_roots_[function].costs[column] += inclusive[id].ns;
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
      text += fmt::format("calls={} 0\n{} {}\n", std::max<int64_t>(call.count, 1), line,
                          call.costs.Text());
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
      text += fmt::format("{} {}\n", frame.line, costs.self.Text());
      text += CallsText(frame.line, costs.calls);
    }
    return text;
  }

  const Tables& tables_;
  FrameKeys functions_;
  FrameKeys lines_;
  std::map<uint32_t, std::map<uint32_t, LineCosts>> costs_;  // by function, then line
  std::map<uint32_t, LineCosts::Call> called_roots_;         // by function
  std::vector<std::string> columns_;
  std::string descriptions_;
  Costs totals_;
  NumberedNames objects_;
  NumberedNames files_;
  NumberedNames names_;
};

}  // namespace

absl::Status WriteCallgrind(const Profile& profile, const ExportOptions&, const ByteSink& sink) {
  return CallgrindWriter(profile).Write(TargetLabel(profile.origins), sink);
}

}  // namespace perfd
