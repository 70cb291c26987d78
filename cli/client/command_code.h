// Foresees the code that a command will run, so that probes are ready before it starts. What this
// misses is probed when it is met.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/client/interrupts.h"

namespace perfd {

// Paths are absolute.
struct CommandCode {
  // The program, and any argument that is one too, as after `env` or `taskset`.
  std::vector<std::string> programs;
  std::vector<std::string> libraries;  // those that ldd lists for the program
  // The base names of those, and of programs that a `#!` line or an argument of `sh -c` names.
  std::set<std::string> names;
};

CommandCode CodeOfCommand(const std::vector<std::string>& arguments, Interrupts& interrupts);

}  // namespace perfd
