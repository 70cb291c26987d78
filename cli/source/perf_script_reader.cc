// The text of `perf script`. A sample is a heading, then its frames from the innermost out:
//
//   shop 41/43 [001] 12.500000:  250000 cpu-clock:u:
//   	    1139 parse+0x10 (/usr/bin/shop)
//     shop.cc:5
//
// Most fields are optional. Without call graphs, the one frame ends the heading's line.
#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/numbers.h"
#include "base/units.h"
#include "cli/source/imported.h"
#include "proto/totals.h"

namespace perfd {
namespace {

struct Heading {
  std::string_view name, pid, tid, seconds, period, event, rest;
};

std::optional<Heading> ParseHeading(std::string_view line) {
  const auto compile = [](std::string_view middle) {
    return RE2(
        fmt::format(R"(\s*(.*?)\s+(-?\d+)(?:/(-?\d+))?(?:\s+\[-?\d+\])?{}(?:\s+(.*))?)", middle),
        RE2::Latin1);
  };
  static const RE2 kTimed = compile(R"(\s+(\d+\.\d+):(?:\s+(?:(\d+)\s+)?([a-zA-Z]\S*):)?)");
  static const RE2 kUntimed = compile(R"(()\s+(?:(\d+)\s+)?([a-zA-Z]\S*):)");
  std::array<re2::StringPiece, 8> parts;
  const auto matches = [&](const RE2& pattern) {
    return pattern.Match({line.data(), line.size()}, 0, line.size(), RE2::ANCHOR_BOTH, parts.data(),
                         parts.size());
  };
  if (!matches(kTimed) && !matches(kUntimed)) return std::nullopt;
  const auto part = [&](size_t i) { return std::string_view(parts[i].data(), parts[i].size()); };
  return Heading{part(1), part(2), part(parts[3].empty() ? 2 : 3), part(4), part(5),
                 part(6), part(7)};
}

enum class PerfMeasure : uint8_t { kClock, kCycles, kOther };

// From a name such as "cpu-clock:pppH" or "cpu_core/cycles/u".
PerfMeasure KindOfEvent(std::string_view event) {
  static const RE2 kClock(R"((cpu|task)-clock([:/].*)?)");
  static const RE2 kCycles(R"(|(\w+/)?(cpu[-_]|ref-)?cycles([:/,].*)?)");
  const re2::StringPiece name(event.data(), event.size());
  if (RE2::FullMatch(name, kClock)) return PerfMeasure::kClock;
  return RE2::FullMatch(name, kCycles) ? PerfMeasure::kCycles : PerfMeasure::kOther;
}

// Cycles become time at the usual speed of the CPU, which the times of a thread's samples show.
class CycleTimer {
 public:
  void Note(ThreadId thread, double seconds, int64_t cycles) {
    const double before = std::exchange(last_seconds_[thread], seconds);
    if (before > 0 && before < seconds) cycle_ns_.push_back((seconds - before) * kSecond / cycles);
  }

  // The median, since a thread that waited between two samples had fewer cycles than its time says.
  std::optional<double> CycleNs() {
    if (cycle_ns_.empty()) return std::nullopt;
    const auto middle = cycle_ns_.begin() + std::ssize(cycle_ns_) / 2;
    std::ranges::nth_element(cycle_ns_, middle);
    return std::min<double>(*middle, kDay);
  }

 private:
  absl::flat_hash_map<ThreadId, double> last_seconds_;
  std::vector<double> cycle_ns_;
};

class PerfScriptParser {
 public:
  PerfScriptParser(const ImportedFile& file, TableBuilder& builder)
      : file_(file), builder_(builder), totals_(file, builder.tables()) {}

  absl::StatusOr<Batch> Parse() && {
    PERFD_TRY(TextLines(file_.bytes).ForEach([&](auto line) { return ParseLine(line); }));
    PERFD_TRY(EndSample());
    if (samples_ == 0) {
      return absl::FailedPreconditionError(fmt::format(
          "it samples '{}', and perfd reads only profiles of time; record with `perf record -g -e "
          "cpu-clock`",
          Excerpt(other_event_)));
    }
    Batch batch{.totals = std::move(totals_).Take()};
    ScaleToTime(batch);
    if (other_samples_ > 0) {
      batch.notices.push_back(fmt::format("{} samples of other events, such as '{}', are left out",
                                          FormatCount(other_samples_), Excerpt(other_event_)));
    }
    return batch;
  }

 private:
  absl::Status ParseLine(std::string_view line) {
    if (!line.starts_with('\t')) {
      if (const std::optional<Heading> heading = ParseHeading(line)) return BeginSample(*heading);
    }
    if (period_ == 0 || AddFrame(Trimmed(line)) || AddSourceLine(line)) {
      return totals_.CheckSize(frames_.size());
    }
    return absl::DataLossError(fmt::format(
        "'{}' is neither a sample nor a frame; run `perf script` with its default fields",
        Excerpt(line)));
  }

  absl::Status BeginSample(const Heading& heading) {
    PERFD_TRY(EndSample());
    if (heading.event.starts_with("PERF_RECORD_") || heading.rest.starts_with("PERF_RECORD_")) {
      return absl::OkStatus();
    }
    const PerfMeasure kind = KindOfEvent(heading.event);
    if (samples_ == 0 && kind != PerfMeasure::kOther) event_ = heading.event;
    // A CPU with two kinds of core counts the cycles of each under its own name.
    if (kind == PerfMeasure::kOther || kind != KindOfEvent(event_) ||
        (kind == PerfMeasure::kClock && heading.event != event_)) {
      ++other_samples_;
      other_event_ = heading.event;
      return absl::OkStatus();
    }
    const auto id = [](std::string_view text) {
      return std::max(NumberIn<int32_t>(text).value_or(0), 0);
    };
    const StringId name = builder_.Add(heading.name);
    const StringId process_name = process_names_.try_emplace(id(heading.pid), name).first->second;
    const Process process{.pid = id(heading.pid),
                          .name = heading.pid == heading.tid ? name : process_name};
    thread_ = builder_.Add(Thread{builder_.Add(process), id(heading.tid), name});
    period_ = std::max<int64_t>(NumberIn<int64_t>(heading.period).value_or(1), 1);
    in_ns_ = kind == PerfMeasure::kClock && !heading.period.empty();
    if (!in_ns_) timer_.Note(thread_, NumberIn<double>(heading.seconds).value_or(0), period_);
    ++samples_;
    AddFrame(heading.rest);
    return absl::OkStatus();
  }

  // "1139 parse+0x10 (/usr/bin/shop)"
  bool AddFrame(std::string_view text) {
    const size_t space = std::min(text.find(' '), text.size());
    const std::optional<uint64_t> address = NumberIn<uint64_t>(text.substr(0, space), 16);
    if (!address) return false;
    text = text.substr(space);
    std::string_view module;
    if (const size_t open = StartOfModule(text); open != text.npos) {
      module = text.substr(open + 2, text.size() - open - 3);
      text = text.substr(0, open);
    }
    text = Trimmed(text.substr(0, text.rfind("+0x")));
    const bool named = !text.empty() && text != "[unknown]";
    Frame& frame = frames_.emplace_back(named ? ImportedFrame(text, builder_) : Frame{});
    frame.inlined = module == "inlined";
    if (module.starts_with("[kernel") || static_cast<int64_t>(*address) >> 48 == -1) {
      frame.kind = FrameKind::kKernel;
    } else if (module.starts_with("/tmp/perf-") && module.ends_with(".map")) {
      frame.kind = FrameKind::kJit;
    } else if (!named) {
      frame.offset = *address;
    }
    if (!frame.inlined && module != "[unknown]") {
      frame.module = builder_.Add(Module{builder_.Add(module)});
    }
    return true;
  }

  // Both a path and a C++ name can hold brackets: "f(void (*)(int)) (/bin/x (deleted))".
  static size_t StartOfModule(std::string_view text) {
    if (!text.ends_with(')')) return text.npos;
    const size_t path = std::min(text.find(" (/"), text.find(" (["));
    return path != text.npos ? path : text.rfind(" (");
  }

  // "  shop.cc:5", or with no line, "  libc.so.6[2724a]".
  bool AddSourceLine(std::string_view line) {
    if (frames_.empty() || !line.starts_with("  ")) return false;
    constexpr std::string_view kInlined = " (inlined)";
    Frame& frame = frames_.back();
    if (line.ends_with(kInlined)) {
      frame.inlined = true;
      line.remove_suffix(kInlined.size());
    }
    const size_t colon = line.rfind(':');
    frame.line = NumberIn<uint32_t>(line.substr(colon + 1)).value_or(0);
    if (frame.line != 0) frame.file = builder_.Add(Trimmed(line.substr(0, colon)));
    return true;
  }

  absl::Status EndSample() {
    if (period_ == 0) return absl::OkStatus();
    const Tables& tables = builder_.tables();
    Site site;
    for (; !frames_.empty(); frames_.pop_back()) {
      Frame& frame = frames_.back();
      frame.inlined = frame.inlined && site.stack != StackId{};
      if (frame.inlined) frame.module = tables[tables[site.stack].frame].module;
      site.stack = builder_.Add(Stack{site.stack, builder_.Add(frame)});
    }
    const Sample sample{0, std::exchange(period_, 0), thread_, builder_.Add(site)};
    return totals_.Add(TotalOf(tables, sample));
  }

  void ScaleToTime(Batch& batch) {
    const std::optional<double> cycle_ns = in_ns_ ? 1 : timer_.CycleNs();
    double periods = 0;
    for (const Total& total : batch.totals) periods += static_cast<double>(total.weight_ns);
    const double scale = cycle_ns.value_or(1.0 * file_.count_ns * samples_ / periods);
    for (Total& total : batch.totals) {
      total.weight_ns = static_cast<TotalNs>(std::clamp(
          std::round(static_cast<double>(total.weight_ns) * scale), 1.0, kMaxImportedNs));
      total.longest_ns = 0;
      total.variance *= scale * scale;
      total.squares *= scale * scale;
    }
    batch.health.period_ns = std::clamp<double>(periods * scale / samples_, 1, kDay);
    if (in_ns_) return;
    batch.notices.push_back(
        cycle_ns
            ? fmt::format(
                  "the samples have no length, so each is taken as about {}, going by their times",
                  FormatDuration(batch.health.period_ns))
            : UnitlessNotice(file_.count_ns));
  }

  const ImportedFile& file_;
  TableBuilder& builder_;
  ImportedTotals totals_;
  std::map<int32_t, StringId> process_names_;
  CycleTimer timer_;
  std::string_view event_;  // the first that measures time
  bool in_ns_ = false;      // its periods are
  int64_t samples_ = 0;
  std::string_view other_event_;
  int64_t other_samples_ = 0;

  // The sample that is being read. It has no period if it is being skipped.
  int64_t period_ = 0;
  ThreadId thread_{};
  std::vector<Frame> frames_;
};

}  // namespace

bool BeginsPerfSample(std::string_view line) {
  const std::optional<Heading> heading = ParseHeading(line);
  const bool ends_in_count =
      NumberIn<double>(line.substr(line.find_last_of(" \t") + 1)).has_value();
  return heading && (!heading->seconds.empty() || !ends_in_count);
}

absl::StatusOr<Batch> ReadPerfScript(const ImportedFile& file, TableBuilder& builder) {
  return PerfScriptParser(file, builder).Parse();
}

}  // namespace perfd
