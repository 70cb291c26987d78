#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/text.h"

namespace perfd::test {

// This process's children that are perfd-object. Those of one store come oldest first.
inline std::vector<pid_t> HelperPids() {
  std::vector<pid_t> pids;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    const std::string children = ReadFile(thread.path() / "children").value_or("");
    for (const std::string_view word : Split(children, ' ')) {
      const std::string pid(word);
      if (ReadFile("/proc/" + pid + "/comm").value_or("") == "perfd-object\n") {
        pids.push_back(std::stoi(pid));
      }
    }
  }
  return pids;
}

}  // namespace perfd::test
