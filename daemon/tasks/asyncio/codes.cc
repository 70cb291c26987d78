#include "daemon/tasks/asyncio/codes.h"

#include <absl/hash/hash.h>

namespace perfd::asyncio {
namespace {

constexpr size_t kMostCodeBytes = 4 << 20;
constexpr size_t kLongestCodeName = 512;
constexpr size_t kMostLineTableBytes = 96 << 10;

}  // namespace

void Codes::Trim() {
  if (bytes_ < kMostCodeBytes) return;
  codes_.clear();
  bytes_ = 0;
}

// Freed code leaves its address to the next. Until 3.10 only a generator has a qualified name.
const ScriptCode& Codes::CodeOf(TargetMemory& memory, const AwaitFrame& frame,
                                std::string_view object) {
  const perfd_python_layout& layout = heap_.layout();
  const auto word = [&](uint64_t offset) { return ValueAt<uint64_t>(object, offset); };
  const perfd_code raw{.first_line = ValueAt<uint32_t>(object, layout.code_first_line),
                       .version = static_cast<uint8_t>(heap_.minor())};
  const uint64_t table = word(layout.code_lines);
  const uint64_t key = absl::HashOf(
      frame.code, raw.first_line, table, word(layout.code_name), word(layout.code_file),
      layout.code_version == 0 ? 0 : ValueAt<uint32_t>(object, layout.code_version));
  if (const auto known = codes_.find(key); known != codes_.end()) return known->second;
  const uint64_t type = word(layout.object_extra + PERFD_PY_TYPE);
  if (heap_.Field(memory, type, PERFD_PY_TYPE_BYTES) != layout.code_bytes ||
      bytes_ > 2 * kMostCodeBytes) {
    return UnknownCode();
  }
  const std::string lines =
      memory.Bytes(table + layout.object_extra + PERFD_PY_BYTES_DATA,
                   heap_.Field(memory, table, PERFD_PY_SIZE), kMostLineTableBytes);
  CodeParts parts;
  parts[PERFD_PART_EXTRA] = lines;
  ScriptCode& code = codes_[key] = FindRuntime(FrameKind::kPython)->Decode(raw, parts);
  const uint64_t name = layout.generator_name == 0
                            ? word(layout.code_name)
                            : memory.At(frame.generator + layout.generator_name);
  code.name = heap_.Text(memory, name, kLongestCodeName);
  code.file = heap_.Text(memory, word(layout.code_file), kLongestCodeName);
  bytes_ += code.memory_bytes();
  return code;
}

std::vector<NamedFrame> Codes::Name(TargetMemory& memory, const Chain& chain) {
  const perfd_python_layout& layout = heap_.layout();
  std::string objects(chain.frames.size() * layout.code_bytes, '\0');
  std::vector<TargetMemory::Piece> pieces;
  for (const AwaitFrame& frame : chain.frames) {
    pieces.push_back(
        {frame.code, {&objects[pieces.size() * layout.code_bytes], layout.code_bytes}});
  }
  memory.ReadAll(pieces);
  std::vector<NamedFrame> named;
  for (const AwaitFrame& frame : chain.frames) {
    const std::string_view object(pieces[named.size()].to.data(), layout.code_bytes);
    uint64_t position = frame.instruction * (heap_.minor() == 10 ? 2 : 1);
    if (frame.code_copy != 0) {  // the copies follow their count
      const auto copies = ValueAt<uint64_t>(object, layout.code_copies);
      position -= memory.At(copies + kWordBytes * (uint64_t{frame.code_copy} + 1));
    } else if (heap_.minor() > 10) {
      position -= frame.code + layout.code_bytes;
    }
    const ScriptCode& code = CodeOf(memory, frame, object);
    named.push_back({&frame, &code, code.LineAt(static_cast<int32_t>(position))});
  }
  return named;
}

}  // namespace perfd::asyncio
