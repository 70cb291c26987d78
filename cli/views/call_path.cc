#include "cli/views/call_path.h"

#include "cli/text/labels.h"

namespace perfd {

std::vector<std::string> CallPath(const Tables& tables, StackId stack, size_t frames) {
  std::vector<std::string> path;
  for (; stack != StackId{} && path.size() < frames; stack = tables[stack].callers) {
    path.push_back(FunctionLabel(tables, tables[tables[stack].frame]));
  }
  return path;
}

std::string CalledFrom(std::span<const std::string> path) {
  constexpr size_t kCallerColumns = 40;
  std::string text;
  for (size_t up = 1; up < path.size() && up < kCalledFromFrames; ++up) {
    if (path[up].starts_with("__libc_start") || path[up] == "start_thread") break;
    text += (text.empty() ? "called from " : " ← ") + ShortName(path[up], kCallerColumns);
  }
  return text;
}

}  // namespace perfd
