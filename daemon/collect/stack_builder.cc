#include "daemon/collect/stack_builder.h"

#include "daemon/capture/system_calls.h"

namespace perfd {

BuiltStack StackBuilder::Build(const StackRecord& record, const KernelStack& kernel, Image& image) {
  if (record.Has(PERFD_STACK_LOST)) return {.cut = Cut::kLost};
  BuiltStack built;
  if (record.Has(PERFD_32_BIT)) built.cut = Cut::kUnsupported;
  if (record.Has(PERFD_USER_STACK)) {
    built.cut = unwinder_.Unwind(record.user, image.space, frames_);
    for (auto frame = frames_.rbegin(); frame != frames_.rend(); ++frame) {
      built.stack = PushNative(built.stack, *frame);
    }
  }
  if (!SystemCallOf(record.head.system_call).name.empty()) {
    built.stack = Push(built.stack, SystemCallFrame(record.head.system_call));
  }
  for (auto it = kernel.functions.rbegin(); it != kernel.functions.rend(); ++it) {
    built.stack = Push(built.stack, KernelFrame(**it));
  }
  return built;
}

StackId StackBuilder::PushNative(StackId callers, const NativeFrame& frame) {
  const std::shared_ptr<Code>& code = frame.mapping->code;
  // Addresses in JIT code mean nothing outside its process.
  const uint64_t offset = code->anonymous ? 0 : frame.mapping->OffsetOf(frame.address);
  FrameId& id = native_frames_[{code.get(), offset}];
  if (id != FrameId{}) return Push(callers, id);

  TableBuilder& builder = harvest_.builder;
  if (code->anonymous) {
    const ModuleId module = builder.Add(Module{builder.Add(code->path), {}, Naming::kNothing});
    id = builder.Add(Frame{.module = module, .kind = FrameKind::kJit});
  } else {
    const auto [it, added] =
        modules_.emplace(code.get(), static_cast<ModuleId>(harvest_.code.size()));
    if (added) harvest_.code.push_back(code);
    id = builder.Add(Frame{.module = it->second, .offset = offset});
  }
  return Push(callers, id);
}

FrameId StackBuilder::KernelFrame(const KernelFunction& function) {
  FrameId& id = kernel_frames_[&function];
  if (id != FrameId{}) return id;
  TableBuilder& builder = harvest_.builder;
  return id = builder.Add(Frame{.function = builder.Add(function.name),
                                .module = builder.Add(Module{
                                    builder.Add(function.module), {}, Naming::kFunctionsOnly}),
                                .kind = FrameKind::kKernel});
}

FrameId StackBuilder::SystemCallFrame(int64_t number) {
  FrameId& id = system_call_frames_[number];
  if (id != FrameId{}) return id;
  TableBuilder& builder = harvest_.builder;
  return id = builder.Add(Frame{
             .function = builder.Add("syscall:" + SystemCallOf(number).name),
             .module = builder.Add(Module{builder.Add("[kernel]"), {}, Naming::kFunctionsOnly}),
             .kind = FrameKind::kKernel,
             .role = FrameRole::kSystemCall});
}

void StackBuilder::Reset() {
  modules_.clear();
  native_frames_.clear();
  kernel_frames_.clear();
  system_call_frames_.clear();
}

}  // namespace perfd
