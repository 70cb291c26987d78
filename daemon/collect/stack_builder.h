// Joins a record's user frames, system call and kernel frames into one stack of a harvest.
#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>

#include "daemon/collect/harvest.h"
#include "daemon/collect/kernel_stack.h"
#include "daemon/collect/stack_record.h"
#include "daemon/process/process_table.h"
#include "daemon/unwind/unwinder.h"

namespace perfd {

struct BuiltStack {
  StackId stack{};
  Cut cut{};
};

class StackBuilder {
 public:
  // `harvest` must outlive this. Call Reset whenever it is replaced.
  StackBuilder(ObjectStore& objects, Harvest& harvest) : unwinder_(objects), harvest_(harvest) {}

  BuiltStack Build(const StackRecord& record, const KernelStack& kernel, Image& image);
  void Reset();

 private:
  StackId Push(StackId callers, FrameId frame) {
    return harvest_.builder.Add(Stack{callers, frame});
  }
  StackId PushNative(StackId callers, const NativeFrame& frame);
  FrameId KernelFrame(const KernelFunction& function);
  FrameId SystemCallFrame(int64_t number);

  Unwinder unwinder_;
  Harvest& harvest_;
  std::vector<NativeFrame> frames_;
  absl::flat_hash_map<const Code*, ModuleId> modules_;
  absl::flat_hash_map<std::pair<const Code*, uint64_t>, FrameId> native_frames_;
  absl::flat_hash_map<const KernelFunction*, FrameId> kernel_frames_;
  absl::flat_hash_map<int64_t, FrameId> system_call_frames_;
};

}  // namespace perfd
