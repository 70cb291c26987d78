// Finds what a JVM has generated at an address.
#pragma once

#include <memory>
#include <vector>

#include "daemon/runtime/hotspot/methods.h"

namespace perfd::hotspot {

struct Range {
  uint64_t begin = 0;
  uint64_t end = 0;
  bool Holds(uint64_t address) const { return address >= begin && address < end; }
};

// Where the code is.
struct CodeMapFact : Fact {
  bool Holds(uint64_t address) const { return heaps.Holds(address); }

  Range heaps;  // they are reserved together
  Range interpreter;
  uint64_t return_to_native = 0;  // in the stub through which C++ calls Java
};

// About one address in the code heaps, outside the interpreter.
struct CodeFact : Fact {
  enum class Kind : uint8_t {
    kCompiled,      // a method, or the wrapper of a native one
    kDispatch,      // it passes a call on, and has no frame
    kContinuation,  // it moves a virtual thread's frames to and from the heap
    kStub,
  };
  struct Scope {
    std::shared_ptr<const MethodFact> method;  // null if it could not be read
    int32_t offset = -1;
  };
  static constexpr size_t kBytesBefore = 7;

  Kind kind{};
  uint32_t frame_words = 0;  // with the return address; 0 if unknown
  bool in_prologue = false;
  bool has_own_scope = false;  // the compiler recorded this very address: a call or a safepoint
  // Not 0 if this stands in for the return address of a frame that is to be deoptimised. The true
  // one is this far above that frame's stack pointer.
  uint32_t original_at = 0;
  std::array<uint8_t, kBytesBefore + 16> instructions{};
  std::vector<Scope> scopes;  // the innermost inlined method first
};

class CodeCache {
 public:
  CodeCache(Tables& tables, int version);

  // Null until the interpreter has been generated.
  std::shared_ptr<const CodeMapFact> ReadMap(TargetMemory& memory);
  // After ReadMap. Null if nothing is there.
  std::shared_ptr<const CodeFact> Read(TargetMemory& memory, uint64_t address,
                                       Methods& methods) const;

 private:
  struct Heap {
    Range reserved;
    uint64_t segment_map = 0;
    uint32_t segment_bits = 0;
  };
  // Where a compiled method's debugging information lies.
  struct Sections {
    Range places;  // its PcDesc rows
    uint64_t scopes = 0;
    uint64_t methods = 0;
    uint64_t deoptimiser = 0, method_handle_deoptimiser = 0;
  };
  struct Offsets {
    uint64_t heaps, array_length, array_data;
    uint64_t heap_memory, heap_segment_map, heap_segment_bits, low_boundary, high_boundary;
    uint64_t block_bytes, block_used;
    uint64_t interpreter, queue_buffer, queue_limit, return_to_native;
    uint64_t name, frame_words, frame_complete, code;
    uint64_t method, compile_id, original_at, deoptimiser, method_handle_deoptimiser;
    uint64_t places, places_end, scopes, methods, immutable_data, relocation_bytes;
    uint64_t place_bytes, place_offset, place_scope;
  };

  static Offsets OffsetsOf(Tables& tables, bool split);
  uint64_t BlockAt(TargetMemory& memory, uint64_t address) const;
  Sections SectionsOf(TargetMemory& memory, uint64_t blob) const;
  void ReadCompiled(TargetMemory& memory, uint64_t blob, uint64_t address, uint64_t offset,
                    Methods& methods, CodeFact& fact) const;
  uint32_t ScopeAt(TargetMemory& memory, Range places, uint64_t offset, CodeFact& fact) const;

  const int version_;
  const bool split_;  // debugging information lies outside the code heaps
  const Offsets at_;
  std::vector<Heap> heaps_;
};

}  // namespace perfd::hotspot
