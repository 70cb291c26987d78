// Reads a JavaScript function's name, script and lines.
#pragma once

#include "daemon/runtime/facts.h"
#include "daemon/runtime/v8/heap.h"
#include "daemon/runtime/v8/layout.h"

namespace perfd::v8 {

// Objects move, but a function keeps its number in its script, and the script its own in its
// isolate. A built-in has neither, and goes by its address.
uint64_t FunctionId(uint64_t shared, int32_t script_number, int32_t number);

struct Script {
  uint32_t LineAt(int32_t offset) const;  // 0 if unknown

  std::string file;
  int32_t lines_before = 0;
  std::vector<uint32_t> line_starts;  // empty if its source could not be read
};

// Its positions are offsets in the bytecode.
struct FunctionFact : Fact {
  ScriptCode code;
  std::shared_ptr<const Script> script;  // null for a built-in
  uint32_t bytecode_bytes = 0;
  uint32_t bytecode_data = 0;  // where they start in their object
};

// What V8 calls a SharedFunctionInfo is `shared` here.
class Functions {
 public:
  // `layout` must outlive this.
  explicit Functions(const Layout& layout) : layout_(layout) {}

  // 0 unless it is a function.
  uint64_t IdOf(const Heap& heap, uint64_t shared) const;
  // 0 if it has none.
  uint64_t BytecodeOf(const Heap& heap, uint64_t shared) const;
  // Null unless it is a function. `isolate` is any number that tells one from another.
  std::shared_ptr<const FunctionFact> Read(const Heap& heap, uint32_t isolate, uint64_t shared);

 private:
  using Key = std::pair<uint32_t, uint64_t>;

  std::string NameOf(const Heap& heap, uint64_t shared) const;
  std::shared_ptr<const Script> ScriptOf(const Heap& heap, uint32_t isolate, uint64_t script);
  void ReadLines(const Heap& heap, uint64_t shared, FunctionFact& function) const;

  const Layout& layout_;
  absl::flat_hash_map<Key, std::shared_ptr<const FunctionFact>> functions_;
  absl::flat_hash_map<Key, std::shared_ptr<const Script>> scripts_;
  size_t known_bytes_ = 0;
};

}  // namespace perfd::v8
