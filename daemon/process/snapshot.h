// What /proc says of a process that was not seen from its start. These functions take the process's
// locks, so they wait for as long as it is stuck.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/process/events.h"

namespace perfd {

struct ProcessSnapshot {
  int32_t tid = 0;  // that it was read through
  std::string executable;
  std::vector<MappedRange> ranges;
};

// Nothing unless the thread still runs the exec whose main stack begins at `start_stack`.
std::optional<ProcessSnapshot> ReadSnapshot(int32_t tid, uint64_t start_stack);

// Returns once the process's address space can be locked for reading. It reads nothing.
void AwaitAddressSpace(int32_t tid);

// Brings a range of its memory in from swap, by reading a byte of each page and dropping it.
void BringIn(int32_t tid, uint64_t address, size_t bytes);

// `name` is the process's own.
Subject ProcessSubject(int32_t pid, std::string_view name);

}  // namespace perfd
