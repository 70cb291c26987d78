// Asks the helper what a Go program's file says of its runtime. All of it survives stripping.
// Addresses are those that the file was linked at.
#pragma once

#include "object/protocol/requests.h"

namespace perfd {

struct GoField {
  std::string name;  // with its struct's: "runtime.g.goid"
  uint64_t offset = 0;
  PERFD_FIELDS(name, offset)
};

struct GoCodeRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool Holds(uint64_t address) const { return address >= begin && address < end; }
};

struct GoRuntimeRequest {
  static constexpr RequestKind kKind = RequestKind::kGoRuntime;
  struct Reply {
    uint32_t minor_version = 0;  // 0 if it cannot be told
    uint64_t globals = 0;        // those that hold pointers and start as zeros
    uint64_t globals_bytes = 0;
    std::vector<GoField> fields;
    std::vector<GoCodeRange> functions;  // one for each that was asked for; empty if it is absent
    std::vector<std::string> wait_reasons;  // "chan receive", by number
    PERFD_FIELDS(minor_version, globals, globals_bytes, fields, functions, wait_reasons)
  };
  std::vector<std::string> structs;  // "runtime.g"
  std::vector<std::string> functions;
  PERFD_FIELDS(structs, functions)
};

// The function of a goroutine that starts at this address, which may be in a wrapper that the
// compiler made for a `go` statement's arguments.
struct GoStartRequest {
  static constexpr RequestKind kKind = RequestKind::kGoStart;
  struct Reply {
    std::string function;
    PERFD_FIELDS(function)
  };
  uint64_t address = 0;
  PERFD_FIELDS(address)
};

}  // namespace perfd
