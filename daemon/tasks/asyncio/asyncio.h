#pragma once

#include <memory>

#include "daemon/runtime/runtime.h"
#include "daemon/tasks/task_reader.h"

namespace perfd::asyncio {

// `runtime` is the address of _PyRuntime in the process.
std::unique_ptr<TaskReader> NewAsyncioReader(const Interpreter& interpreter, uint64_t runtime);

}  // namespace perfd::asyncio
