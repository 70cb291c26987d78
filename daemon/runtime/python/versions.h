// Tells a CPython's version and build, and where it keeps things.
#pragma once

#include "bpf/runtimes/python_layout.h"
#include "daemon/runtime/runtime.h"

namespace perfd::python {

std::vector<std::string> VersionSymbols();
// As Runtime::Recognise.
absl::StatusOr<perfd_interpreter> Recognise(const DefinedSymbols& symbols);

}  // namespace perfd::python
