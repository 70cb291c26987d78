// Where one build of V8 keeps things. It must not compress its pointers, and Node's does not.
#pragma once

#include <string>
#include <vector>

#include "bpf/runtimes/node_layout.h"
#include "daemon/runtime/runtime.h"

namespace perfd::v8 {

// Offsets of fields, and places in arrays.
struct Offsets {
  uint16_t node, major, minor;  // versions
  perfd_node_layout walker;
  uint16_t shared_name;
  uint16_t scope_locals;  // the place of a ScopeInfo's first local
  uint16_t bytecode_positions, bytecode_data;
  uint16_t code_data, code_positions;
  uint16_t data_literals, data_function, data_inlinings;  // in an optimised function's data
};

struct Layout {
  Offsets at{};
  // The numbers of types, which change from build to build.
  uint16_t shared_function = 0, script = 0, scope = 0, bytecode = 0, code = 0;
  uint16_t instructions = 0;   // the object that holds machine code: in Node 18, `code` itself
  std::string bytecode_sizes;  // by the width of operands and then the opcode; perhaps empty
  std::string
      operand_counts;  // of the steps that rebuild a frame, if Maglev is used; perhaps empty
};

std::vector<std::string> LayoutSymbols();
// As Runtime::Recognise.
absl::StatusOr<Layout> FindLayout(const DefinedSymbols& symbols);

}  // namespace perfd::v8
