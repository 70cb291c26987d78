// Unwind rules for the daemon.
#pragma once

#include "object/helper/binary.h"
#include "object/protocol/unwind_rule.h"

namespace perfd {

// The rules of one block of the file. Go's table overrides .eh_frame, and that .debug_frame.
RuleBlock TabulateRules(Binary& binary, uint64_t block);

// The rule for code that no table covers, such as musl, PLTs, start files and hand-written
// assembly. `address` is that of the next instruction to run.
UnwindRule InferRule(Binary& binary, uint64_t address, bool after_call);

}  // namespace perfd
