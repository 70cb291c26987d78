// Foresees the files that a command will run, so that they can be probed before it starts.
#pragma once

#include <string>
#include <vector>

#include "cli/client/interrupts.h"

namespace perfd {

// Absolute paths: the program, and any argument that is one too, as after `env` or `taskset`. With
// `libraries`, also those that ldd lists for the program. What this misses is probed later.
std::vector<std::string> CodeOfCommand(const std::vector<std::string>& arguments, bool libraries,
                                       Interrupts& interrupts);

}  // namespace perfd
