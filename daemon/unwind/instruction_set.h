// All that the unwinder knows of an instruction set, besides its registers. These are inline, since
// a step takes only nanoseconds:
//
//   ReturnAddressDepth(rule)    in bytes below the CFA; 0 if it is still in the link register
//   CodeAddress(pointer)        without the signature that a return address may carry
//   kFrameRecordRule            the rule of a frame that keeps a frame pointer
//   kFrameRecordEndsFrame       whether that rule finds the caller's stack pointer too
//   SignalFrameRule()           from the kernel's signal frame, at the stack pointer
//   SystemCallResult(registers) just after the call
#pragma once

#if defined(__aarch64__) || defined(PERFD_RULES_OF_AARCH64)
#include "daemon/unwind/aarch64.h"
#else
#include "daemon/unwind/x86_64.h"
#endif
