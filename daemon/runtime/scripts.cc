#include "daemon/runtime/scripts.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"

namespace perfd {
namespace {

constexpr size_t kGenerationBytes = 4 << 20;

CodeParts PartsOf(const perfd_code& code, std::span<const std::byte> record) {
  constexpr size_t kChunk = PERFD_PART_CHUNK_BYTES;
  std::string_view rest(reinterpret_cast<const char*>(record.data()), record.size());
  rest.remove_prefix(sizeof(code));
  CodeParts parts;
  for (size_t i = 0; i < parts.size(); ++i) {
    const size_t start = code.parts[i].address % kChunk;
    const size_t bytes = (start + code.parts[i].bytes + kChunk - 1) / kChunk * kChunk;
    if (bytes > rest.size()) break;
    parts[i] = rest.substr(start, code.parts[i].bytes);
    rest.remove_prefix(bytes);
  }
  return parts;
}

// For frames whose own host is unknown: the interpreter's outermost frame, but for `_start`.
size_t OutermostHost(const Interpreter& interpreter, std::span<const NativeFrame> native,
                     bool whole) {
  for (size_t i = native.size(); whole && i > 1; --i) {
    if (interpreter.Holds(native[i - 2])) return i - 2;
  }
  return native.size();
}

}  // namespace

void Scripts::Define(std::span<const std::byte> bytes) {
  const auto& raw = *reinterpret_cast<const perfd_code*>(bytes.data());
  const Runtime* runtime = FindRuntime(raw.runtime);
  if (runtime == nullptr || codes_.contains({raw.pid, raw.key})) return;
  ScriptCode& code = codes_[{raw.pid, raw.key}] = runtime->Decode(raw, PartsOf(raw, bytes));
  code_bytes_ += code.memory_bytes();
  if (code_bytes_ < kGenerationBytes) return;
  older_codes_ = std::exchange(codes_, {});
  code_bytes_ = 0;
  resend_();
}

const ScriptCode& Scripts::CodeOf(uint32_t pid, uint64_t key) const {
  for (const Codes* codes : {&codes_, &older_codes_}) {
    if (const auto found = codes->find({pid, key}); found != codes->end()) return found->second;
  }
  return UnknownCode();
}

FrameId Scripts::FrameOf(const ScriptFrame& frame, FrameKind kind, TableBuilder& builder) {
  const ScriptCode& code = *frame.code;
  const uint32_t line = frame.line ? *frame.line : code.LineAt(frame.raw.position);
  FrameId& id = frames_[{code.serial, line, kind, frame.inlined}];
  if (id != FrameId{}) return id;
  const Module module{builder.Add(fmt::format("[{}]", perfd::Name(kind))), {}, Naming::kLines};
  return id = builder.Add(Frame{.function = builder.Add(code.name),
                                .file = builder.Add(code.file),
                                .line = code.file.empty() ? 0 : line,
                                .module = builder.Add(module),
                                .kind = kind,
                                .inlined = frame.inlined});
}

void Scripts::Name(const perfd_stack& record, std::span<const perfd_script_frame> raw,
                   const Interpreter& interpreter, std::vector<ScriptFrame>& frames) const {
  if (record.script.runtime != interpreter.for_probes.runtime ||
      record.script.version != interpreter.for_probes.version) {
    return;
  }
  for (const perfd_script_frame& frame : raw) {
    frames.push_back({frame, frame.kind == PERFD_FRAME_CODE
                                 ? &CodeOf(record.header.pid, frame.value)
                                 : nullptr});
  }
}

void Scripts::Place(const Interpreter& interpreter, std::span<const NativeFrame> native, bool whole,
                    bool all_frames, ScriptStack& stack) {
  const Runtime& runtime = *FindRuntime(interpreter.for_probes.runtime);
  stack.kind = runtime.kind();
  stack.showing.clear();
  for (const NativeFrame& frame : native) {
    stack.showing.push_back(interpreter.Holds(frame) ? Showing::kHidden : Showing::kShown);
  }
  runtime.Place(interpreter, {stack.frames, native, whole && all_frames, stack.showing});

  std::erase_if(stack.frames, [](const ScriptFrame& frame) { return frame.code == nullptr; });
  if (stack.frames.empty()) std::ranges::replace(stack.showing, Showing::kHidden, Showing::kShown);
  const size_t outermost = OutermostHost(interpreter, native, whole);
  size_t host = 0;
  for (ScriptFrame& frame : stack.frames) {
    frame.host = host = std::max(host, frame.host.value_or(outermost));
  }
  for (size_t i = host; !stack.frames.empty() && i < native.size(); ++i) {
    if (runtime.IsLauncher(BaseName(native[i].mapping->code->path)))
      stack.showing[i] = Showing::kHidden;
  }
}

}  // namespace perfd
