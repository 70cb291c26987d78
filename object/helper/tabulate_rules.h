// Turns a file's unwind tables into rules for the daemon.
#pragma once

#include "object/helper/binary.h"
#include "object/protocol/unwind_rule.h"

namespace perfd {

// The rules of one block of the file. Go's table overrides .eh_frame, and that .debug_frame.
RuleBlock TabulateRules(Binary& binary, uint64_t block);

}  // namespace perfd
