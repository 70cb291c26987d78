#include "daemon/runtime/scripts.h"

#include <algorithm>

#include <fmt/core.h>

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
  code_bytes_ += sizeof(Codes::value_type) + code.name.size() + code.file.size() +
                 code.lines.capacity() * sizeof(ScriptCode::LineRange);
  if (code_bytes_ < kGenerationBytes) return;
  older_codes_ = std::exchange(codes_, {});
  code_bytes_ = 0;
  frames_.clear();
  resend_();
}

const ScriptCode& Scripts::CodeOf(uint32_t pid, uint64_t key) const {
  for (const Codes* codes : {&codes_, &older_codes_}) {
    if (const auto found = codes->find({pid, key}); found != codes->end()) return found->second;
  }
  return unknown_;
}

FrameId Scripts::FrameOf(const ScriptFrame& frame, FrameKind kind, TableBuilder& builder) {
  const ScriptCode& code = *frame.code;
  FrameId& id = frames_[{&code, frame.raw.position, kind}];
  if (id != FrameId{}) return id;
  const Module module{builder.Add(fmt::format("[{}]", Name(kind))), {}, Naming::kLines};
  return id = builder.Add(Frame{.function = builder.Add(code.name),
                                .file = builder.Add(code.file),
                                .line = code.file.empty() ? 0 : code.LineAt(frame.raw.position),
                                .module = builder.Add(module),
                                .kind = kind});
}

std::vector<PlacedFrame> Scripts::Place(const perfd_stack& record,
                                        std::span<const perfd_script_frame> raw,
                                        const Interpreter& interpreter,
                                        std::span<const NativeFrame> native, bool whole,
                                        TableBuilder& builder) {
  // The probes may have read this process as another of its program, with another interpreter.
  const Runtime* runtime = FindRuntime(record.script.runtime);
  if (runtime == nullptr || record.script.runtime != interpreter.for_probes.runtime ||
      record.script.version != interpreter.for_probes.version) {
    return {};
  }
  script_.clear();
  for (const perfd_script_frame& frame : raw) {
    script_.push_back({frame, frame.kind == PERFD_FRAME_CODE
                                  ? &CodeOf(record.header.pid, frame.value)
                                  : nullptr});
  }
  runtime->Place(interpreter, {script_, native, whole && record.script.cut == 0});

  const size_t outermost = OutermostHost(interpreter, native, whole);
  std::vector<PlacedFrame> placed;
  placed.reserve(script_.size());
  size_t host = 0;
  for (const ScriptFrame& frame : script_) {
    if (frame.code == nullptr) continue;
    host = std::max(host, frame.host.value_or(outermost));
    placed.push_back({FrameOf(frame, runtime->kind(), builder), host});
  }
  return placed;
}

}  // namespace perfd
