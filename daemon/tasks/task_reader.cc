#include "daemon/tasks/task_reader.h"

#include <fmt/format.h>

namespace perfd {

TaskWait WaitForLock(uint64_t lock) {
  const std::string detail = lock == 0 ? "" : fmt::format("{:#x}", lock);
  return {{Reason::kLock, detail, WaitsFor::kLock, WaitKind::kHeldUp}, lock};
}

TaskWait WaitForRoom(uint64_t queue) {
  TaskWait wait = WaitForLock(queue);
  wait.cause.waits_for = WaitsFor::kQueue;
  return wait;
}

TaskWait WaitForSleep(int64_t length_ns) {
  const WaitKind kind = length_ns >= kIdleSleepNs ? WaitKind::kForWork : WaitKind::kPause;
  return {{.reason = Reason::kSleep, .kind = kind}};
}

TaskWait WaitForDescriptor(Descriptors& descriptors, int64_t fd, bool writes) {
  const std::optional<perfd_descriptor> found = fd < 0 ? std::nullopt : descriptors.Describe(fd);
  if (found && found->target.mode != 0) return {CauseOfWait(*found, writes)};
  return {{Reason::kNetwork, "", {}, writes ? WaitKind::kHeldUp : WaitKind::kForWork}};
}

void SetWait(const TaskWait& wait, TableBuilder& rows, TaskStack& stack) {
  Site& site = stack.site;
  site.reason = wait.cause.reason;
  site.detail = rows.Add(wait.cause.detail);
  site.waits_for = wait.cause.waits_for;
  site.wait_kind = wait.cause.kind;
  stack.awaited = wait.awaited;
}

}  // namespace perfd
