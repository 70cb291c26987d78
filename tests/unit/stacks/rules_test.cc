#include <dwarf.h>

#include <random>

#include <fmt/format.h>

#include "daemon/unwind/frame_state.h"
#include "object/helper/binary.h"
#include "object/helper/frame_program.h"
#include "object/helper/instruction_set.h"
#include "tests/stacks/hostile.h"
#include "tests/unit/stacks/stack_test.h"

namespace perfd::test {
namespace {

class RealLibrary : public testing::TestWithParam<const char*> {
 protected:
  Binary binary_{*ElfFile::Open(*Open(std::string("/lib/x86_64-linux-gnu/") + GetParam())),
                 [](const FileQuery&) { return UniqueFd(); }};

  void ForEachRow(const RowVisitor& visit) {
    binary_.eh_frame().ForEach(
        0, UINT64_MAX, [&](const FrameEntry& entry) { RunFrameProgram(entry, UINT64_MAX, visit); });
  }
};

// Words below the CFA, or 0 if the register is not stored at an offset from it.
int64_t LibdwSlot(Dwarf_Frame* frame, int number) {
  Dwarf_Op room[3];
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  dwarf_frame_register(frame, number, room, &operations, &count);
  return count == 2 && operations[1].atom == DW_OP_plus_uconst
             ? static_cast<int64_t>(operations[1].number) / -8
             : 0;
}

TEST_P(RealLibrary, EveryRuleIsWhatLibdwReads) {
  const Owned<Dwarf_CFI, dwarf_cfi_end> table(dwarf_getcfi_elf(binary_.elf().handle()));
  int rows = 0;
  ForEachRow([&](uint64_t, uint64_t end, const FrameRow& row) {
    const std::optional<UnwindRule> rule = row.Compact();
    if (!rule || rule->kind != UnwindRule::Kind::kPlain || HasFailure()) return;
    Dwarf_Frame* frame = nullptr;
    Dwarf_Op* cfa = nullptr;
    size_t count = 0;
    ASSERT_EQ(dwarf_cfi_addrframe(table.get(), end - 1, &frame), 0);
    const Owned<Dwarf_Frame, std::free> owner(frame);
    if (dwarf_frame_cfa(frame, &cfa, &count) != 0) return;
    UnwindRule theirs{static_cast<int32_t>(cfa->number2), rule->kind,
                      static_cast<uint8_t>(cfa->number)};
    for (size_t i = 0; i < kCalleeSaved.size(); ++i)
      theirs.saved[i] = LibdwSlot(frame, kCalleeSaved[i]);
    ASSERT_EQ(*rule, theirs) << std::hex << end - 1;
    ++rows;
  });
  EXPECT_GT(rows, 10000);
}

// Inference is for code without tables, so code with them shows how far to trust it.
TEST_P(RealLibrary, InferredRulesAgreeWithTheCompilers) {
  int rows = 0;
  int agree = 0;
  int compared = 0;
  std::string differences;
  ForEachRow([&](uint64_t begin, uint64_t, const FrameRow& row) {
    const std::optional<UnwindRule> truth = row.Compact();
    if (!truth || truth->kind != UnwindRule::Kind::kPlain || truth->cfa_register != kRsp ||
        ++rows % 7 != 0)
      return;
    if (binary_.elf().BytesAt(begin).starts_with("\x0f\x1f") ||
        binary_.elf().BytesAt(begin).starts_with('\x66'))
      return;  // padding
    const UnwindRule inferred = InferRule(binary_, begin, false);
    ++compared;
    if (inferred.cfa_register == kRsp && inferred.cfa_offset == truth->cfa_offset) {
      ++agree;
    } else if (inferred.kind != UnwindRule::Kind::kNone) {
      differences +=
          fmt::format("{:#x}: {}, not {}\n", begin, inferred.cfa_offset, truth->cfa_offset);
    }
  });
  // C++'s exception handlers neither return nor are jumped to, and get no rule.
  EXPECT_GT(agree, compared * 0.95);
  EXPECT_LT(std::ranges::count(differences, '\n'), compared * 0.005) << differences;
}

INSTANTIATE_TEST_SUITE_P(Debian, RealLibrary,
                         testing::Values("libc.so.6", "libcrypto.so.3", "libstdc++.so.6"),
                         [](const auto& library) {
                           return std::string(library.param, std::strcspn(library.param, ".+"));
                         });

std::string RandomBytes(std::mt19937& random, size_t most, uint8_t mask = 0xff) {
  std::string bytes(random() % most, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() & (random() % 4 == 0 ? 0xff : mask));
  return bytes;
}

TEST(Unwinder, AnyStackGivesBoundedRepeatableFrames) {
  HostileTarget target;
  std::mt19937 random(1);
  for (int trial = 0; trial < 5000; ++trial) {
    std::string bytes = RandomBytes(random, 2000);
    // With nothing but addresses in libc, walks go deep.
    for (size_t i = 0; trial % 2 == 0 && i < bytes.size(); ++i) bytes[i] |= 4;
    ASSERT_TRUE(target.UnwindsSafely(bytes)) << trial;
  }
  EXPECT_GT(target.deepest(), 10);
}

TEST(Unwinder, AnyFrameProgramStepsSafely) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 20000; ++trial)
    ASSERT_TRUE(StepsSafely(RandomBytes(random, 400, 0x4f))) << trial;
}

TEST(Unwinder, EvaluatesExpressions) {
  const std::array<uint64_t, 2> stack = {0, 77};
  UserContext context{.stack = {1000, std::as_bytes(std::span(stack))}};
  context.registers[kRsp] = 1000;
  context.registers[kRip] = 0x102b;
  const FrameState state(context);
  // The linker's rule for a PLT: rsp + 8, and 8 more from the twelfth byte of a stub.
  EXPECT_EQ(state.Evaluate({"\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22", 11}), 1016);
  EXPECT_EQ(state.Evaluate("\x77\x08\x06\x23\x08"), 85);    // *(rsp + 8) + 8
  EXPECT_EQ(state.Evaluate("\x77\x10\x06"), std::nullopt);  // past the copy
  EXPECT_EQ(state.Evaluate("\x2f\xfd\xff"), std::nullopt);  // an endless loop
  EXPECT_EQ(state.Evaluate("\x22"), std::nullopt);          // no operands
}

}  // namespace
}  // namespace perfd::test
