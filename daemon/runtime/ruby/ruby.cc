// CRuby 3.1 to 3.4 and 4.0.

#include <algorithm>

#include <fmt/format.h>

#include "daemon/runtime/placing.h"
#include "daemon/runtime/ruby/method_names.h"

namespace perfd {
namespace {

struct RubyVersion {
  uint16_t number;  // 31 for 3.1
  perfd_ruby_layout layout;
};

// Ruby installs no header with these. tests/live/runtime/ruby_test.py depends on each of them.
// clang-format off
constexpr RubyVersion kRubyVersions[] = {
  {31, {.frame_bytes = 64, .body_lines = 120, .body_line_count = 136, .body_line_index = 144,
        .thread_context = 40, .thread_status = 92, .thread_region = 168, .thread_unblock = 248,
        .thread_mutex = 264, .ractor_running = 520, .embedded_text = 16}},
  {32, {.frame_bytes = 64, .body_lines = 112, .body_line_count = 128, .body_line_index = 136,
        .thread_context = 48, .thread_native = 40, .thread_status = 112, .thread_region = 120,
        .thread_unblock = 200, .thread_mutex = 216, .ractor_running = 520, .embedded_text = 24}},
  {33, {.frame_bytes = 56, .body_lines = 112, .body_line_count = 128, .body_line_index = 136,
        .thread_context = 48, .thread_native = 40, .thread_status = 240, .thread_region = 248,
        .thread_unblock = 328, .thread_mutex = 344, .ractor_running = 384, .embedded_text = 24}},
  {34, {.frame_bytes = 56, .body_lines = 112, .body_line_count = 128, .body_line_index = 136,
        .thread_context = 48, .thread_native = 40, .thread_status = 240, .thread_region = 248,
        .thread_unblock = 328, .thread_mutex = 344, .ractor_running = 384, .embedded_text = 24}},
  {40, {.frame_bytes = 56, .body_lines = 112, .body_line_count = 128, .body_line_index = 136,
        .thread_context = 48, .thread_native = 40, .thread_status = 256, .thread_region = 264,
        .thread_unblock = 344, .thread_mutex = 360, .ractor_running = 320, .embedded_text = 24}},
};
// clang-format on

// The index gives each word's row plus one: for the first words in 7 bits each, nine to a word. For
// the rest a bit is set where a row begins.
void ReadLines(std::string_view rows, std::string_view index, ScriptCode& code) {
  constexpr size_t kBitsInBlock = 16;
  const auto line_of = [&](size_t rank) {
    return ValueAt<uint32_t>(rows, (std::max<size_t>(rank, 1) - 1) * PERFD_RUBY_LINE_ROW_BYTES);
  };
  code.first_line = line_of(1);
  size_t rank = 1;
  int32_t word = 0;
  for (; word < PERFD_RUBY_DIRECT_WORDS; ++word) {
    rank = std::max<size_t>(rank,
                            ValueAt<uint64_t>(index, word / 9 * kWordBytes) >> word % 9 * 7 & 0x7f);
    code.ExtendTo(word + 1, line_of(rank));
  }
  for (size_t block = PERFD_RUBY_DIRECT_BYTES; block < index.size();
       block += PERFD_RUBY_BLOCK_BYTES) {
    for (int bit = 0; bit < PERFD_RUBY_BLOCK_WORDS; ++bit) {
      rank += ValueAt<uint8_t>(index, block + kBitsInBlock + bit / 8) >> bit % 8 & 1;
      code.ExtendTo(++word, line_of(rank));
    }
  }
  if (index.empty()) code.ExtendTo(INT32_MAX, code.first_line);
}

Question NameQuestion(const perfd_script_frame& frame) {
  return {.subject = static_cast<uint32_t>(frame.position)};
}

class Ruby : public Runtime, public LiveRuntime {
 public:
  FrameKind kind() const override { return FrameKind::kRuby; }
  const LiveRuntime* live() const override { return this; }
  bool has_frameless_jit() const override { return true; }
  std::string_view global_lock() const override { return kGvl; }
  std::string_view library() const override { return "libruby"; }
  std::vector<std::string> Symbols() const override {
    return {"ruby_api_version", "ruby_run_node"};
  }

  absl::StatusOr<perfd_interpreter> Recognise(const DefinedSymbols& symbols) const override {
    const auto found = symbols.find("ruby_api_version");
    if (found == symbols.end() || !symbols.contains("ruby_run_node"))
      return absl::NotFoundError("");
    const uint32_t major = found->second.first_bytes;
    const uint32_t minor = found->second.first_bytes >> 32;
    for (auto [number, layout] : kRubyVersions) {
      if (major != number / 10 || minor != number % 10) continue;
      layout.thread_unblock += kMutexGrowthBytes;
      layout.thread_mutex += kMutexGrowthBytes;
      layout.ractor_running += 2 * kMutexGrowthBytes;
      perfd_interpreter interpreter = InterpreterOf(number, layout);
      interpreter.read_soon = 1;
      return interpreter;
    }
    return Unsupported(fmt::format("Ruby {}.{}", major, minor), "Ruby 3.1 to 3.4 and 4.0");
  }

  ScriptCode Decode(const perfd_code& /*raw*/, const CodeParts& parts) const override {
    const auto text = [&](int part) {
      return std::string(parts[part].find('\0') == std::string_view::npos ? parts[part] : "");
    };
    ScriptCode code{.name = text(PERFD_PART_NAME), .file = text(PERFD_PART_FILE)};
    ReadLines(parts[PERFD_PART_EXTRA], parts[PERFD_PART_INDEX], code);
    return code;
  }

  void Place(const Interpreter& interpreter, const MixedStack& stack) const override {
    PlaceAroundExtensions(interpreter, stack);
  }

  // From 3.3 a thread that another wakes goes on waiting, in the same call, until it has the GVL.
  bool AwaitsGlobalLock(std::span<const ScriptFrame> script) const override {
    constexpr std::string_view kWaitsToBeWoken[] = {"pop",  "shift", "deq",   "push", "<<",  "enq",
                                                    "join", "value", "sleep", "stop", "wait"};
    if (script.size() < 2 || script[0].raw.kind != PERFD_FRAME_OPCODE) return true;
    const ScriptCode* code = script[1].code;
    const bool built_in = code != nullptr && (code->file.empty() || code->file.starts_with("<"));
    return !built_in || std::ranges::count(kWaitsToBeWoken, code->name) == 0;
  }

  std::unique_ptr<FactReader> NewReader(const Interpreter& interpreter,
                                        const LoadedFile& file) const override {
    return NewRubyNameReader(LayoutOf<perfd_ruby_layout>(interpreter), file);
  }

  void Foresee(const SampledThread& thread, Facts& facts) const override {
    for (const perfd_script_frame& frame : thread.script) {
      if (frame.kind == PERFD_FRAME_NATIVE) facts.Find<RubyNameFact>(NameQuestion(frame));
    }
  }

  void Resolve(const Interpreter&, const SampledThread&, Facts& facts, std::span<const NativeFrame>,
               std::vector<ScriptFrame>& script) const override {
    for (ScriptFrame& frame : script) {
      if (frame.raw.kind != PERFD_FRAME_NATIVE) continue;
      const RubyNameFact* name = facts.Find<RubyNameFact>(NameQuestion(frame.raw)).fact;
      if (name != nullptr && !name->code.name.empty()) frame.code = &name->code;
    }
  }
};

}  // namespace

const Runtime& RubyRuntime() {
  static const Ruby kRuby;
  return kRuby;
}

}  // namespace perfd
