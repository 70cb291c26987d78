// Reads what V8's compilers record about an address in a function's machine code.
#pragma once

#include "daemon/runtime/v8/functions.h"

namespace perfd::v8 {

struct CodeFact : Fact {
  struct Call {
    std::shared_ptr<const FunctionFact> function;  // null if it could not be read
    uint32_t line = 0;
  };
  // The innermost inlined function first. Empty if the address is not in that function's code.
  std::vector<Call> calls;
};

// The question's subject is the address, its detail the function's id, its hint the function's
// address and its scope the isolate.
std::shared_ptr<const CodeFact> ReadCode(const Heap& heap, const Layout& layout,
                                         Functions& functions, const Question& question);

}  // namespace perfd::v8
