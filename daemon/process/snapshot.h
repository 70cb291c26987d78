// What /proc says of a process that was not seen from its start. These functions take the process's
// locks, so they wait for as long as it is stuck.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/process/events.h"

namespace perfd {

struct Arguments {
  std::string line;  // empty if it is not known
  uint32_t uid = 0;  // who may read it in /proc, however that is mounted
};

// From arguments that each end in NUL. If the last does not, it was cut short.
std::string CommandLineOf(std::string_view arguments);

struct ProcessSnapshot {
  int32_t tid = 0;  // that it was read through
  std::string executable;
  std::vector<MappedRange> ranges;
  Arguments command;  // if it was asked for
};

// Whether the thread still runs the exec whose main stack begins at `start_stack`.
bool StillRuns(int32_t tid, uint64_t start_stack);

// Nothing unless it does.
std::optional<ProcessSnapshot> ReadSnapshot(ObjectStore& objects, int32_t tid, uint64_t start_stack,
                                            bool with_command);

// Returns once the process's address space can be locked for reading. It reads nothing.
void AwaitAddressSpace(int32_t tid);

// Brings a range of its memory in from swap, by reading a byte of each page and dropping it.
void BringIn(int32_t tid, uint64_t address, size_t bytes);

// `name` is the process's own.
Subject ProcessSubject(int32_t pid, std::string_view name);

}  // namespace perfd
