// Joins a record's user frames, system call and kernel frames into one stack of a raw batch.
#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>

#include "daemon/collect/kernel_stack.h"
#include "daemon/collect/raw_batch.h"
#include "daemon/collect/user_stack.h"
#include "daemon/runtime/jit_names.h"
#include "daemon/runtime/scripts.h"

namespace perfd {

struct BuiltStack {
  StackId stack{};
  Cut cut{};
};

class StackBuilder {
 public:
  // The arguments must outlive this. Call Finish whenever the raw batch is about to be replaced.
  StackBuilder(Scripts& scripts, JitNames& jit, RawBatch& raw)
      : scripts_(scripts), jit_(jit), raw_(raw) {}

  BuiltStack Build(const StackRecord& record, const UserStack& user, const KernelStack& kernel);
  // A stack of just this address, which is in a file.
  StackId Alone(const Mapping& mapping, uint64_t address);
  void Finish();

 private:
  StackId Push(StackId callers, FrameId frame) { return raw_.builder.Add(Stack{callers, frame}); }
  BuiltStack BuildUser(const StackRecord& record, const UserStack& user);
  ModuleId ModuleOf(const std::shared_ptr<Code>& code);
  FrameId FileFrame(const NativeFrame& frame, FrameRole role);
  FrameId KernelFrame(const KernelFunction& function);
  FrameId SystemCallFrame(int64_t number);

  Scripts& scripts_;
  JitNames& jit_;
  RawBatch& raw_;
  absl::flat_hash_map<std::shared_ptr<Code>, ModuleId> modules_;
  absl::flat_hash_map<std::tuple<const Code*, uint64_t, FrameRole>, FrameId> native_frames_;
  absl::flat_hash_map<const KernelFunction*, FrameId> kernel_frames_;
  absl::flat_hash_map<int64_t, FrameId> system_call_frames_;
};

}  // namespace perfd
