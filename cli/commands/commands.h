// Every command. Each is made in the file of its name.
#pragma once

#include "cli/commands/command.h"

namespace perfd {

struct CommandEntry {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> (*make)();
};

std::unique_ptr<Command> MakeRecord();

// In the order that --help lists them.
inline const std::vector<CommandEntry> kCommands = {
    {"record", "Capture a command, running processes or the whole machine", MakeRecord},
};

}  // namespace perfd
