#include "cli/commands/command.h"

#include <cstdio>

#include "base/text.h"

namespace perfd {

void Warn(std::string_view message) {
  std::fprintf(stderr, "perfd-ctl: warning: %s\n", Printable(message).c_str());
}

}  // namespace perfd
