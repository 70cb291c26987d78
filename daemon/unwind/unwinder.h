// Turns a copy of a thread's registers and stack into its callers.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "daemon/object/object_store.h"
#include "daemon/process/address_space.h"
#include "object/protocol/registers.h"
#include "proto/model.h"

namespace perfd {

// Bytes of the target's memory, which are the target's to choose.
struct StackCopy {
  uint64_t address = 0;
  std::span<const std::byte> bytes;
  bool capped = false;  // the stack goes on past the limit of a copy
  bool fiber = false;   // the thread was not started on this stack
  // Of a goroutine, when it left for the system stack.
  uint64_t stack_pointer = 0;
  uint64_t program_counter = 0;
  uint64_t link = 0;
};

struct UserContext {
  Registers registers{};
  int64_t time_ns = 0;  // monotonic
  // From the red zone below the stack pointer, where an epilogue's rules still point, to the top of
  // the stack or, where that is not known, to the first unreadable page or a limit.
  StackCopy stack;
  // Where the callers may go on: from a signal stack, the interrupted code's; from a fiber, the
  // thread's own; from Go's or OCaml's C code, the goroutine's or fiber's. Otherwise empty.
  StackCopy other_stack;
  // An address among the locals of the innermost frame that runs a script, or 0.
  uint64_t interpreter_local = 0;
};

struct NativeFrame {
  const Mapping* mapping;  // never null
  uint64_t address;        // to look up: the instruction, or in a caller a byte of the call
  uint64_t stack_pointer;  // in this frame; its locals lie from here to its caller's
  uint64_t frame_pointer = 0;
  bool has_table = true;  // else its caller was guessed
};

class FrameState;

// What a process's runtime knows of the code that it generates.
struct Guide {
  // Steps from the last of the frames, which is in such code, and gives kNone or why it cannot.
  // With nothing, the frame pointer is tried.
  std::function<std::optional<Cut>(FrameState&, std::span<NativeFrame>, bool in_caller)> step;
  // Not 0 if that code keeps no frame pointer: the serial of the interpreter's Code, which calls
  // it.
  uint64_t frameless_under = 0;
};

// Keeps its own cache of rules, so use one for each thread.
class Unwinder {
 public:
  explicit Unwinder(ObjectStore& objects);
  ~Unwinder();

  // Replaces `frames` with the stack, innermost first, and says why it is not whole if it is not.
  Cut Unwind(const UserContext& context, const AddressSpace& space,
             std::vector<NativeFrame>& frames, const Guide& guide = {});

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace perfd
