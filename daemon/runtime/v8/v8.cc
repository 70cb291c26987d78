// V8, as Node 18, 20, 22 and 24 have it. The walker gives each frame's function, and the address in
// that frame says which line, and which functions were inlined there.

#include <algorithm>

#include "daemon/runtime/live_runtime.h"
#include "daemon/runtime/v8/code.h"
#include "daemon/unwind/frame_state.h"

namespace perfd {
namespace v8 {
namespace {

enum QuestionKind : uint32_t { kFunction, kCode };

// The interpreter's registers, on arm64 and on x86-64.
constexpr size_t kBytecodeRegister = kHasLinkRegister ? 20 : 12;
constexpr size_t kOffsetRegister = kHasLinkRegister ? 19 : 9;
// A built-in that has no frame may have pushed this many words since it was called.
constexpr uint64_t kMostPushedWords = 6;

class Reader : public FactReader {
 public:
  explicit Reader(Layout layout) : layout_(std::move(layout)) {}

  std::shared_ptr<const Fact> Read(TargetMemory& memory, const Question& question) override {
    const Heap heap(memory);
    if (question.kind == kCode) return ReadCode(heap, layout_, functions_, question);
    if (functions_.IdOf(heap, question.hint) != question.subject) return nullptr;
    return functions_.Read(heap, question.scope, question.hint);
  }

 private:
  const Layout layout_;
  Functions functions_{layout_};
};

// One of the walker's frames.
struct Call {
  Question Function() const { return {kFunction, id, 0, shared, isolate}; }
  Question CodeAt(uint64_t address) const { return {kCode, address, id, shared, isolate}; }

  uint64_t shared = 0;
  uint64_t id = 0;
  uint64_t frame_pointer = 0;
  uint32_t isolate = 0;  // each thread has its own
};

template <class Take>
void ForEachCall(const SampledThread& thread, Take take) {
  for (size_t i = 0; i + 1 < thread.script.size(); i += 2) {
    const perfd_script_frame& function = thread.script[i];
    const perfd_script_frame& place = thread.script[i + 1];
    take(Call{function.value, FunctionId(function.value, place.position, function.position),
              place.value, static_cast<uint32_t>(thread.head.header.serial)});
  }
}

bool IsGenerated(const SampledThread& thread, uint64_t address) {
  const Mapping* mapping = thread.space.Find(address, thread.user.time_ns);
  return mapping != nullptr && mapping->code->anonymous;
}

// Generated code, or a built-in: V8's file has no unwind tables for those.
bool IsOfV8(const Interpreter& interpreter, const NativeFrame& frame) {
  return frame.mapping->code->anonymous || (interpreter.Holds(frame) && !frame.has_table);
}

class Resolver {
 public:
  Resolver(const Interpreter& interpreter, const SampledThread& thread, Facts& facts,
           std::span<const NativeFrame> native, std::vector<ScriptFrame>& script)
      : interpreter_(interpreter),
        thread_(thread),
        facts_(facts),
        native_(native),
        script_(script) {}

  void Run() {
    script_.clear();
    ForEachCall(thread_, [&](const Call& call) {
      while (host_ + 1 < native_.size() && native_[host_ + 1].stack_pointer <= call.frame_pointer) {
        ++host_;
      }
      if (host_ < native_.size() && native_[host_].frame_pointer == call.frame_pointer &&
          IsOfV8(interpreter_, native_[host_])) {
        AddFramesOf(call);
      }
    });
    // Only WebAssembly's frames are left for a perf map to name.
    for (size_t i = 0; i < native_.size(); ++i) {
      const uint64_t type = Word(native_[i].frame_pointer - PERFD_V8_CONTEXT_OR_TYPE);
      if (native_[i].mapping->code->anonymous && type != uint64_t{2} * PERFD_V8_WASM_FRAME) {
        script_.push_back({.host = i});
      }
    }
  }

 private:
  uint64_t Word(uint64_t address) const { return stack_.Read(address).value_or(0); }

  void Add(const FunctionFact* function, uint32_t line, bool inlined) {
    script_.push_back({.code = function == nullptr ? &UnknownCode() : &function->code,
                       .host = host_,
                       .line = line,
                       .inlined = inlined});
  }

  bool AddCompiled(const Call& call, uint64_t address) {
    if (!IsGenerated(thread_, address)) return false;
    const auto [code, sure] = facts_.Find<CodeFact>(call.CodeAt(address));
    if (code == nullptr || !sure || code->calls.empty()) return false;
    for (const CodeFact::Call& it : code->calls)
      Add(it.function.get(), it.line, &it != &code->calls.back());
    return true;
  }

  // The interpreter stores its place only for a call. 0 if the frame is not the interpreter's.
  uint32_t InterpretedLine(const Call& call, const FunctionFact& function) const {
    const uint64_t stored = Word(call.frame_pointer - PERFD_V8_BYTECODE_OFFSET);
    const uint64_t bytecode = Word(call.frame_pointer - PERFD_V8_BYTECODE);
    if (static_cast<uint32_t>(stored) != 0 || bytecode % kWordBytes != 1) return 0;
    const bool in_registers = host_ == 0 && stack_[kBytecodeRegister] == bytecode;
    for (const uint64_t at : {in_registers ? stack_[kOffsetRegister] : 0, stored >> 32}) {
      const uint64_t past_entry = at + 2 - function.bytecode_data;  // `at` counts from the pointer
      if (past_entry <= function.bytecode_bytes) {
        return function.code.LineAt(static_cast<int32_t>(past_entry) - 1);
      }
    }
    return 0;
  }

  void AddFramesOf(const Call& call) {
    const auto [function, sure] = facts_.Find<FunctionFact>(call.Function());
    const NativeFrame& host = native_[host_];
    if (AddCompiled(call, host.address)) return;
    if (kHasLinkRegister && host_ == 0 && AddCompiled(call, stack_[kReturnAddressColumn] - 1))
      return;
    for (uint64_t words = 0; host_ == 0 && words <= kMostPushedWords; ++words) {
      if (AddCompiled(call, Word(host.stack_pointer + words * kWordBytes) - 1)) return;
    }
    if (function == nullptr || !sure) return Add(nullptr, 0, false);
    if (!function->code.name.empty()) Add(function, InterpretedLine(call, *function), false);
  }

  const Interpreter& interpreter_;
  const SampledThread& thread_;
  Facts& facts_;
  const std::span<const NativeFrame> native_;
  std::vector<ScriptFrame>& script_;
  const FrameState stack_{thread_.user};
  size_t host_ = 0;
};

class V8 : public Runtime, public LiveRuntime {
 public:
  FrameKind kind() const override { return FrameKind::kJavaScript; }
  std::string_view name() const override { return "node"; }
  const LiveRuntime* live() const override { return this; }
  std::string_view library() const override { return "libnode"; }
  std::vector<std::string> Symbols() const override { return LayoutSymbols(); }

  absl::StatusOr<perfd_interpreter> Recognise(const DefinedSymbols& symbols) const override {
    PERFD_ASSIGN(const Layout layout, FindLayout(symbols));
    perfd_interpreter interpreter = InterpreterOf(layout.at.node, layout.at.walker);
    interpreter.read_soon = 1;
    return interpreter;
  }

  // Node's file also has libuv, OpenSSL and the collector, which matter below the script's frames.
  void Place(const Interpreter& interpreter, const MixedStack& stack) const override {
    size_t innermost = stack.native.size();
    for (const ScriptFrame& frame : stack.script) {
      if (!frame.host) continue;
      if (stack.native[*frame.host].mapping->code->anonymous) {
        stack.showing[*frame.host] = Showing::kLeftOut;
      }
      if (frame.code != nullptr) innermost = std::min(innermost, *frame.host);
    }
    for (size_t i = 0; i < innermost; ++i) {
      if (!IsOfV8(interpreter, stack.native[i])) stack.showing[i] = Showing::kShown;
    }
  }

  std::unique_ptr<FactReader> NewReader(const Interpreter& interpreter,
                                        const LoadedFile& /*file*/) const override {
    return std::make_unique<Reader>(*FindLayout(interpreter.symbols));
  }

  // A frame's address is the return address of the frame record before it in the chain.
  void Foresee(const SampledThread& thread, Facts& facts) const override {
    const FrameState stack(thread.user);
    uint64_t record = stack[kFramePointer];
    uint64_t address = stack[kProgramCounter];
    ForEachCall(thread, [&](const Call& call) {
      facts.Find<FunctionFact>(call.Function());
      while (record < call.frame_pointer && stack.Read(record) > record) {
        address = CodeAddress(stack.Read(record + kWordBytes).value_or(0)) - 1;
        record = *stack.Read(record);
      }
      if (record == call.frame_pointer && IsGenerated(thread, address)) {
        facts.Find<CodeFact>(call.CodeAt(address));
      }
      record = call.frame_pointer;
    });
  }

  void Resolve(const Interpreter& interpreter, const SampledThread& thread, Facts& facts,
               std::span<const NativeFrame> native,
               std::vector<ScriptFrame>& script) const override {
    if (!script.empty()) Resolver(interpreter, thread, facts, native, script).Run();
  }
};

}  // namespace
}  // namespace v8

const Runtime& V8Runtime() {
  static const v8::V8 kV8;
  return kV8;
}

}  // namespace perfd
