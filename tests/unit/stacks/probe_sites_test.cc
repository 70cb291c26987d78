#include "object/helper/probe_sites.h"

#include <fmt/format.h>

#include "tests/unit/stacks/stack_test.h"

namespace perfd::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAreArray;

class ProbeSites : public StackTest {
 protected:
  ProbedFunction Probed(const std::string& name) {
    Binary binary(*ElfFile::Open(*Open(directory_ / "subject")),
                  [](const FileQuery&) { return UniqueFd(); });
    return FindFunctions(binary, {name}).functions.at(0);
  }

  // The file offsets of what objdump takes for a return, in the function and its cold part.
  std::vector<uint64_t> ListedReturns(const std::string& name) {
    const auto file = *ElfFile::Open(*Open(directory_ / "subject"));
    const std::string listing =
        Sh(fmt::format("for part in {0} {0}.cold; do objdump --disassemble=$part subject; done |"
                       "sed -n 's/^ *\\([0-9a-f]*\\):.*\\tret *$/\\1/p'",
                       name));
    std::vector<uint64_t> offsets;
    for (const std::string_view line : Split(listing, '\n')) {
      offsets.push_back(*file->OffsetOf(std::stoull(std::string(line), nullptr, 16)));
    }
    return offsets;
  }
};

TEST_F(ProbeSites, EveryReturnOfCompiledCodeIsFound) {
  for (const char* compiler : {"g++", "clang++"}) {
    for (const char* flags :
         {"-O0 -fPIC -shared", "-O2 -fPIC -shared", "-Os -fPIC -shared -fno-plt -fcf-protection",
          "-O0 -fno-pie -no-pie", "-O2 -fno-pie -no-pie"}) {
      Sh(
          fmt::format("{} {} -nostartfiles -Wl,--unresolved-symbols=ignore-all $F/exits.cc "
                      "-o subject",
                      compiler, flags));
      for (const char* name : {"Switch", "SwitchWithoutCheck", "SwitchInLoop", "Catches"}) {
        SCOPED_TRACE(fmt::format("{} {}: {}", compiler, flags, name));
        const ProbedFunction function = Probed(name);
        EXPECT_EQ(function.refusal, "");
        EXPECT_THAT(function.returns, testing::Not(IsEmpty()));
        EXPECT_THAT(function.returns, UnorderedElementsAreArray(ListedReturns(name)));
        EXPECT_THAT(function.jumps_away, IsEmpty());
      }
    }
  }
}

TEST_F(ProbeSites, DataInAFunctionIsLeftAlone) {
  Sh("gcc -shared $F/tables.s -o subject");
  const std::pair<const char*, uint64_t> cases[] = {{"AfterReturn", 11},
                                                    {"JumpedOver", 5},
                                                    {"AfterAbort", 4},
                                                    {"AfterOwnAbort", 4},
                                                    {"AfterTrap", 4}};
  for (const auto& [name, return_at] : cases) {
    const ProbedFunction function = Probed(name);
    EXPECT_EQ(function.refusal, "") << name;
    EXPECT_EQ(function.returns, std::vector{function.entry + return_at}) << name;
    EXPECT_THAT(function.jumps_away, IsEmpty()) << name;
  }
}

TEST_F(ProbeSites, CodeThatCannotBeToldFromDataIsRefused) {
  Sh("gcc -shared $F/tables.s -o subject");
  for (const char* name : {"AfterUnknownCall", "AfterSystemCall", "AfterComputedJump", "CalledOver",
                           "ReadByAnother"}) {
    const ProbedFunction function = Probed(name);
    EXPECT_THAT(function.refusal, HasSubstr("data")) << name;
    EXPECT_THAT(function.returns, IsEmpty()) << name;
  }
}

}  // namespace
}  // namespace perfd::test
