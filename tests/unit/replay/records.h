// The bytes that the probes would put in their ring. Registers, stacks and mappings are taken from
// a real process with ptrace, so no privileges are needed and no binary is kept in git.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bpf/records.h"
#include "daemon/process/events.h"
#include "tests/stacks/tracee.h"

namespace perfd::test {

using RecordBytes = std::vector<std::byte>;

// A process that was stopped in getppid, and has been killed since.
struct RecordedProcess {
  int32_t pid = 0;
  std::vector<ProcessEvent> events;  // its exec and its mappings, at time 0
  Snapshot snapshot;
};
RecordedProcess RecordProcess(const std::vector<std::string>& command, ObjectStore& objects);

// The threads of a recorded process are told apart by their serials, from 1.
perfd_header HeaderOf(const RecordedProcess& process, perfd_record_type type, uint64_t serial,
                      int64_t time_ns);

struct StackParts {
  perfd_stack head{};
  std::vector<uint64_t> kernel;  // innermost first
  std::string text;
  std::vector<std::byte> stack;

  RecordBytes Bytes() const;
};
StackParts StackOf(const RecordedProcess& process, perfd_record_type type, uint64_t serial,
                   int64_t time_ns);

RecordBytes LedgerOf(const RecordedProcess& process, uint64_t serial, int64_t time_ns,
                     perfd_totals totals);

}  // namespace perfd::test
