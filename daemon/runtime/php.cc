// PHP 8.1 to 8.5 as a program of its own, such as the CLI or FPM, built without threads.

#include <fmt/format.h>

#include "bpf/runtimes/php_layout.h"
#include "daemon/runtime/placing.h"

namespace perfd {
namespace {

constexpr int kOldestPhp = 1;

// As tests/live/runtime/programs/php_layout.c finds them in each version's headers.
constexpr perfd_php_layout kPhpLayouts[] = {
    {488, 68, 72, 144, 152, 56},   // 8.1
    {488, 80, 88, 152, 160, 72},   // 8.2
    {488, 76, 80, 144, 152, 72},   // 8.3
    {488, 96, 104, 168, 176, 88},  // 8.4
    {512, 96, 104, 168, 176, 88},  // 8.5
};

absl::Status UnknownPhp(std::string_view what) {
  return Unsupported(what, fmt::format("the CLI and FPM of PHP 8.{} to 8.{}, without threads",
                                       kOldestPhp, kOldestPhp + std::size(kPhpLayouts) - 1));
}

// As 80200. From 8.3 a function returns it: `mov eax`, perhaps after `endbr64`.
uint32_t VersionOf(const DefinedSymbols& symbols) {
  const auto function = symbols.find("php_version_id");
  if (function == symbols.end()) {
    if (symbols.contains("zend_ini_parse_quantity")) return 80200;
    return symbols.contains("zend_register_internal_enum") ? 80100 : 0;
  }
  constexpr uint32_t kBranchTarget = 0xfa1e0ff3;
  uint64_t code = function->second.first_bytes;
  if (static_cast<uint32_t>(code) == kBranchTarget) code >>= 32;
  return (code & 0xff) == 0xb8 ? code >> 8 & 0xffffff : 0;
}

class Php : public Runtime {
 public:
  FrameKind kind() const override { return FrameKind::kPhp; }
  bool has_frameless_jit() const override { return true; }
  std::string_view library() const override { return "libphp"; }
  std::vector<std::string> Symbols() const override {
    return {"zend_execute",
            "executor_globals",
            "php_version_id",
            "zend_ini_parse_quantity",
            "zend_register_internal_enum",
            "_start"};
  }

  absl::StatusOr<perfd_interpreter> Recognise(const DefinedSymbols& symbols) const override {
    if (!symbols.contains("zend_execute")) return absl::NotFoundError("");
    const uint32_t version = VersionOf(symbols);
    if (version == 0) return UnknownPhp("a PHP older than 8.1, or of an unknown version");
    const uint16_t minor = version / 100 % 100;
    const std::string name = fmt::format("PHP {}.{}", version / 10000, minor);
    const size_t index = minor - kOldestPhp;
    if (version / 10000 != 8 || index >= std::size(kPhpLayouts)) return UnknownPhp(name);
    const auto globals = symbols.find("executor_globals");
    if (globals == symbols.end()) return UnknownPhp(name + " with threads");
    if (!symbols.contains("_start")) return UnknownPhp(name + " as a library");
    perfd_interpreter interpreter = InterpreterOf(minor, kPhpLayouts[index]);
    interpreter.globals = globals->second.address;
    return interpreter;
  }

  ScriptCode Decode(const perfd_code& raw, const CodeParts& parts) const override {
    // An anonymous class's name goes on after a NUL, and from 8.4 a closure's has its place.
    const auto text = [&](int part) { return parts[part].substr(0, parts[part].find('\0')); };
    std::string name(raw.form == PERFD_CODE_MAIN ? "{main}" : text(PERFD_PART_NAME));
    if (name.find("{closure") != name.npos) name = fmt::format("{{closure}}@{}", raw.first_line);
    if (raw.form != PERFD_CODE_MAIN && !name.empty() && !text(PERFD_PART_EXTRA).empty()) {
      name = fmt::format("{}::{}", text(PERFD_PART_EXTRA), name);
    }
    return {.name = std::move(name),
            .file = std::string(text(PERFD_PART_FILE)),
            .position_is_line = true,
            .native_address = raw.native_address};
  }

  void Place(const Interpreter& interpreter, const MixedStack& stack) const override {
    PlaceAroundExtensions(interpreter, stack);
  }
};

}  // namespace

const Runtime& PhpRuntime() {
  static const Php kPhp;
  return kPhp;
}

}  // namespace perfd
