#include "daemon/runtime/python/versions.h"

#include <fmt/format.h>

namespace perfd::python {
namespace {

constexpr int kOldest = 9;
constexpr int kOldestFreeThreaded = 13;

// As tests/live/runtime/programs/python_layout.c finds them in each version's headers.
// clang-format off
constexpr perfd_python_layout kLayouts[] = {
  {  // 3.9
    .thread_id = 176, .thread_interpreter = 16, .thread_frame = 24, .thread_next = 8,
    .interpreter_threads = 8, .interpreter_runtime = 16, .runtime_interpreters = 32,
    .frame_bytes = 108, .frame_previous = 24, .frame_code = 32, .frame_position = 104,
    .code_bytes = 176, .code_name = 112, .code_file = 104, .code_lines = 120, .code_first_line = 40,
    .ascii_bytes = 48, .compact_bytes = 72, .interpreter_gil = 16, .gil_offset = 352,
    .gil_bytes = 208, .gil_holder = 8, .str_kind_bit = 2, .frame_locals = 360, .type_keys = 864,
    .frame_values = 64, .frame_generator = 96, .generator_name = 56, .function_bytes = 120,
    .function_code = 16, .function_name = 104,
  },
  {  // 3.10
    .thread_id = 176, .thread_interpreter = 16, .thread_frame = 24, .thread_cframe = 48,
    .thread_next = 8, .interpreter_threads = 8, .interpreter_runtime = 16,
    .runtime_interpreters = 32, .cframe_previous = 8, .frame_bytes = 100, .frame_previous = 24,
    .frame_code = 32, .frame_position = 96, .code_bytes = 176, .code_name = 112, .code_file = 104,
    .code_lines = 120, .code_first_line = 40, .ascii_bytes = 48, .compact_bytes = 72,
    .interpreter_gil = 16, .gil_offset = 352, .gil_bytes = 208, .gil_holder = 8, .str_kind_bit = 2,
    .frame_locals = 352, .type_keys = 872, .frame_values = 64, .frame_generator = 88,
    .generator_name = 48, .function_bytes = 128, .function_code = 48, .function_name = 40,
  },
  {  // 3.11
    .thread_id = 152, .thread_interpreter = 16, .thread_cframe = 56, .thread_next = 8,
    .interpreter_threads = 16, .interpreter_runtime = 40, .runtime_interpreters = 40,
    .cframe_frame = 8, .cframe_previous = 16, .frame_bytes = 70, .frame_previous = 48,
    .frame_code = 32, .frame_position = 56, .frame_is_entry = 68, .code_bytes = 184,
    .code_name = 128, .code_file = 112, .code_lines = 136, .code_first_line = 72,
    .code_first_traceable = 168, .ascii_bytes = 48, .compact_bytes = 72, .interpreter_gil = 40,
    .gil_offset = 360, .gil_bytes = 208, .gil_holder = 8, .str_kind_bit = 2, .frame_locals = 72,
    .type_keys = 872,
  },
  {  // 3.12
    .thread_id = 136, .thread_interpreter = 16, .thread_cframe = 56, .thread_next = 8,
    .interpreter_threads = 72, .interpreter_runtime = 96, .runtime_interpreters = 40,
    .cframe_previous = 8, .frame_bytes = 71, .frame_previous = 8, .frame_position = 56,
    .frame_owner = 70, .first_c_owner = 3, .code_bytes = 192, .code_name = 128, .code_file = 112,
    .code_lines = 136, .code_first_line = 68, .code_version = 92, .code_first_traceable = 176,
    .ascii_bytes = 40, .compact_bytes = 56, .interpreter_gil = 384, .gil_bytes = 208,
    .gil_holder = 8, .str_kind_bit = 2, .frame_locals = 72, .type_keys = 880,
  },
  {  // 3.13
    .thread_id = 152, .thread_interpreter = 16, .thread_frame = 72, .thread_next = 8,
    .interpreter_next = 7264, .interpreter_threads = 7344, .interpreter_runtime = 7376,
    .runtime_interpreters = 632, .frame_bytes = 71, .frame_previous = 8, .frame_position = 56,
    .frame_owner = 70, .first_c_owner = 3, .code_bytes = 200, .code_name = 128, .code_file = 112,
    .code_lines = 136, .code_first_line = 68, .code_version = 92, .code_first_traceable = 184,
    .ascii_bytes = 40, .compact_bytes = 56, .interpreter_gil = 16, .gil_bytes = 208,
    .gil_holder = 8, .str_kind_bit = 2, .frame_locals = 72, .type_keys = 880,
  },
  {  // 3.14
    .thread_id = 152, .thread_interpreter = 16, .thread_frame = 72, .thread_next = 8,
    .interpreter_next = 7272, .interpreter_threads = 7344, .interpreter_runtime = 7384,
    .runtime_interpreters = 808, .frame_bytes = 75, .frame_previous = 8, .frame_position = 56,
    .frame_owner = 74, .first_c_owner = 3, .code_bytes = 208, .code_name = 128, .code_file = 112,
    .code_lines = 136, .code_first_line = 68, .code_version = 92, .code_first_traceable = 192,
    .ascii_bytes = 40, .compact_bytes = 56, .interpreter_gil = 16, .gil_bytes = 208,
    .gil_holder = 8, .str_kind_bit = 2, .frame_locals = 80, .type_keys = 880,
  },
  {  // 3.15
    .thread_id = 176, .thread_interpreter = 16, .thread_frame = 72, .thread_next = 8,
    .interpreter_next = 7264, .interpreter_threads = 7336, .interpreter_runtime = 7376,
    .runtime_interpreters = 936, .frame_bytes = 75, .frame_previous = 8, .frame_position = 56,
    .frame_owner = 74, .first_c_owner = 3, .code_bytes = 208, .code_name = 128, .code_file = 112,
    .code_lines = 136, .code_first_line = 68, .code_version = 92, .code_first_traceable = 192,
    .ascii_bytes = 40, .compact_bytes = 56, .interpreter_gil = 16, .gil_bytes = 208,
    .gil_holder = 8, .str_kind_bit = 2, .frame_locals = 80, .type_keys = 888,
  },
};
constexpr perfd_python_layout kFreeThreadedLayouts[] = {
  {  // 3.13t
    .thread_id = 152, .thread_interpreter = 16, .thread_frame = 72, .thread_next = 8,
    .interpreter_next = 7264, .interpreter_threads = 7344, .interpreter_runtime = 7376,
    .runtime_interpreters = 632, .frame_bytes = 71, .frame_previous = 8, .frame_position = 56,
    .frame_owner = 70, .first_c_owner = 3, .code_bytes = 216, .code_name = 144, .code_file = 128,
    .code_lines = 152, .code_first_line = 84, .code_version = 108, .code_first_traceable = 200,
    .ascii_bytes = 56, .compact_bytes = 72, .interpreter_gil = 16, .gil_bytes = 216,
    .gil_holder = 16, .object_extra = 16, .str_kind_bit = 2, .frame_locals = 72, .type_keys = 896,
  },
  {  // 3.14t
    .thread_id = 152, .thread_interpreter = 16, .thread_frame = 72, .thread_next = 8,
    .interpreter_next = 7272, .interpreter_threads = 7344, .interpreter_runtime = 7384,
    .runtime_interpreters = 808, .frame_bytes = 79, .frame_previous = 8, .frame_position = 56,
    .frame_owner = 78, .first_c_owner = 3, .code_bytes = 232, .code_name = 144, .code_file = 128,
    .code_lines = 152, .code_first_line = 84, .code_version = 108, .code_first_traceable = 208,
    .ascii_bytes = 56, .compact_bytes = 72, .interpreter_gil = 16, .gil_bytes = 216,
    .gil_holder = 16, .object_extra = 16, .str_kind_bit = 8, .frame_copy = 72, .code_copies = 224,
    .frame_locals = 80, .type_keys = 896,
  },
  {  // 3.15t
    .thread_id = 176, .thread_interpreter = 16, .thread_frame = 72, .thread_next = 8,
    .interpreter_next = 7264, .interpreter_threads = 7336, .interpreter_runtime = 7376,
    .runtime_interpreters = 936, .frame_bytes = 79, .frame_previous = 8, .frame_position = 56,
    .frame_owner = 78, .first_c_owner = 3, .code_bytes = 232, .code_name = 144, .code_file = 128,
    .code_lines = 152, .code_first_line = 84, .code_version = 108, .code_first_traceable = 208,
    .ascii_bytes = 56, .compact_bytes = 72, .interpreter_gil = 16, .gil_bytes = 216,
    .gil_holder = 16, .object_extra = 16, .str_kind_bit = 8, .frame_copy = 72, .code_copies = 224,
    .frame_locals = 80, .type_keys = 904,
  },
};
// clang-format on
static_assert(kOldest + std::size(kLayouts) ==
              kOldestFreeThreaded + std::size(kFreeThreadedLayouts));

// From 3.13 `_PyRuntime` starts with `_Py_DebugOffsets`, an array of words. These are places in it.
struct DebugPlaces {
  size_t gil, thread, thread_id, frame, code;
};
constexpr int kOldestWithDebugOffsets = 13;
constexpr DebugPlaces kDebugPlaces[] = {
    {14, 19, 24, 28, 34}, {15, 22, 27, 31, 39}, {15, 22, 30, 39, 47}};
static_assert(kOldest + std::size(kLayouts) == kOldestWithDebugOffsets + std::size(kDebugPlaces));

// Fields move in patch releases too, so what the file says of itself comes before the table.
void ApplyDebugOffsets(std::string_view table, const DebugPlaces& at, perfd_python_layout& layout) {
  if (!table.starts_with("xdebugpy") || table.size() < (at.code + 11) * kWordBytes) return;
  const auto word = [&](size_t place) { return ValueAt<uint16_t>(table, place * kWordBytes); };
  layout.runtime_interpreters = word(5);
  layout.interpreter_runtime += word(9) - layout.interpreter_threads;  // its neighbour
  layout.interpreter_next = word(8);
  layout.interpreter_threads = word(9);
  layout.interpreter_gil = word(at.gil);
  layout.thread_next = word(at.thread + 2);
  layout.thread_interpreter = word(at.thread + 3);
  layout.thread_frame = word(at.thread + 4);
  layout.thread_id = word(at.thread_id);
  layout.frame_previous = word(at.frame + 1);
  layout.frame_code = word(at.frame + 2);
  layout.frame_position = word(at.frame + 3);
  layout.frame_locals = word(at.frame + 4);
  layout.frame_owner = word(at.frame + 5);
  layout.frame_bytes = layout.frame_owner + 1;
  layout.code_file = word(at.code + 1);
  layout.code_name = word(at.code + 3);
  layout.code_lines = word(at.code + 4);
  layout.code_first_line = word(at.code + 5);
  layout.code_bytes = word(at.code + 9);
}

absl::Status UnknownPython(std::string_view what) {
  return Unsupported(
      what, fmt::format("CPython 3.{} to 3.{}", kOldest, kOldest + std::size(kLayouts) - 1));
}

// As sys.hexversion, or 0 for one older than 3.9. Until 3.11 only new functions tell.
uint32_t VersionOf(const DefinedSymbols& symbols) {
  if (const auto found = symbols.find("Py_Version"); found != symbols.end()) {
    return found->second.first_bytes;
  }
  if (symbols.contains("Py_NewRef")) return 0x030a00f0;
  return symbols.contains("PyInterpreterState_Get") ? 0x030900f0 : 0;
}

}  // namespace

std::vector<std::string> VersionSymbols() {
  return {"PyEval_EvalCode",        "Py_Version",       "Py_NewRef",
          "PyInterpreterState_Get", "_Py_DecRefShared", "_PyRuntime"};
}

absl::StatusOr<perfd_interpreter> Recognise(const DefinedSymbols& symbols) {
  if (!symbols.contains("PyEval_EvalCode")) return absl::NotFoundError("");
  const uint32_t version = VersionOf(symbols);
  if (version == 0) return UnknownPython("a Python older than 3.9");
  const uint16_t minor = version >> 16 & 0xff;
  const std::string name = fmt::format("Python {}.{}", version >> 24, minor);
  const size_t index = minor - kOldest;
  if (version >> 24 != 3 || index >= std::size(kLayouts)) return UnknownPython(name);
  if ((version & 0xf0) < 0xc0) return UnknownPython("an alpha or beta of " + name);
  const bool free_threaded = symbols.contains("_Py_DecRefShared");
  if (free_threaded && minor < kOldestFreeThreaded) return UnknownPython("a free-threaded " + name);

  perfd_python_layout layout =
      free_threaded ? kFreeThreadedLayouts[minor - kOldestFreeThreaded] : kLayouts[index];
  layout.gil_bytes += 2 * kMutexGrowthBytes;
  const auto runtime = symbols.find("_PyRuntime");
  if (minor >= kOldestWithDebugOffsets && runtime != symbols.end()) {
    ApplyDebugOffsets(runtime->second.table, kDebugPlaces[minor - kOldestWithDebugOffsets], layout);
  }
  return InterpreterOf(minor, layout);
}

}  // namespace perfd::python
