#include "cli/commands/command.h"

#include <cstdio>

#include "base/text.h"

namespace perfd {

void Say(std::string_view message) {
  std::fprintf(stderr, "perfd-ctl: %s\n", Printable(message).c_str());
}

void Warn(std::string_view message) { Say("warning: " + std::string(message)); }

}  // namespace perfd
