// Reads a CPython's objects. One of these serves one process, and has caches of a bounded size.
#pragma once

#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "bpf/runtimes/python_layout.h"
#include "daemon/process/target_memory.h"
#include "daemon/runtime/runtime.h"

namespace perfd::python {

struct Item {
  uint64_t key = 0;
  uint64_t value = 0;
};

class Objects {
 public:
  explicit Objects(const Interpreter& interpreter)
      : minor_(interpreter.for_probes.version),
        layout_(LayoutOf<perfd_python_layout>(interpreter)) {}

  int minor() const { return minor_; }
  const perfd_python_layout& layout() const { return layout_; }

  // `offset` is that of a build with the GIL.
  template <class T = uint64_t>
  T Field(TargetMemory& memory, uint64_t object, uint64_t offset) const {
    return object == 0 ? T{} : memory.At<T>(object + layout_.object_extra + offset);
  }
  // Empty unless it is a str of at most that many characters.
  std::string Text(TargetMemory& memory, uint64_t str, size_t longest = 128) const;

  std::vector<Item> ItemsOf(TargetMemory& memory, uint64_t dict) const;
  std::vector<Item> AttributesOf(TargetMemory& memory, uint64_t object) const;
  // The value whose key is this text, or 0.
  uint64_t Find(TargetMemory& memory, std::span<const Item> items, std::string_view key);

 private:
  std::vector<Item> ReadItems(TargetMemory& memory, uint64_t keys, uint64_t values) const;

  const int minor_;
  const perfd_python_layout layout_;
  absl::flat_hash_map<uint64_t, std::string> keys_;  // which are interned, and so last
};

}  // namespace perfd::python
