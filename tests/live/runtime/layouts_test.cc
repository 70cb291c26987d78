// The daemon's tables of offsets, against each interpreter's own headers.

#include <filesystem>
#include <sstream>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "bpf/runtimes/perl_layout.h"
#include "bpf/runtimes/python_layout.h"
#include "daemon/runtime/runtime.h"
#include "tests/support/live.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace perfd::test {
namespace {

const Runtime& PythonRuntime() { return *FindRuntime(FrameKind::kPython); }
const Runtime& PerlRuntime() { return *FindRuntime(FrameKind::kPerl); }

// Compiles one of programs/ with a shell's words, and runs it.
std::istringstream OutputOf(const std::string& program, const std::string& compiler) {
  const TempDir work;
  const Outcome outcome = RunProgram(
      {"sh", "-c", compiler + R"( -I"$0" "$0/tests/live/runtime/programs/$1" -o run && ./run)",
       SourcePath("."), program},
      work.path());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return std::istringstream(outcome.out);
}

template <class Layout>
void ExpectLayout(const perfd_interpreter& interpreter, std::istream& printed) {
  std::array<uint16_t, sizeof(Layout) / sizeof(uint16_t)> theirs{};
  for (uint16_t& field : theirs) printed >> field;
  EXPECT_THAT(theirs, testing::ElementsAreArray(interpreter.layout, theirs.size()));
}

class PythonLayoutTest : public testing::TestWithParam<uint32_t> {};

TEST_P(PythonLayoutTest, MatchesTheHeaders) {
  const uint32_t minor = GetParam();
  const std::string prefix = minor == 11 ? "/usr" : BuildPath(fmt::format("pythons/3.{}", minor));
  PERFD_REQUIRE(std::filesystem::exists(prefix),
                fmt::format("needs micromamba, to install Python 3.{}", minor));
  DefinedSymbols symbols{{"PyEval_EvalCode", {}}, {"Py_NewRef", {}}};
  if (minor > 10) symbols["Py_Version"].first_bytes = 0x030000f0 | minor << 16;
  const absl::StatusOr<perfd_interpreter> python = PythonRuntime().Recognise(symbols);
  ASSERT_TRUE(python.ok());
  std::istringstream printed =
      OutputOf("python_layout.c", fmt::format("cc -I'{}/include/python3.{}'", prefix, minor));
  ExpectLayout<perfd_python_layout>(*python, printed);
}

INSTANTIATE_TEST_SUITE_P(Minor, PythonLayoutTest, testing::Range(10U, 15U),
                         testing::PrintToStringParamName());

TEST(PerlLayoutTest, OffsetsAndOperationsMatchTheHeaders) {
  const absl::StatusOr<perfd_interpreter> perl = PerlRuntime().Recognise(
      {{"Perl_runops_standard", {}}, {"PL_thr_key", {}}, {"PL_version", {.first_bytes = 36}}});
  ASSERT_TRUE(perl.ok());
  std::istringstream printed = OutputOf(
      "perl_layout.c", "cc $(/usr/bin/perl -MExtUtils::Embed -e ccopts) -Wl,--no-as-needed -lperl");
  ExpectLayout<perfd_perl_layout>(*perl, printed);

  // An operation is shown only while the interpreter's loop is on the native stack.
  const Mapping mapping{.end = 1, .code = std::make_shared<Code>()};
  const NativeFrame loop{.mapping = &mapping};
  const Interpreter interpreter{.symbols = {{"Perl_runops_standard", {.size_bytes = 1}}},
                                .code_serial = mapping.code->serial};
  std::vector<std::string> slow;
  ScriptFrame frame{{.kind = PERFD_FRAME_OPCODE}};
  for (std::string name; printed >> name; ++frame.raw.position) {
    frame.code = nullptr;
    PerlRuntime().Place(interpreter, {{&frame, 1}, {&loop, 1}});
    if (frame.code == nullptr) continue;
    EXPECT_EQ(frame.code->name, "CORE:" + name);
    slow.push_back(name);
  }
  EXPECT_THAT(slow, testing::IsSupersetOf({"match", "subst", "readline", "print", "syscall"}));
}

TEST(ThreadKeysTest, AreWhereTheProbesLook) {
  OutputOf("thread_keys.c", "cc");
  OutputOf("thread_keys.c",
           "musl-gcc -idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu");
}

}  // namespace
}  // namespace perfd::test
