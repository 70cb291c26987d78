#include "daemon/runtime/v8/functions.h"

#include <algorithm>
#include <charconv>

#include <absl/hash/hash.h>
#include <fmt/format.h>

namespace perfd::v8 {
namespace {

constexpr size_t kMostKnownBytes = 12 << 20;
constexpr uint64_t kLongestSource = 32 << 20;  // characters
constexpr size_t kMostLines = 1 << 20;
constexpr uint64_t kScriptSource = 8, kScriptName = 16, kScriptLinesBefore = 24;
constexpr uint64_t kSharedData = 8;
constexpr uint64_t kInterpreterDataBytecode = 8;
constexpr uint64_t kScopeLocalCount = 24;
constexpr uint32_t kMostListedLocals = 75;  // more have their names in a table of their own

// A module's name is a URL.
std::string PathOf(std::string name) {
  constexpr std::string_view kScheme = "file://";
  if (!name.starts_with(kScheme)) return name;
  name.erase(0, kScheme.size());
  for (size_t at = 0; (at = name.find('%', at)) != name.npos && at + 2 < name.size(); ++at) {
    uint8_t byte = 0;
    if (std::from_chars(&name[at + 1], &name[at + 3], byte, 16).ptr == &name[at + 3]) {
      name.replace(at, 3, 1, static_cast<char>(byte));
    }
  }
  return name;
}

// V8 works these out only when it is asked for a line. Only the offsets are kept of the source.
std::vector<uint32_t> LineStarts(const Heap& heap, uint64_t source) {
  std::vector<uint32_t> starts{0};
  uint32_t offset = 0;
  uint16_t last = 0;
  const auto take = [&](std::string_view bytes, size_t width) {
    for (size_t at = 0; at + width <= bytes.size() && starts.size() <= kMostLines; at += width) {
      uint16_t point = static_cast<uint8_t>(bytes[at]);
      if (width == 2) point |= static_cast<uint8_t>(bytes[at + 1]) << 8;
      ++offset;
      if (point == '\n' && last == '\r') starts.pop_back();
      if (point == '\n' || point == '\r' || point == 0x2028 || point == 0x2029)
        starts.push_back(offset);
      last = point;
    }
  };
  if (!heap.ReadString(source, kLongestSource, take) || starts.size() > kMostLines) return {};
  starts.shrink_to_fit();
  return starts;
}

}  // namespace

uint64_t FunctionId(uint64_t shared, int32_t script_number, int32_t number) {
  if (number < 0) return shared;
  return uint64_t{1} << 63 | uint64_t{static_cast<uint32_t>(script_number)} << 32 |
         static_cast<uint32_t>(number);
}

uint32_t Script::LineAt(int32_t offset) const {
  if (offset < 0 || line_starts.empty()) return 0;
  const auto next = std::ranges::upper_bound(line_starts, static_cast<uint32_t>(offset));
  return std::clamp<int64_t>(lines_before + (next - line_starts.begin()), 0, INT32_MAX);
}

uint64_t Functions::IdOf(const Heap& heap, uint64_t shared) const {
  if (heap.TypeOf(shared) != layout_.shared_function) return 0;
  const uint64_t script = heap.Field(shared, layout_.at.walker.shared_script);
  const auto number = heap.Field<int32_t>(shared, layout_.at.walker.shared_number);
  if (number >= 0 && heap.TypeOf(script) != layout_.script) return 0;
  return FunctionId(shared, heap.Integer(script, PERFD_V8_SCRIPT_NUMBER), number);
}

// It may be behind the function's baseline code, and then behind its own copy of the interpreter.
uint64_t Functions::BytecodeOf(const Heap& heap, uint64_t shared) const {
  uint64_t data = heap.Field(shared, kSharedData);
  if (heap.TypeOf(data) == layout_.code) data = heap.Field(data, layout_.at.code_data);
  if (heap.TypeOf(data) != layout_.bytecode) data = heap.Field(data, kInterpreterDataBytecode);
  return heap.TypeOf(data) == layout_.bytecode ? data : 0;
}

// Once compiled, it has its name in its scope, after the locals. Two places on is the name that V8
// infers from an assignment.
std::string Functions::NameOf(const Heap& heap, uint64_t shared) const {
  const uint64_t scope = heap.Field(shared, layout_.at.shared_name);
  if (heap.TypeOf(scope) != layout_.scope) return heap.Name(scope);
  const uint64_t locals = static_cast<uint32_t>(heap.Integer(scope, kScopeLocalCount));
  const uint64_t place =
      layout_.at.scope_locals + locals + (locals < kMostListedLocals ? locals : 1);
  std::string name = heap.Name(heap.Field(scope, (1 + place) * kWordBytes));
  if (!name.empty() || heap.Field<int32_t>(shared, layout_.at.walker.shared_number) == 0)
    return name;
  return heap.Name(heap.Field(scope, (1 + place + 2) * kWordBytes));
}

std::shared_ptr<const Script> Functions::ScriptOf(const Heap& heap, uint32_t isolate,
                                                  uint64_t script) {
  if (heap.TypeOf(script) != layout_.script) return nullptr;
  std::shared_ptr<const Script>& known =
      scripts_[{isolate, heap.Integer(script, PERFD_V8_SCRIPT_NUMBER)}];
  if (known != nullptr) return known;
  Script read{PathOf(heap.Name(heap.Field(script, kScriptName))),
              heap.Integer(script, kScriptLinesBefore),
              LineStarts(heap, heap.Field(script, kScriptSource))};
  if (read.file.empty()) read.file = "<eval>";
  known_bytes_ += sizeof(read) + read.file.size() + read.line_starts.size() * sizeof(uint32_t);
  return known = std::make_shared<const Script>(std::move(read));
}

void Functions::ReadLines(const Heap& heap, uint64_t shared, FunctionFact& function) const {
  const uint64_t bytecode = BytecodeOf(heap, shared);
  function.bytecode_bytes = heap.Integer(bytecode, kWordBytes);
  function.bytecode_data = layout_.at.bytecode_data;
  const std::vector<Position> rows =
      heap.Positions(heap.Field(bytecode, layout_.at.bytecode_positions));
  if (rows.empty()) return;
  function.code.first_line = function.script->LineAt(rows.front().script_offset());
  for (size_t i = 0; i < rows.size(); ++i) {
    function.code.ExtendTo(i + 1 < rows.size() ? rows[i + 1].code_offset : INT32_MAX,
                           function.script->LineAt(rows[i].script_offset()));
  }
}

std::shared_ptr<const FunctionFact> Functions::Read(const Heap& heap, uint32_t isolate,
                                                    uint64_t shared) {
  const uint64_t id = IdOf(heap, shared);
  if (id == 0) return nullptr;
  if (const auto found = functions_.find({isolate, id}); found != functions_.end())
    return found->second;
  if (known_bytes_ > kMostKnownBytes) {
    functions_.clear();
    scripts_.clear();
    known_bytes_ = 0;
  }
  auto function = std::make_shared<FunctionFact>();
  ScriptCode& code = function->code;
  code.name = NameOf(heap, shared);
  function->digest = absl::HashOf(code.name);
  if (id == shared) {
    function->Watch(heap.memory(), shared - 1 + layout_.at.shared_name);
    return function;
  }
  function->script = ScriptOf(heap, isolate, heap.Field(shared, layout_.at.walker.shared_script));
  if (function->script == nullptr) return nullptr;
  code.file = function->script->file;
  ReadLines(heap, shared, *function);
  if (code.name.empty()) code.name = fmt::format("(anonymous)@{}", code.first_line);

  // It is kept for good, so it must not have been moved while it was read.
  heap.memory().Refresh();
  if (IdOf(heap, shared) != id) return nullptr;
  known_bytes_ += sizeof(FunctionFact) + code.memory_bytes();
  return functions_[{isolate, id}] = std::move(function);
}

}  // namespace perfd::v8
