// Reads the name of a `threading.Thread`.
#pragma once

#include "daemon/runtime/live_runtime.h"

namespace perfd::python {

// A question's hint is the object, if it is one.
std::unique_ptr<FactReader> NewThreadNameReader(const Interpreter& interpreter);

}  // namespace perfd::python
