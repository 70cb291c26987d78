// The tables in which a HotSpot JVM describes its own C++ types, for debuggers.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "daemon/process/target_memory.h"
#include "daemon/runtime/runtime.h"

namespace perfd::hotspot {

class Tables {
 public:
  // Of libjvm.so, which say where the tables are and how their rows are laid out.
  static std::vector<std::string> Symbols();

  // Empty until the library has been initialised.
  Tables(TargetMemory& memory, const DefinedSymbols& symbols, uint64_t bias);
  explicit Tables(absl::flat_hash_map<std::string, uint64_t> values) : values_(std::move(values)) {}

  bool empty() const { return values_.empty(); }

  // "TYPE::FIELD" gives an offset, or a static's address, and "TYPE" a size. Fields move between
  // versions, so the first of these names that exists is taken.
  using Names = std::initializer_list<std::string_view>;
  std::optional<uint64_t> Find(Names names) const;
  // The same, but one that is lacking becomes `missing`.
  uint64_t Need(Names names);
  const std::string& missing() const { return missing_; }

 private:
  absl::flat_hash_map<std::string, uint64_t> values_;
  std::string missing_;
};

// The JVM's UNSIGNED5 numbers, of one to five bytes.
class Numbers {
 public:
  // From JDK 20 no byte is zero.
  Numbers(TargetMemory& memory, uint64_t address, int version)
      : memory_(memory), address_(address), excluded_(version >= 20 ? 1 : 0) {}

  uint8_t Byte() { return memory_.At<uint8_t>(address_++); }
  uint32_t Unsigned();
  // As two's complement.
  uint32_t Signed();

 private:
  TargetMemory& memory_;
  uint64_t address_;
  const uint32_t excluded_;
};

}  // namespace perfd::hotspot
