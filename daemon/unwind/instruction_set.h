// All that the unwinder knows of an instruction set, besides its registers. These are inline, since
// a step takes only nanoseconds:
//
//   ReturnAddress(caller, cfa)  after a plain rule has restored the caller's registers. `cfa` is
//                               in the stack's copy, with kPushedByCallBytes readable below it.
//   kFrameRecordRule            the rule of a frame that keeps a frame pointer
//   SignalFrameRule()           from the kernel's signal frame, at the stack pointer
//   SystemCallResult(registers) just after the call
#pragma once

#if defined(__x86_64__)
#include "daemon/unwind/x86_64.h"
#else
#error "perfd supports only x86-64"
#endif
