#include "tests/unit/replay/records.h"

#include <sys/syscall.h>

#include <algorithm>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/file.h"

namespace perfd::test {
namespace {

void AppendPadded(RecordBytes& record, std::span<const std::byte> part) {
  record.insert(record.end(), part.begin(), part.end());
  record.resize((record.size() + 7) / 8 * 8);
}

}  // namespace

RecordedProcess RecordProcess(const std::vector<std::string>& command, ObjectStore& objects) {
  Tracee tracee(command, objects);
  EXPECT_TRUE(tracee.RunToSystemCall(SYS_getppid));
  const int32_t pid = tracee.thread();
  RecordedProcess process{.pid = pid, .snapshot = tracee.Take()};
  process.events.push_back({ProcessEvent::Type::kExec, 0, pid, pid});
  for (MappedRange& range : ParseMaps(ReadFile(fmt::format("/proc/{}/maps", pid)).value_or(""))) {
    if (!range.executable) continue;
    process.events.push_back({ProcessEvent::Type::kMap, 0, pid, pid, 0, std::move(range)});
  }
  return process;
}

perfd_header HeaderOf(const RecordedProcess& process, perfd_record_type type, uint64_t serial,
                      int64_t time_ns) {
  perfd_header header{.type = type,
                      .time_ns = static_cast<uint64_t>(time_ns),
                      .serial = serial,
                      .start_stack = process.snapshot.context.stack.address,
                      .pid = static_cast<uint32_t>(process.pid),
                      .tid = static_cast<uint32_t>(process.pid + serial - 1),
                      .process_name = "chain"};
  fmt::format_to_n(header.thread_name, sizeof(header.thread_name), "thread-{}", serial);
  return header;
}

RecordBytes StackParts::Bytes() const {
  perfd_stack sized = head;
  sized.kernel_bytes = kernel.size() * sizeof(uint64_t);
  sized.text_bytes = text.size();
  sized.stack.bytes = stack.size();
  RecordBytes record;
  AppendPadded(record, std::as_bytes(std::span(&sized, 1)));
  AppendPadded(record, std::as_bytes(std::span(kernel)));
  AppendPadded(record, std::as_bytes(std::span(text)));
  AppendPadded(record, stack);
  return record;
}

StackParts StackOf(const RecordedProcess& process, perfd_record_type type, uint64_t serial,
                   int64_t time_ns) {
  const UserContext& context = process.snapshot.context;
  StackParts parts{.head = {.header = HeaderOf(process, type, serial, time_ns),
                            .system_call = -1,
                            .stack = {.address = context.stack.address}},
                   .stack = process.snapshot.stack};
  parts.head.header.flags = PERFD_USER_STACK;
  std::ranges::copy(context.registers, parts.head.registers);
  return parts;
}

RecordBytes LedgerOf(const RecordedProcess& process, uint64_t serial, int64_t time_ns,
                     perfd_totals totals) {
  const perfd_ledger ledger{HeaderOf(process, PERFD_LEDGER, serial, time_ns), totals};
  RecordBytes record;
  AppendPadded(record, std::as_bytes(std::span(&ledger, 1)));
  return record;
}

}  // namespace perfd::test
