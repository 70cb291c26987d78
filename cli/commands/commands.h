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
std::unique_ptr<Command> MakeReport();
std::unique_ptr<Command> MakeStacks();
std::unique_ptr<Command> MakeDiff();
std::unique_ptr<Command> MakeDiagnose();
std::unique_ptr<Command> MakeWhatIf();
std::unique_ptr<Command> MakeStat();
std::unique_ptr<Command> MakeScale();
std::unique_ptr<Command> MakeStatus();
std::unique_ptr<Command> MakeTop();
std::unique_ptr<Command> MakeExport();
std::unique_ptr<Command> MakeServe();
std::unique_ptr<Command> MakeMerge();
std::unique_ptr<Command> MakeShip();
std::unique_ptr<Command> MakeFleet();
std::unique_ptr<Command> MakeSymbolize();

// In the order that --help lists them.
inline const std::vector<CommandEntry> kCommands = {
    {"record", "Capture a command, running processes or the whole machine", MakeRecord},
    {"report", "Say why it took so long, and show where the time went", MakeReport},
    {"stacks", "Show whole stacks from random instants", MakeStacks},
    {"diff", "Compare two profiles", MakeDiff},
    {"diagnose", "Find the function and the resource that make some operations slow", MakeDiagnose},
    {"whatif", "Predict the elapsed time if some code were quicker", MakeWhatIf},
    {"stat", "Measure what a job uses, and suggest what to ask a scheduler for", MakeStat},
    {"scale", "Find how many cores or nodes a job can use", MakeScale},
    {"status", "Show the daemon's captures, costs, history and problems", MakeStatus},
    {"top", "Watch where wall-clock time is going now", MakeTop},
    {"export", "Write a profile in another tool's format, or as a web page", MakeExport},
    {"serve", "Browse recordings, history or the fleet in a web browser", MakeServe},
    {"merge", "Join recordings into one", MakeMerge},
    {"ship", "Send history or recordings to ClickHouse or Pyroscope", MakeShip},
    {"fleet", "Create the fleet's schema, list its hosts, or find those that stand out", MakeFleet},
    {"symbolize", "Name a recording later, from debug files or a debuginfod server", MakeSymbolize},
};

}  // namespace perfd
