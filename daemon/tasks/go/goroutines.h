#pragma once

#include <functional>
#include <memory>

#include "daemon/tasks/go/layout.h"
#include "daemon/tasks/task_reader.h"

namespace perfd::go {

struct LoadedProgram {
  std::shared_ptr<const Layout> layout;
  Mapping code;
  uint64_t bias = 0;
  // As GoStartRequest.
  std::function<std::string(uint64_t address)> function_at;
};

std::unique_ptr<TaskReader> NewGoroutineReader(LoadedProgram program);

}  // namespace perfd::go
