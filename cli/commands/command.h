// A perfd-ctl command. Commands are thin: they declare flags and call the other folders.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/flags.h"
#include "base/status.h"

namespace perfd {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;
// As env and timeout do, so that it is not taken for the status of the user's command.
inline constexpr int kExitProfilerFailed = 125;

// What every command is given.
struct Invocation {
  std::string socket;  // --socket or PERFD_SOCKET; empty for the default
  bool standalone = false;
  std::vector<std::string> program;  // the words after "--"
};

class Command {
 public:
  virtual ~Command() = default;

  virtual void Declare(Flags& flags) = 0;
  // Whether "-- COMMAND..." may follow the flags.
  virtual bool TakesProgram() const { return false; }
  // The exit status. An error is printed on one line, and exits with kExitUsage if it is
  // kInvalidArgument, or else with FailureStatus. So bad *data* is never kInvalidArgument.
  virtual absl::StatusOr<int> Run(const Invocation& invocation) = 0;
  virtual int FailureStatus(const Invocation&) const { return kExitFailure; }
};

// One line on stderr, safe for a terminal.
void Say(std::string_view message);
void Warn(std::string_view message);

}  // namespace perfd
