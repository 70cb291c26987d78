// What is particular to one kind of interpreter. Another needs a file here with its line in
// runtime.cc, and a walker in bpf/runtimes/ or a LiveRuntime.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "bpf/script_records.h"
#include "daemon/runtime/tried_versions.h"
#include "daemon/unwind/unwinder.h"

namespace perfd {

// Those that a file defines, of the ones that were asked for.
using DefinedSymbols = std::map<std::string, DefinedSymbol, std::less<>>;

// A file that holds an interpreter.
struct Interpreter {
  perfd_interpreter for_probes{};
  DefinedSymbols symbols;
  uint64_t code_serial = 0;

  // Null if the file does not define it.
  const DefinedSymbol* Symbol(std::string_view name) const;
  bool Holds(const NativeFrame& frame) const { return frame.mapping->code->serial == code_serial; }
  // Whether the frame is in this function of the file's, which may be null.
  bool IsIn(const NativeFrame& frame, const DefinedSymbol* function) const {
    return function != nullptr && Holds(frame) &&
           frame.mapping->OffsetOf(frame.address) - function->offset < function->size_bytes;
  }
};

// A function of a script.
struct ScriptCode {
  struct LineRange {
    int32_t end = 0;  // the position after it
    uint32_t line = 0;
  };

  static uint64_t NewSerial();
  uint32_t LineAt(int32_t position) const;
  // Gives the positions up to `end` this line.
  void ExtendTo(int32_t end, uint32_t line);
  size_t memory_bytes() const;

  std::string name;  // empty if it could not be read
  std::string file;
  std::vector<LineRange> lines;  // in order
  uint32_t first_line = 0;       // of what comes before the first position
  bool position_is_line = false;
  uint64_t native_address = 0;
  uint64_t serial = NewSerial();  // unlike its address, never used again
};

// 0 if it lies past the end.
template <class T>
T ValueAt(std::string_view bytes, size_t offset) {
  T value{};
  if (offset <= bytes.size() && sizeof(T) <= bytes.size() - offset)
    std::memcpy(&value, &bytes[offset], sizeof(T));
  return value;
}

// As UTF-8, from characters of 1, 2 or 4 bytes. Empty if one is NUL, since then it was not read.
std::string TextOfCharacters(std::string_view bytes, size_t width);

// One whose name could not be read.
const ScriptCode& UnknownCode();

// The bytes of a perfd_code's parts, which are the target's to choose.
using CodeParts = std::array<std::string_view, PERFD_PARTS>;

struct ScriptFrame {
  perfd_script_frame raw{};
  const ScriptCode* code = nullptr;  // null for what is not to be shown
  std::optional<size_t> host;        // the native frame that runs it, if that is known
  std::optional<uint32_t> line;      // if it does not follow from the position
  bool inlined = false;
};

// What becomes of a native frame.
enum class Showing : uint8_t {
  kShown,
  kHidden,   // the interpreter's own C code, if the stack has a script's frames
  kLeftOut,  // generated code that those frames stand for
};

// One sample. Both lists are innermost first.
struct MixedStack {
  std::span<ScriptFrame> script;
  std::span<const NativeFrame> native;
  bool whole = false;
  std::span<Showing> showing;  // of each native frame; at first the interpreter's are hidden
};

class LiveRuntime;

class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual FrameKind kind() const = 0;
  // How the names of its probes start, and usually that of its program.
  virtual std::string_view name() const { return Name(kind()); }
  virtual bool has_walker() const { return true; }
  // Null unless the daemon reads its processes' memory.
  virtual const LiveRuntime* live() const { return nullptr; }
  // Whether a file of this name only starts the interpreter in another.
  virtual bool IsLauncher(std::string_view file) const;
  // Whether it generates code that has neither unwind tables nor a frame pointer.
  virtual bool has_frameless_jit() const { return false; }
  // The detail of a wait for its global lock.
  virtual std::string_view global_lock() const { return kGil; }
  // Where the walker says that a thread waits for that lock, whether its frames agree.
  virtual bool AwaitsGlobalLock(std::span<const ScriptFrame> /*script*/) const { return true; }
  // How the name of its shared library starts. Every program's own file is examined too.
  virtual std::string_view library() const = 0;
  virtual std::vector<std::string> Symbols() const = 0;

  // kNotFound if the file holds no such interpreter. Any other error is a warning for the user.
  // It gives `globals` as the address that they were linked at.
  virtual absl::StatusOr<perfd_interpreter> Recognise(const DefinedSymbols& symbols) const = 0;

  // For one whose walker sends code.
  virtual ScriptCode Decode(const perfd_code& /*code*/, const CodeParts& /*parts*/) const {
    return {};
  }

  // Finds each frame's host, and may give or take away its code, and change what is shown.
  virtual void Place(const Interpreter& interpreter, const MixedStack& stack) const = 0;
};

// What Recognise gives. `layout` is the walker's struct of offsets.
template <class Layout>
perfd_interpreter InterpreterOf(uint16_t version, const Layout& layout) {
  perfd_interpreter interpreter{.version = version};
  static_assert(sizeof(layout) <= sizeof(interpreter.layout));
  std::memcpy(interpreter.layout, &layout, sizeof(layout));
  return interpreter;
}

template <class Layout>
Layout LayoutOf(const Interpreter& interpreter) {
  Layout layout;
  std::memcpy(&layout, interpreter.for_probes.layout, sizeof(layout));
  return layout;
}

// What Recognise gives for a version or build that it does not know.
absl::Status Unsupported(std::string_view what, std::string_view supported);

// The same, for one that is not IsTriedHere.
absl::Status UntriedHere();

std::span<const Runtime* const> Runtimes();
// The number that the probes know it by.
uint16_t IdOf(const Runtime& runtime);
// These give null if there is none.
const Runtime* FindRuntime(uint16_t id);
const Runtime* FindRuntime(FrameKind kind);

}  // namespace perfd
