// Asks the helper where uprobes belong. Offsets are in the file, and each starts an instruction.
#pragma once

#include "object/protocol/requests.h"

namespace perfd {

// One compiled copy of a function, and every way out of it.
struct ProbedFunction {
  uint32_t asked = 0;   // the index of its name in the request
  std::string name;     // as frames have it
  std::string refusal;  // why it cannot be probed, if so
  uint64_t entry = 0;
  bool loops = false;                 // it jumps to its own entry
  std::vector<uint64_t> returns;      // its own, and those of the functions that it jumps to
  std::vector<uint64_t> jumps_away;   // tail calls that cannot be followed
  std::vector<uint64_t> returned_to;  // if there are any: what follows each direct call of it
  PERFD_FIELDS(asked, name, refusal, entry, loops, returns, jumps_away, returned_to)
};

// A name is a symbol, or a demangled name that may lack its parameters and its outer scopes.
struct FunctionsRequest {
  static constexpr RequestKind kKind = RequestKind::kFunctions;
  struct Reply {
    std::vector<ProbedFunction> functions;
    PERFD_FIELDS(functions)
  };
  std::vector<std::string> names;
  PERFD_FIELDS(names)
};

// The marks of <perfd/span.h>.
struct MarksRequest {
  static constexpr RequestKind kKind = RequestKind::kMarks;
  struct Reply {
    std::vector<uint64_t> begins;
    std::vector<uint64_t> ends;
    PERFD_FIELDS(begins, ends)
  };
  PERFD_FIELDS()
};

}  // namespace perfd
