// CPython 3.9 to 3.15, with the GIL or free-threaded.

#include <algorithm>

#include "daemon/runtime/python/thread_names.h"
#include "daemon/runtime/python/versions.h"

namespace perfd {
namespace {

constexpr char kEvaluator[] = "_PyEval_EvalFrameDefault";

// An instruction that belongs to no line is given that of the one before.
void Extend(ScriptCode& code, int32_t bytes, uint32_t line) {
  if (code.lines.empty()) code.lines.push_back({0, line});
  if (code.lines.back().line != line) code.lines.push_back({code.lines.back().end, line});
  code.lines.back().end += bytes;
}

// 3.9: pairs of a length, and the signed change of line that follows it.
void ReadLineSteps(std::string_view table, ScriptCode& code) {
  uint32_t line = code.first_line;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    Extend(code, static_cast<uint8_t>(table[0]), line);
    line += static_cast<int8_t>(table[1]);
  }
  code.ExtendTo(INT32_MAX, line);
}

// 3.10: pairs of a length and a signed change of line.
void ReadLinePairs(std::string_view table, ScriptCode& code) {
  constexpr int8_t kNoLine = -128;
  uint32_t line = code.first_line;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    if (const auto change = static_cast<int8_t>(table[1]); change != kNoLine) line += change;
    Extend(code, static_cast<uint8_t>(table[0]), line);
  }
}

// Six bits a byte, the lowest first, and the sign in the lowest of all.
uint32_t SignedVarint(std::string_view bytes) {
  uint32_t value = 0;
  for (size_t i = 0; i < std::min<size_t>(bytes.size(), 5); ++i) {
    value |= (bytes[i] & 0x3fU) << 6 * i;
    if ((bytes[i] & 0x40) == 0) break;
  }
  return value % 2 != 0 ? -(value / 2) : value / 2;
}

// From 3.11: only an entry's first byte has the top bit. It also has the entry's form and length.
void ReadLocations(std::string_view table, ScriptCode& code) {
  constexpr int kOneLine = 10;
  constexpr int kNoColumns = 13;
  constexpr int kLong = 14;
  uint32_t line = code.first_line;
  for (size_t at = 0; at < table.size(); ++at) {
    const auto head = static_cast<uint8_t>(table[at]);
    if (head < 0x80) continue;
    const int form = head >> 3 & 15;
    if (form >= kOneLine && form < kNoColumns) line += form - kOneLine;
    if (form == kNoColumns || form == kLong) line += SignedVarint(table.substr(at + 1));
    Extend(code, 2 * ((head & 7) + 1), line);
  }
}

// Each entry from C has an address among the locals of the native frame that runs it.
void PlaceByLocals(const MixedStack& stack) {
  size_t host = 0;
  size_t placed = 0;
  for (size_t i = 0; i < stack.script.size(); ++i) {
    const perfd_script_frame& entry = stack.script[i].raw;
    if (entry.kind != PERFD_FRAME_ENTRY) continue;
    while (host + 1 < stack.native.size() &&
           (entry.value < stack.native[host].stack_pointer ||
            entry.value >= stack.native[host + 1].stack_pointer)) {
      ++host;
    }
    if (host + 1 >= stack.native.size()) return;
    // What the script's own frame calls is that script, compiled by its interpreter.
    if (stack.whole && placed < i && host > 0 && stack.native[host - 1].mapping->code->anonymous) {
      stack.showing[host - 1] = Showing::kLeftOut;
    }
    for (; placed < i; ++placed) stack.script[placed].host = host;
  }
}

// In 3.9 each frame has a call of the evaluator to itself. The innermost may lack its frame yet, so
// a whole stack is counted from its root.
void PlaceByCounting(const Interpreter& interpreter, const MixedStack& stack) {
  const DefinedSymbol* evaluator = interpreter.Symbol(kEvaluator);
  std::vector<size_t> hosts;
  for (size_t i = 0; i < stack.native.size(); ++i) {
    if (interpreter.IsIn(stack.native[i], evaluator)) hosts.push_back(i);
  }
  const auto is_code = [](const ScriptFrame& it) { return it.raw.kind == PERFD_FRAME_CODE; };
  ptrdiff_t next =
      stack.whole ? std::ssize(hosts) - std::ranges::count_if(stack.script, is_code) : 0;
  for (ScriptFrame& frame : stack.script) {
    if (!is_code(frame)) continue;
    if (next < std::ssize(hosts) && !hosts.empty())
      frame.host = hosts[std::max<ptrdiff_t>(next, 0)];
    ++next;
  }
}

class Python : public Runtime, public LiveRuntime {
 public:
  FrameKind kind() const override { return FrameKind::kPython; }
  const LiveRuntime* live() const override { return this; }
  std::string_view library() const override { return "libpython"; }
  std::vector<std::string> Symbols() const override {
    std::vector<std::string> names = python::VersionSymbols();
    names.emplace_back(kEvaluator);
    return names;
  }

  absl::StatusOr<perfd_interpreter> Recognise(const DefinedSymbols& symbols) const override {
    return python::Recognise(symbols);
  }

  ScriptCode Decode(const perfd_code& raw, const CodeParts& parts) const override {
    const auto text = [&](int part) {
      return TextOfCharacters(parts[part], raw.parts[part].character_bytes);
    };
    ScriptCode code{
        .name = text(PERFD_PART_NAME), .file = text(PERFD_PART_FILE), .first_line = raw.first_line};
    const auto read = raw.version == 9    ? ReadLineSteps
                      : raw.version == 10 ? ReadLinePairs
                                          : ReadLocations;
    read(parts[PERFD_PART_EXTRA], code);
    return code;
  }

  void Place(const Interpreter& interpreter, const MixedStack& stack) const override {
    interpreter.for_probes.version == 9 ? PlaceByCounting(interpreter, stack)
                                        : PlaceByLocals(stack);
  }

  std::unique_ptr<FactReader> NewReader(const Interpreter& interpreter,
                                        const LoadedFile& /*file*/) const override {
    return python::NewThreadNameReader(interpreter);
  }

  // The main thread keeps its program's name.
  const ThreadNameFact* ThreadName(const SampledThread& thread, Facts& facts) const override {
    const perfd_header& header = thread.head.header;
    const uint64_t object = thread.head.script.thread_object;
    if (object == 0 || header.tid == header.pid) return nullptr;
    return facts.Find<ThreadNameFact>(ThreadNameQuestion(0, header, object)).fact;
  }
};

}  // namespace

const Runtime& PythonRuntime() {
  static const Python kPython;
  return kPython;
}

}  // namespace perfd
