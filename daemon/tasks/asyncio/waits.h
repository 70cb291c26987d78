// What a blocked task waits for, by the functions of asyncio that it is in.
#pragma once

#include "daemon/tasks/asyncio/codes.h"

namespace perfd::asyncio {

TaskWait WaitOf(const TaskTools& tools, Heap& heap, const Chain& chain,
                std::span<const NamedFrame> frames);

}  // namespace perfd::asyncio
