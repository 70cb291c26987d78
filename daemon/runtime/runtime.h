// What is particular to one kind of interpreter. Another needs a file here with its line in
// runtime.cc, and a walker in bpf/runtimes/.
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
#include "daemon/unwind/unwinder.h"

namespace perfd {

// Those that a file defines, of the ones that were asked for.
using DefinedSymbols = std::map<std::string, DefinedSymbol, std::less<>>;

// A file that holds an interpreter.
struct Interpreter {
  perfd_interpreter for_probes{};
  DefinedSymbols symbols;
  uint64_t code_serial = 0;

  bool Holds(const NativeFrame& frame) const { return frame.mapping->code->serial == code_serial; }
};

// A function of a script.
struct ScriptCode {
  struct LineRange {
    int32_t end = 0;  // the position after it
    uint32_t line = 0;
  };

  uint32_t LineAt(int32_t position) const;

  std::string name;  // empty if it could not be read
  std::string file;
  std::vector<LineRange> lines;  // in order
  uint32_t first_line = 0;       // of what comes before the first position
  bool position_is_line = false;
  uint64_t native_address = 0;
};

// The bytes of a perfd_code's parts, which are the target's to choose.
using CodeParts = std::array<std::string_view, PERFD_PARTS>;

struct ScriptFrame {
  perfd_script_frame raw{};
  const ScriptCode* code = nullptr;  // null for what is not to be shown
  std::optional<size_t> host;        // the native frame that runs it, if that is known
};

// One sample. Both lists are innermost first.
struct MixedStack {
  std::span<ScriptFrame> script;
  std::span<const NativeFrame> native;
  bool whole = false;
};

class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual FrameKind kind() const = 0;
  // How the names of its probes start, and usually that of its program.
  std::string_view name() const { return Name(kind()); }
  // How the name of its shared library starts. Every program's own file is examined too.
  virtual std::string_view library() const = 0;
  virtual std::vector<std::string> Symbols() const = 0;

  // kNotFound if the file holds no such interpreter. Any other error is a warning for the user.
  virtual absl::StatusOr<perfd_interpreter> Recognise(const DefinedSymbols& symbols) const = 0;

  virtual ScriptCode Decode(const perfd_code& code, const CodeParts& parts) const = 0;

  // Finds each frame's host, and may give or take away its code.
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

std::span<const Runtime* const> Runtimes();
// The number that the probes know it by.
uint16_t IdOf(const Runtime& runtime);
// These give null if there is none.
const Runtime* FindRuntime(uint16_t id);
const Runtime* FindRuntime(FrameKind kind);

}  // namespace perfd
