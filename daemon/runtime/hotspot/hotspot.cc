// HotSpot 11, 17, 21 and 25. It has no walker: the daemon unwinds its frames in the copied stack.

#include <algorithm>

#include <fmt/ranges.h>

#include "base/units.h"
#include "daemon/runtime/hotspot/steps.h"
#include "daemon/runtime/hotspot/thread_names.h"
#include "daemon/unwind/frame_state.h"

namespace perfd {
namespace hotspot {
namespace {

constexpr int kVersions[] = {11, 17, 21, 25};

// Counters that change when compiled methods are freed: by the sweeper until JDK 19, and then by
// the collector. Only libjvm.so's symbol table has them.
constexpr const char* kFreeingCounters[] = {"_ZN14NMethodSweeper11_traversalsE",
                                            "_ZN14NMethodSweeper28_total_nof_methods_reclaimedE",
                                            "_ZN9CodeCache9_gc_epochE"};
constexpr int64_t kFreeingLastsNs = 2 * kSecond;  // after one of them has changed

absl::Status UnknownJvm(std::string_view what) {
  return Unsupported(what, fmt::format("HotSpot {}", fmt::join(kVersions, ", ")));
}

// The address of one of the counters that jstat shows, or 0. They are a prologue and then entries,
// in a format that other programs depend on.
uint64_t FindCounter(TargetMemory& memory, uint64_t prologue, std::string_view name) {
  constexpr uint64_t kFirstEntry = 24, kEntries = 28, kName = 4, kData = 16;
  constexpr uint32_t kMostEntries = 4096;
  uint64_t entry = prologue + memory.At<uint32_t>(prologue + kFirstEntry);
  for (uint32_t left = std::min(memory.At<uint32_t>(prologue + kEntries), kMostEntries); left > 0;
       --left, entry += memory.At<uint32_t>(entry)) {
    if (memory.Text(entry + memory.At<uint32_t>(entry + kName), 2 * name.size()) == name) {
      return entry + memory.At<uint32_t>(entry + kData);
    }
  }
  return 0;
}

class Reader : public FactReader {
 public:
  Reader(DefinedSymbols symbols, uint64_t bias) : symbols_(std::move(symbols)), bias_(bias) {}

  std::shared_ptr<const Fact> Read(TargetMemory& memory, const Question& question) override {
    if (!jvm_ && problem_.empty()) Open(memory);
    // With no heaps, no address is asked about, and so nothing waits.
    if (!problem_.empty()) {
      if (question.kind == kCodeMap) return std::make_shared<CodeMapFact>();
      return question.kind == kThreadName ? std::make_shared<ThreadNameFact>() : nullptr;
    }
    if (!jvm_) return nullptr;
    switch (question.kind) {
      case kCodeMap:
        unloaded_ = FindCounter(memory, memory.At(jvm_->counters), "java.cls.unloadedClasses");
        return jvm_->code.ReadMap(memory);
      case kCode:
        return jvm_->code.Read(memory, question.subject, jvm_->methods);
      case kMethod:
        return jvm_->methods.Read(memory, question.subject);
      default:
        return jvm_->threads.Read(memory, question.hint, jvm_->methods);
    }
  }

  // The memory of an unloaded class goes to the next one, often with the same layout.
  uint64_t Epoch(TargetMemory& memory) override {
    if (!jvm_) return 0;
    jvm_->threads.ForgetThreads();
    const uint64_t epoch = memory.At(unloaded_);
    jvm_->methods.NoteLook(std::exchange(epoch_, epoch) != epoch);
    return epoch;
  }

  uint64_t Generation(TargetMemory& memory) override {
    uint64_t generation = 0;
    for (const char* name : kFreeingCounters) {
      const auto counter = symbols_.find(name);
      if (counter != symbols_.end())
        generation += 1 + memory.At<uint32_t>(bias_ + counter->second.address);
    }
    if (std::exchange(generation_, generation) != generation)
      freeing_until_ns_ = MonotonicNs() + kFreeingLastsNs;
    return MonotonicNs() < freeing_until_ns_ ? 0 : generation;
  }

  std::string problem() const override { return problem_; }

 private:
  struct Jvm {
    Jvm(Tables& tables, int version)
        : counters(tables.Need({"PerfMemory::_prologue"})),
          methods(tables, version),
          code(tables, version),
          threads(tables, version) {}

    const uint64_t counters;
    Methods methods;
    CodeCache code;
    ThreadNames threads;
  };

  void Open(TargetMemory& memory) {
    Tables tables(memory, symbols_, bias_);
    const auto version =
        memory.At<int32_t>(tables.Need({"Abstract_VM_Version::_vm_major_version"}));
    if (tables.empty() || (version == 0 && tables.missing().empty())) return;  // it is starting
    jvm_.emplace(tables, version);
    if (std::ranges::count(kVersions, version) == 0) {
      problem_ = Message(UnknownJvm(fmt::format("HotSpot {}", version)));
    } else if (!IsTriedHere("java", version)) {
      problem_ = Message(UntriedHere());
    } else if (!tables.missing().empty()) {
      problem_ = Message(UnknownJvm("a HotSpot without " + tables.missing()));
    }
    if (!problem_.empty()) jvm_.reset();
  }

  const DefinedSymbols symbols_;
  const uint64_t bias_;
  std::optional<Jvm> jvm_;
  uint64_t unloaded_ = 0;  // the counter's address
  uint64_t epoch_ = 0;
  uint64_t generation_ = 0;
  int64_t freeing_until_ns_ = 0;
  std::string problem_;
};

class HotSpot : public Runtime, public LiveRuntime {
 public:
  FrameKind kind() const override { return FrameKind::kJava; }
  bool has_walker() const override { return false; }
  bool IsLauncher(std::string_view file) const override { return file == "libjli.so"; }
  const LiveRuntime* live() const override { return this; }
  std::string_view library() const override { return "libjvm"; }
  std::vector<std::string> Symbols() const override {
    std::vector<std::string> names = Tables::Symbols();
    names.insert(names.end(), std::begin(kFreeingCounters), std::end(kFreeingCounters));
    names.emplace_back("JNI_CreateJavaVM");
    return names;
  }

  // Its version is known only to a living process.
  absl::StatusOr<perfd_interpreter> Recognise(const DefinedSymbols& symbols) const override {
    if (symbols.contains("gHotSpotVMStructs")) return perfd_interpreter{.read_soon = 1};
    if (symbols.contains("JNI_CreateJavaVM")) return UnknownJvm("a JVM other than HotSpot");
    return absl::NotFoundError("");
  }

  // The JVM's own frames matter below Java's, where they say what it does for that code.
  void Place(const Interpreter&, const MixedStack& stack) const override {
    size_t innermost = stack.native.size();
    for (const ScriptFrame& frame : stack.script) {
      if (!frame.host) continue;
      stack.showing[*frame.host] = Showing::kLeftOut;
      if (frame.code != nullptr) innermost = std::min(innermost, *frame.host);
    }
    std::ranges::replace(stack.showing.first(innermost), Showing::kHidden, Showing::kShown);
  }

  std::unique_ptr<FactReader> NewReader(const Interpreter& interpreter,
                                        const LoadedFile& file) const override {
    return std::make_unique<Reader>(interpreter.symbols, file.bias);
  }

  void Foresee(const SampledThread& thread, Facts& facts) const override {
    if (const CodeMapFact* map = facts.Find<CodeMapFact>({kCodeMap}).fact) {
      hotspot::Foresee(*map, thread, facts);
    }
  }

  std::optional<Cut> Step(const SampledThread& thread, Facts& facts, FrameState& state,
                          std::span<NativeFrame> native, bool in_caller,
                          std::vector<ScriptFrame>& script) const override {
    const CodeMapFact* map = facts.Find<CodeMapFact>({kCodeMap}).fact;
    if (map == nullptr || !map->Holds(state[kProgramCounter])) return std::nullopt;
    return hotspot::Step(*map, thread, facts, state, native, in_caller, script);
  }

  const ThreadNameFact* ThreadName(const SampledThread& thread, Facts& facts) const override {
    const uint64_t stack_pointer = thread.user.registers[kStackPointer];
    return facts
        .Find<ThreadNameFact>(ThreadNameQuestion(kThreadName, thread.head.header, stack_pointer))
        .fact;
  }
};

}  // namespace
}  // namespace hotspot

const Runtime& HotSpotRuntime() {
  static const hotspot::HotSpot kHotSpot;
  return kHotSpot;
}

}  // namespace perfd
