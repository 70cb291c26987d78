// Places a script's frames among the native ones, for an interpreter that leaves no trace of which
// of its C frames runs which.
#pragma once

#include "daemon/runtime/runtime.h"

namespace perfd {

// The interpreter's frames come in runs, between those of other files. The script's frames follow
// the outermost run, until one is a C function in the file that comes next: what that calls back is
// in the next run. Code from the interpreter's JIT is left out.
void PlaceAroundExtensions(const Interpreter& interpreter, const MixedStack& stack);

}  // namespace perfd
