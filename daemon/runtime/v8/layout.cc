#include "daemon/runtime/v8/layout.h"

#include <algorithm>

#include <fmt/format.h>

namespace perfd::v8 {
namespace {

// V8 exports some of these for debuggers, but not the same ones from version to version.
// tests/live/runtime/node_test.py depends on each of them.
constexpr Offsets kOffsets[] = {
    {18, 10, 2, {24, 32, 52}, 16, 3, 32, 56, 16, 24, 2, 6, 7},
    {20, 11, 3, {24, 32, 52}, 16, 3, 32, 54, 16, 24, 2, 6, 7},
    {22, 12, 4, {32, 32, 52}, 16, 3, 24, 64, 8, 16, 2, 6, 7},
    {24, 13, 6, {32, 40, 60}, 24, 5, 24, 64, 8, 16, 3, 7, 8},
};

constexpr char kMajor[] = "_ZN2v88internal7Version6major_E";
constexpr char kMinor[] = "_ZN2v88internal7Version6minor_E";
constexpr char kBytecodeSizes[] = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE";
constexpr char kOperandCounts[] =
    "_ZZN2v88internal29TranslationOpcodeOperandCountENS0_17TranslationOpcodeEE6counts";
constexpr uint16_t kFirstWithMaglev = 24;
constexpr char kPointerBytes[] = "v8dbg_TaggedSize";
constexpr char kInstructions[] = "v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE";
constexpr std::pair<const char*, uint16_t Layout::*> kTypes[] = {
    {"v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", &Layout::shared_function},
    {"v8dbg_type_Script__SCRIPT_TYPE", &Layout::script},
    {"v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE", &Layout::scope},
    {"v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE", &Layout::bytecode},
    {"v8dbg_type_Code__CODE_TYPE", &Layout::code}};

absl::Status UnknownV8(std::string_view what) {
  return Unsupported(what, "that of Node 18, 20, 22 and 24");
}

}  // namespace

std::vector<std::string> LayoutSymbols() {
  std::vector<std::string> names = {kMajor,         kMinor,        kBytecodeSizes,
                                    kOperandCounts, kPointerBytes, kInstructions};
  for (const auto& [name, field] : kTypes) names.emplace_back(name);
  return names;
}

absl::StatusOr<Layout> FindLayout(const DefinedSymbols& symbols) {
  const auto value = [&](std::string_view name) -> uint32_t {
    const auto found = symbols.find(name);
    return found == symbols.end() ? 0 : found->second.first_bytes;
  };
  if (value(kMajor) == 0) return absl::NotFoundError("");
  const std::string name = fmt::format("V8 {}.{}", value(kMajor), value(kMinor));
  const auto* offsets = std::ranges::find_if(kOffsets, [&](const Offsets& it) {
    return it.major == value(kMajor) && it.minor == value(kMinor);
  });
  if (offsets == std::end(kOffsets)) return UnknownV8(name);
  if (value(kPointerBytes) == sizeof(uint32_t))
    return UnknownV8(name + " with compressed pointers");

  Layout layout{.at = *offsets};
  for (const auto& [symbol, field] : kTypes) {
    layout.*field = value(symbol);
    if (layout.*field == 0) return UnknownV8(name + " without its symbols for debuggers");
  }
  layout.instructions = value(kInstructions) != 0 ? value(kInstructions) : layout.code;
  const auto table = [&](std::string_view symbol) {
    const auto found = symbols.find(symbol);
    return found == symbols.end() ? std::string() : found->second.table;
  };
  layout.bytecode_sizes = table(kBytecodeSizes);
  if (layout.at.node >= kFirstWithMaglev) layout.operand_counts = table(kOperandCounts);
  return layout;
}

}  // namespace perfd::v8
