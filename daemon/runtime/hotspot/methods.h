// Reads a Java method's name, file and lines.
#pragma once

#include <memory>

#include "daemon/runtime/facts.h"
#include "daemon/runtime/hotspot/tables.h"

namespace perfd::hotspot {

// Its positions are offsets in the bytecode.
struct MethodFact : Fact {
  ScriptCode code;
  uint64_t bytecode = 0;
  uint32_t bytecode_bytes = 0;  // 0 if it is native
};

class Methods {
 public:
  Methods(Tables& tables, int version);

  // Null unless there is a Method at this address.
  std::shared_ptr<const MethodFact> Read(TargetMemory& memory, uint64_t method);
  // The text of a constant pool's entry.
  std::string Constant(TargetMemory& memory, uint64_t pool, uint16_t index) const;
  // Call it after each look at whether classes have been unloaded since the last.
  void NoteLook(bool unloaded);

 private:
  struct Class {
    size_t name_digest = 0;
    uint64_t first_look = 0;  // the last before it was read
  };

  std::string SymbolText(TargetMemory& memory, uint64_t symbol) const;
  void ReadLines(TargetMemory& memory, MethodFact& method) const;
  std::shared_ptr<const MethodFact> ReadAfresh(TargetMemory& memory, uint64_t method);

  const int version_;
  const uint64_t method_constant_part_;
  const uint64_t constant_part_bytes_, pool_at_, flags_at_, code_size_at_, name_index_at_;
  const uint64_t pool_bytes_, holder_at_, class_name_at_;
  const std::optional<uint64_t> file_index_in_pool_;
  const uint64_t file_index_in_class_;
  const uint64_t symbol_length_at_, symbol_text_at_;

  absl::flat_hash_map<uint64_t, std::shared_ptr<const MethodFact>> known_;
  size_t known_bytes_ = 0;
  absl::flat_hash_map<uint64_t, Class> classes_;
  uint64_t looks_ = 0;
  uint64_t unloaded_by_look_ = 0;
};

}  // namespace perfd::hotspot
