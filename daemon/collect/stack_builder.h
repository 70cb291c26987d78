// Joins a record's user frames, system call and kernel frames into one stack of a harvest.
#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>

#include "daemon/collect/harvest.h"
#include "daemon/collect/kernel_stack.h"
#include "daemon/collect/stack_record.h"
#include "daemon/process/process_table.h"
#include "daemon/runtime/jit_names.h"
#include "daemon/runtime/scripts.h"
#include "daemon/unwind/unwinder.h"

namespace perfd {

struct BuiltStack {
  StackId stack{};
  Cut cut{};
};

class StackBuilder {
 public:
  // The arguments must outlive this. Call Finish whenever the harvest is about to be replaced.
  StackBuilder(ObjectStore& objects, Scripts& scripts, Harvest& harvest)
      : unwinder_(objects), scripts_(scripts), harvest_(harvest) {}

  BuiltStack Build(const StackRecord& record, const KernelStack& kernel, Image& image);
  // A stack of just this address, which is in a file.
  StackId Alone(const Mapping& mapping, uint64_t address);
  void Finish();

 private:
  StackId Push(StackId callers, FrameId frame) {
    return harvest_.builder.Add(Stack{callers, frame});
  }
  BuiltStack BuildUser(const StackRecord& record, const Image& image);
  FrameId FileFrame(const NativeFrame& frame, FrameRole role);
  FrameId KernelFrame(const KernelFunction& function);
  FrameId SystemCallFrame(int64_t number);

  Unwinder unwinder_;
  Scripts& scripts_;
  JitNames jit_;
  Harvest& harvest_;
  std::vector<NativeFrame> frames_;
  absl::flat_hash_map<const Code*, ModuleId> modules_;
  absl::flat_hash_map<std::tuple<const Code*, uint64_t, FrameRole>, FrameId> native_frames_;
  absl::flat_hash_map<const KernelFunction*, FrameId> kernel_frames_;
  absl::flat_hash_map<int64_t, FrameId> system_call_frames_;
};

}  // namespace perfd
