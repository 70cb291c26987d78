// Why a thread was blocked, and what kind of thing woke it.
#pragma once

#include <string>
#include <string_view>

#include "bpf/records.h"
#include "daemon/collect/kernel_stack.h"
#include "proto/model.h"

namespace perfd {

struct WaitCause {
  Reason reason = Reason::kOther;
  std::string detail;
  WaitsFor waits_for{};
  WaitKind kind{};
};

// `text` goes with record.target, and `traits` are those of the kernel stack.
WaitCause CauseOfWait(const perfd_stack& record, std::string_view text, uint32_t traits,
                      std::string_view global_lock = {});

// Of a task that waits until it can read from the descriptor, or write to it.
WaitCause CauseOfWait(const perfd_descriptor& descriptor, bool writes);

// An interrupt runs on the stack of a bystander, which must not be blamed.
WakerKind KindOfWaker(const KernelStack& stack, bool in_scope);

}  // namespace perfd
