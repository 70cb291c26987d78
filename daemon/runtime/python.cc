// CPython 3.10 to 3.14.

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "bpf/runtimes/python_layout.h"
#include "daemon/runtime/runtime.h"

namespace perfd {
namespace {

constexpr int kOldestPython = 10;

// As tests/live/runtime/programs/python_layout.c finds them in each version's headers.
// clang-format off
constexpr perfd_python_layout kPythonLayouts[] = {
  {  // 3.10
    .thread_id = 176, .thread_interpreter = 16, .thread_frame = 24, .thread_cframe = 48,
    .thread_next = 8, .interpreter_threads = 8, .interpreter_runtime = 16,
    .runtime_interpreters = 32, .cframe_previous = 8, .frame_bytes = 100, .frame_previous = 24,
    .frame_code = 32, .frame_position = 96, .code_bytes = 176, .code_name = 112, .code_file = 104,
    .code_lines = 120, .code_first_line = 40, .ascii_bytes = 48, .compact_bytes = 72,
    .interpreter_gil = 16, .gil_offset = 352, .gil_bytes = 208, .frame_values = 64,
    .frame_generator = 88, .generator_name = 48, .function_bytes = 128, .function_code = 48,
    .function_name = 40,
  },
  {  // 3.11
    .thread_id = 152, .thread_interpreter = 16, .thread_cframe = 56, .thread_next = 8,
    .interpreter_threads = 16, .interpreter_runtime = 40, .runtime_interpreters = 40,
    .cframe_frame = 8, .cframe_previous = 16, .frame_bytes = 70, .frame_previous = 48,
    .frame_code = 32, .frame_position = 56, .frame_is_entry = 68, .code_bytes = 184,
    .code_name = 128, .code_file = 112, .code_lines = 136, .code_first_line = 72,
    .code_first_traceable = 168, .ascii_bytes = 48, .compact_bytes = 72, .interpreter_gil = 40,
    .gil_offset = 360, .gil_bytes = 208,
  },
  {  // 3.12
    .thread_id = 136, .thread_interpreter = 16, .thread_cframe = 56, .thread_next = 8,
    .interpreter_threads = 72, .interpreter_runtime = 96, .runtime_interpreters = 40,
    .cframe_previous = 8, .frame_bytes = 71, .frame_previous = 8, .frame_position = 56,
    .frame_owner = 70, .first_c_owner = 3, .code_bytes = 192, .code_name = 128, .code_file = 112,
    .code_lines = 136, .code_first_line = 68, .code_version = 92, .code_first_traceable = 176,
    .ascii_bytes = 40, .compact_bytes = 56, .interpreter_gil = 384, .gil_bytes = 208,
  },
  {  // 3.13
    .thread_id = 152, .thread_interpreter = 16, .thread_frame = 72, .thread_next = 8,
    .interpreter_next = 7264, .interpreter_threads = 7344, .interpreter_runtime = 7376,
    .runtime_interpreters = 632, .frame_bytes = 71, .frame_previous = 8, .frame_position = 56,
    .frame_owner = 70, .first_c_owner = 3, .code_bytes = 200, .code_name = 128, .code_file = 112,
    .code_lines = 136, .code_first_line = 68, .code_version = 92, .code_first_traceable = 184,
    .ascii_bytes = 40, .compact_bytes = 56, .interpreter_gil = 16, .gil_bytes = 208,
  },
  {  // 3.14
    .thread_id = 152, .thread_interpreter = 16, .thread_frame = 72, .thread_next = 8,
    .interpreter_next = 7272, .interpreter_threads = 7344, .interpreter_runtime = 7384,
    .runtime_interpreters = 808, .frame_bytes = 75, .frame_previous = 8, .frame_position = 56,
    .frame_owner = 74, .first_c_owner = 3, .code_bytes = 208, .code_name = 128, .code_file = 112,
    .code_lines = 136, .code_first_line = 68, .code_version = 92, .code_first_traceable = 192,
    .ascii_bytes = 40, .compact_bytes = 56, .interpreter_gil = 16, .gil_bytes = 208,
  },
};
// clang-format on

// An instruction that belongs to no line is given that of the one before.
void Extend(ScriptCode& code, int32_t bytes, uint32_t line) {
  if (code.lines.empty()) code.lines.push_back({0, line});
  if (code.lines.back().line != line) code.lines.push_back({code.lines.back().end, line});
  code.lines.back().end += bytes;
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

absl::Status UnknownPython(std::string_view what) {
  return absl::UnimplementedError(
      fmt::format("is {}, so its stacks have only native frames; perfd reads CPython 3.{} to 3.{}",
                  what, kOldestPython, kOldestPython + std::size(kPythonLayouts) - 1));
}

class Python : public Runtime {
 public:
  FrameKind kind() const override { return FrameKind::kPython; }
  std::string_view library() const override { return "libpython"; }
  std::vector<std::string> Symbols() const override {
    return {"PyEval_EvalCode", "Py_Version", "Py_NewRef", "_Py_DecRefShared"};
  }

  absl::StatusOr<perfd_interpreter> Recognise(const DefinedSymbols& symbols) const override {
    if (!symbols.contains("PyEval_EvalCode")) return absl::NotFoundError("");
    // Py_NewRef came with 3.10, and Py_Version with 3.11.
    const auto found = symbols.find("Py_Version");
    if (found == symbols.end() && !symbols.contains("Py_NewRef")) {
      return UnknownPython("a Python older than 3.10");
    }
    const uint32_t version = found == symbols.end() ? 0x030a00f0 : found->second.first_bytes;
    const uint16_t minor = version >> 16 & 0xff;
    const std::string name = fmt::format("Python {}.{}", version >> 24, minor);
    const size_t index = minor - kOldestPython;
    if (version >> 24 != 3 || index >= std::size(kPythonLayouts)) return UnknownPython(name);
    if ((version & 0xf0) < 0xc0) return UnknownPython("an alpha or beta of " + name);
    if (symbols.contains("_Py_DecRefShared")) return UnknownPython("a free-threaded " + name);
    return InterpreterOf(minor, kPythonLayouts[index]);
  }

  ScriptCode Decode(const perfd_code& raw, const CodeParts& parts) const override {
    const auto text = [&](int part) {
      return TextOfCharacters(parts[part], raw.parts[part].character_bytes);
    };
    ScriptCode code{
        .name = text(PERFD_PART_NAME), .file = text(PERFD_PART_FILE), .first_line = raw.first_line};
    (raw.version == kOldestPython ? ReadLinePairs : ReadLocations)(parts[PERFD_PART_EXTRA], code);
    return code;
  }

  // Each entry from C has an address among the locals of the native frame that runs it.
  void Place(const Interpreter&, const MixedStack& stack) const override {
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
};

}  // namespace

const Runtime& PythonRuntime() {
  static const Python kPython;
  return kPython;
}

}  // namespace perfd
