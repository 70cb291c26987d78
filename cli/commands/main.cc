#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>

#include <absl/strings/match.h>

#include "cli/commands/commands.h"

namespace perfd {
namespace {

struct Candidate {
  const char* name;
  std::unique_ptr<Command> command;
  bool chosen = false;
};

int Fail(const absl::Status& status, int exit_status) {
  Say(Message(status));
  return absl::IsInvalidArgument(status) ? kExitUsage : exit_status;
}

void DeclareCommon(Flags& flags, Invocation& invocation) {
  flags.Text("--socket", "PATH", &invocation.socket,
             "The daemon's socket (default: $PERFD_SOCKET, or /run/perfd/perfd.sock)");
  flags.Switch("--standalone", &invocation.standalone, "Start a private daemon for this command");
}

int Main(std::vector<std::string> arguments) {
  Invocation invocation;
  if (const char* socket = std::getenv("PERFD_SOCKET")) invocation.socket = socket;
  const auto dashes = std::ranges::find(arguments, "--");
  if (dashes != arguments.end()) invocation.program.assign(dashes + 1, arguments.end());
  arguments.erase(dashes, arguments.end());
  if (!arguments.empty() && arguments.front() == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }

  Flags flags("perfd-ctl", "Finds out where a program's wall-clock time went.");
  DeclareCommon(flags, invocation);
  std::deque<Candidate> candidates;
  for (const CommandEntry& entry : kCommands) {
    Candidate& candidate = candidates.emplace_back(Candidate{entry.name, entry.make()});
    Flags own = flags.Subcommand(entry.name, entry.summary, &candidate.chosen);
    candidate.command->Declare(own);
    DeclareCommon(own, invocation);
  }

  const absl::StatusOr<bool> proceed = flags.Parse(std::move(arguments));
  const auto chosen = std::ranges::find(candidates, true, &Candidate::chosen);
  const std::string help = chosen == candidates.end()
                               ? "see `perfd-ctl --help`"
                               : std::string("see `perfd-ctl ") + chosen->name + " --help`";
  const auto misuse = [&](const absl::Status& status) {
    return Fail(WithRemedy(status, help), kExitUsage);
  };
  if (!proceed.ok()) {
    const bool lacks_dashes = chosen != candidates.end() && chosen->command->TakesProgram() &&
                              invocation.program.empty() &&
                              absl::StrContains(proceed.status().message(), "not expected");
    return misuse(lacks_dashes ? WithRemedy(proceed.status(), "a command to run goes after `--`")
                               : proceed.status());
  }
  if (!*proceed) return 0;
  if (chosen == candidates.end()) return misuse(absl::InvalidArgumentError("no command given"));
  if (!invocation.program.empty() && !chosen->command->TakesProgram()) {
    return misuse(absl::InvalidArgumentError("nothing may follow `--` here"));
  }

  const absl::StatusOr<int> status = chosen->command->Run(invocation);
  if (!status.ok()) return Fail(status.status(), chosen->command->FailureStatus(invocation));
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    return Fail(ErrnoError("cannot write the output"), kExitFailure);
  }
  return *status;
}

}  // namespace
}  // namespace perfd

int main(int argc, char** argv) {
  try {
    return perfd::Main({argv + 1, argv + argc});
  } catch (const std::bad_alloc&) {
    perfd::Say("out of memory; narrow the selection with --since, --until or --process");
    return perfd::kExitFailure;
  }
}
