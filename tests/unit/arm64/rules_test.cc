#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/file.h"
#include "daemon/unwind/frame_state.h"
#include "object/helper/aarch64/instruction.h"
#include "object/helper/frame_program.h"
#include "object/helper/instruction_set.h"
#include "object/helper/probe_sites.h"
#include "object/helper/reachable_code.h"
#include "object/helper/tabulate_rules.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace perfd::test {
namespace {

using RuleKind = UnwindRule::Kind;

constexpr char kLibc[] = "/usr/aarch64-linux-gnu/lib/libc.so.6";
constexpr uint64_t kSignature = 0x003a'0000'0000'0000;

class Arm64 : public testing::Test {
 protected:
  void Read(const std::string& path) {
    binary_ = std::make_unique<Binary>(ElfFile::Open(Open(path).value()).value(),
                                       [](const FileQuery&) { return UniqueFd(); });
  }

  // $F is the folder of fixtures, and the command makes `subject`.
  void Build(const std::string& command) {
    const Outcome outcome =
        RunProgram({"env", "F=" + SourcePath("tests/stacks/fixtures"),
                    "GOCACHE=" + BuildPath("tests/go-cache"), "sh", "-ec", command},
                   directory_.path());
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    Read(directory_ / "subject");
  }

  Extent Function(std::string_view name) {
    for (const SymbolTable::Symbol& symbol : binary_->symbols().functions()) {
      if (symbol.name == name) return {symbol.address, symbol.address + symbol.size_bytes};
    }
    throw std::runtime_error(fmt::format("no function {}", name));
  }

  // Just after the function's first such instruction.
  uint64_t After(std::string_view function, bool (*wanted)(a64::Instruction)) {
    const Extent extent = Function(function);
    for (uint64_t at = extent.begin; at < extent.end; at += a64::kBytes) {
      if (wanted(a64::At(binary_->elf(), at))) return at + a64::kBytes;
    }
    throw std::runtime_error(fmt::format("no such instruction in {}", function));
  }
  static bool Calls(a64::Instruction it) { return it.IsCall(); }
  static bool EntersKernel(a64::Instruction it) { return it.word == a64::kSystemCall; }

  // As the daemon would get it.
  UnwindRule RuleAt(uint64_t address, bool after_call = false) {
    const uint64_t offset = binary_->elf().OffsetOf(address - after_call).value_or(0);
    const RuleBlock block = TabulateRules(*binary_, offset / RuleBlock::kBytes);
    const auto next = std::ranges::upper_bound(block.rows, offset % RuleBlock::kBytes, {},
                                               &RuleBlock::Row::begin);
    const UnwindRule rule = block.rules[std::prev(next)->rule];
    return rule.kind == RuleKind::kNone ? InferRule(*binary_, address, after_call) : rule;
  }

  FrameState StateAt(uint64_t stack_pointer, uint64_t frame_pointer, uint64_t link) const {
    UserContext context{.stack = {kStack, std::as_bytes(std::span(stack_))}};
    context.registers[kStackPointer] = stack_pointer;
    context.registers[kFramePointer] = frame_pointer;
    context.registers[kLinkRegister] = link;
    return FrameState(context);
  }

  static constexpr uint64_t kStack = 0x10000;
  TempDir directory_;
  std::unique_ptr<Binary> binary_;
  std::array<uint64_t, 128> stack_{};
};

TEST_F(Arm64, AReturnAddressIsInTheLinkRegisterUntilItIsSavedAndLosesItsSignature) {
  Build("aarch64-linux-gnu-gcc -O2 -mbranch-protection=standard $F/chain.c -o subject");
  const UnwindRule at_entry = RuleAt(Function("outer").begin + a64::kBytes);
  FrameState entering = StateAt(kStack, 0, kSignature | 0x1234);
  ASSERT_EQ(entering.Step(at_entry), Cut::kNone);
  EXPECT_EQ(entering[kProgramCounter], 0x1234);
  EXPECT_EQ(entering[kStackPointer], kStack);
  EXPECT_EQ(entering.Step(at_entry), Cut::kBadFrame);  // a caller has lost that register

  stack_ = {0x777, kSignature | 0x5678};
  FrameState calling = StateAt(kStack, kStack, 0);
  ASSERT_EQ(calling.Step(RuleAt(After("outer", Calls), true)), Cut::kNone);
  EXPECT_EQ(calling[kProgramCounter], 0x5678);
  EXPECT_EQ(calling[kFramePointer], 0x777);
  EXPECT_EQ(calling[kStackPointer], kStack + 16);
}

TEST_F(Arm64, AfterAFramePointerTheNextRuleFindsTheStackPointerAgain) {
  Build("aarch64-linux-gnu-gcc -O2 $F/chain.c -o subject");
  stack_ = {kStack + 80, 0x1111};
  stack_[11] = 0x2222;
  FrameState state = StateAt(kStack, kStack, 0);
  ASSERT_EQ(state.StepByFramePointer(), Cut::kNone);
  ASSERT_EQ(state.Step(RuleAt(After("outer", Calls), true)), Cut::kNone);
  EXPECT_EQ(state[kProgramCounter], 0x2222);
  EXPECT_EQ(state[kStackPointer], kStack + 96);
}

TEST_F(Arm64, ASignalFrameGivesTheInterruptedRegisters) {
  Build(
      R"(printf '.globl restorer\n.type restorer, %%function\nnop\nrestorer: mov x8, 139\nsvc 0\n' |
           aarch64-linux-gnu-gcc -shared -nostdlib -x assembler - -o subject)");
  EXPECT_EQ(RuleAt(Function("restorer").begin, true).kind, RuleKind::kSignal);
  constexpr size_t kFirstRegister = 39;
  stack_[kFirstRegister + kLinkRegister] = 0x3333;
  stack_[kFirstRegister + kStackPointer] = kStack + 1000;
  stack_[kFirstRegister + kProgramCounter] = 0x4444;
  FrameState state = StateAt(kStack, 0, 0);
  ASSERT_EQ(state.StepOverSignal(), Cut::kNone);
  EXPECT_EQ(state[kProgramCounter], 0x4444);
  ASSERT_EQ(state.Step({0, RuleKind::kPlain}), Cut::kNone);
  EXPECT_EQ(state[kProgramCounter], 0x3333);
}

TEST_F(Arm64, ANewThreadIsARootButVforksChildIsNot) {
  Read(kLibc);
  EXPECT_EQ(RuleAt(After("clone", EntersKernel)).kind, RuleKind::kAfterClone);
  EXPECT_EQ(RuleAt(After("vfork", EntersKernel)).kind, RuleKind::kPlain);
}

// Inference is for code without tables, such as the vDSO. Code with them shows how far to trust it.
TEST_F(Arm64, InferredRulesAgreeWithTheCompilers) {
  Read(kLibc);
  int rows = 0, compared = 0, agree = 0;
  std::string differences;
  const auto compare = [&](uint64_t begin, uint64_t, const FrameRow& row) {
    const UnwindRule truth = row.Compact().value_or(UnwindRule{});
    if (truth.kind != RuleKind::kPlain || truth.cfa_register != kStackPointer || ++rows % 7 != 0) {
      return;
    }
    const UnwindRule inferred = InferRule(*binary_, begin, false);
    ++compared;
    // Until a call, the link register still has what was saved of it.
    if (inferred.cfa_register == kStackPointer && inferred.cfa_offset == truth.cfa_offset &&
        (inferred.saved[kLinkSlot] == truth.saved[kLinkSlot] || inferred.saved[kLinkSlot] == 0) &&
        inferred.kind != RuleKind::kNone) {
      ++agree;
    } else if (inferred.kind != RuleKind::kNone) {
      differences +=
          fmt::format("{:#x}: {}, not {}\n", begin, inferred.cfa_offset, truth.cfa_offset);
    }
  };
  binary_->eh_frame().ForEach(
      0, UINT64_MAX, [&](const FrameEntry& entry) { RunFrameProgram(entry, UINT64_MAX, compare); });
  EXPECT_GT(compared, 2000);
  EXPECT_GT(agree, compared * 0.95);
  EXPECT_LT(std::ranges::count(differences, '\n'), compared * 0.005) << differences;
}

TEST_F(Arm64, GoSavesItsReturnAddressAtTheStackPointer) {
  Build("GOARCH=arm64 go build -buildvcs=false -o subject $F/chain.go");
  const uint64_t returned_to = After("main.worker", Calls);
  stack_ = {0x777, 0x5555};
  FrameState state = StateAt(kStack + 8, kStack, 0);
  ASSERT_EQ(state.Step(RuleAt(returned_to, true)), Cut::kNone);
  EXPECT_EQ(state[kProgramCounter], 0x5555);
  EXPECT_EQ(state[kFramePointer], 0x777);
  EXPECT_EQ(binary_->Locate(returned_to - 1, true).frames.back().function, "main.inlined");
}

TEST_F(Arm64, AStubOfThePltHasItsNameAndNoFrame) {
  for (const std::string flags : {"", "-mbranch-protection=standard -Wl,-z,force-bti,-z,pac-plt"}) {
    Build("aarch64-linux-gnu-gcc -O2 $F/chain.c -o subject " + flags);
    const uint64_t call = After("inner", Calls) - a64::kBytes;
    const uint64_t stub = call + a64::At(binary_->elf(), call).Distance().value_or(0);
    for (const uint64_t at : {stub, stub + 12}) {
      EXPECT_EQ(binary_->Locate(at, true).frames.at(0).function, "getppid@plt");
      EXPECT_EQ(RuleAt(at), (UnwindRule{0, RuleKind::kInferred}));
    }
  }
}

TEST_F(Arm64, ALazyBindingIsLeftWithWhatThePltPushed) {
  Build(R"(printf '.globl bind\n.type bind, %%function\nbind: .cfi_startproc\n
      .cfi_rel_offset lr, 8\nstp x8, x9, [sp, -208]!\n.cfi_adjust_cfa_offset 208\nbl bind\nnop\n
      .cfi_endproc\n.size bind, .-bind\n' |
    aarch64-linux-gnu-gcc -shared -nostdlib -x assembler - -o subject)");
  stack_[208 / 8 + 1] = 0x5678;
  FrameState state = StateAt(kStack, 0, 0);
  ASSERT_EQ(state.Step(RuleAt(After("bind", Calls), true)), Cut::kNone);
  EXPECT_EQ(state[kProgramCounter], 0x5678);
  EXPECT_EQ(state[kStackPointer], kStack + 208 + 16);
}

TEST_F(Arm64, MarksAndAFunctionsReturnsAreFound) {
  Build(
      R"(printf '#include <perfd/span.h>\nint f(long id) { PERFD_SPAN_BEGIN("a", id); return 1; }' |
    aarch64-linux-gnu-gcc -O2 -shared -I$F/../../../packaging/include -x c - -o subject)");
  EXPECT_EQ(FindMarks(binary_->elf()).begins.size(), 1U);
  EXPECT_THAT(FindFunctions(*binary_, {"f"}).functions.at(0).returns,
              testing::ElementsAre(Function("f").end - a64::kBytes));
}

TEST_F(Arm64, AnyAddressGivesARuleThatStepsSafely) {
  Read(kLibc);
  std::mt19937_64 random(1);
  int stepped = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::ranges::generate(stack_, std::ref(random));
    const UnwindRule rule = InferRule(*binary_, random() % (2 << 20) & ~3, trial % 2 == 0);
    FrameState state = StateAt(kStack + random() % 1100, kStack + random() % 1100, random());
    const uint64_t before = state[kStackPointer];
    if (rule.kind != RuleKind::kInferred || state.Step(rule) != Cut::kNone) continue;
    ASSERT_GE(state[kStackPointer], before);
    ++stepped;
  }
  EXPECT_GT(stepped, 100);
}

}  // namespace
}  // namespace perfd::test
