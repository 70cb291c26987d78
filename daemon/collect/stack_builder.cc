#include "daemon/collect/stack_builder.h"

#include <fmt/format.h>

#include "daemon/capture/system_calls.h"

namespace perfd {

BuiltStack StackBuilder::Build(const StackRecord& record, const UserStack& user,
                               const KernelStack& kernel) {
  // Its thread's account puts the known stack in its place.
  if (record.Has(PERFD_STACK_LOST)) return {.cut = Cut::kLost};
  if (record.Has(PERFD_OUTSIDE_SPANS)) return {.cut = Cut::kUnsampled};
  BuiltStack built;
  if (record.Has(PERFD_32_BIT)) built.cut = Cut::kUnsupported;
  if (record.Has(PERFD_USER_STACK)) built = BuildUser(record, user);
  if (record.Has(PERFD_MEMORY_LOCKED)) built.cut = Cut::kStalled;
  if (!SystemCallOf(record.head.system_call).name.empty()) {
    built.stack = Push(built.stack, SystemCallFrame(record.head.system_call));
  }
  for (auto it = kernel.functions.rbegin(); it != kernel.functions.rend(); ++it) {
    built.stack = Push(built.stack, KernelFrame(**it));
  }
  return built;
}

BuiltStack StackBuilder::BuildUser(const StackRecord& record, const UserStack& user) {
  const std::vector<NativeFrame>& frames = user.frames;
  BuiltStack built{.cut = user.cut};
  auto script = user.script.frames.rbegin();
  const auto push_script_of = [&](size_t host) {
    for (; script != user.script.frames.rend() && script->host == host; ++script) {
      built.stack = Push(built.stack, scripts_.FrameOf(*script, user.script.kind, raw_.builder));
    }
  };

  push_script_of(frames.size());
  for (size_t i = frames.size(); i-- > 0; push_script_of(i)) {
    const NativeFrame& frame = frames[i];
    const Showing showing = user.script.showing[i];
    if (showing == Showing::kLeftOut) continue;
    const FrameRole role =
        showing == Showing::kHidden ? FrameRole::kInterpreter : FrameRole::kOrdinary;
    built.stack =
        Push(built.stack, frame.mapping->code->anonymous
                              ? jit_.FrameAt(record.head.header, frame.address, raw_.builder)
                              : FileFrame(frame, role));
  }
  if (user.ShowsGeneratedCode()) jit_.CountStack(record.head.header, user.cut == Cut::kNone);
  return built;
}

StackId StackBuilder::Alone(const Mapping& mapping, uint64_t address) {
  NativeFrame frame{};
  frame.mapping = &mapping;
  frame.address = address;
  return Push({}, FileFrame(frame, FrameRole::kOrdinary));
}

// Two files may have one path, so the serial keeps their rows apart.
ModuleId StackBuilder::ModuleOf(const std::shared_ptr<Code>& code) {
  ModuleId& id = modules_[code];
  if (id != ModuleId{}) return id;
  TableBuilder& builder = raw_.builder;
  return id = builder.Add(
             Module{builder.Add(code->path),
                    {},
                    Naming::kNothing,
                    builder.Add(fmt::format("code {} has yet to be named", code->serial))});
}

FrameId StackBuilder::FileFrame(const NativeFrame& frame, FrameRole role) {
  const std::shared_ptr<Code>& code = frame.mapping->code;
  const uint64_t offset = frame.mapping->OffsetOf(frame.address);
  FrameId& id = native_frames_[{code.get(), offset, role}];
  if (id != FrameId{}) return id;
  return id = raw_.builder.Add(Frame{.module = ModuleOf(code), .offset = offset, .role = role});
}

FrameId StackBuilder::KernelFrame(const KernelFunction& function) {
  FrameId& id = kernel_frames_[&function];
  if (id != FrameId{}) return id;
  TableBuilder& builder = raw_.builder;
  return id = builder.Add(Frame{.function = builder.Add(function.name),
                                .module = builder.Add(Module{
                                    builder.Add(function.module), {}, Naming::kFunctionsOnly}),
                                .kind = FrameKind::kKernel});
}

FrameId StackBuilder::SystemCallFrame(int64_t number) {
  FrameId& id = system_call_frames_[number];
  if (id != FrameId{}) return id;
  TableBuilder& builder = raw_.builder;
  return id = builder.Add(Frame{
             .function = builder.Add("syscall:" + SystemCallOf(number).name),
             .module = builder.Add(Module{builder.Add("[kernel]"), {}, Naming::kFunctionsOnly}),
             .kind = FrameKind::kKernel,
             .role = FrameRole::kSystemCall});
}

void StackBuilder::Finish() {
  for (const auto& [code, module] : modules_) raw_.code[module] = *code;
  jit_.Finish(raw_.builder, raw_.late_names, raw_.notices);
  scripts_.Reset();
  modules_.clear();
  native_frames_.clear();
  kernel_frames_.clear();
  system_call_frames_.clear();
}

}  // namespace perfd
