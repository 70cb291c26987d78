// The daemon's tables of offsets, against each interpreter's own headers.

#include <filesystem>
#include <sstream>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "bpf/runtimes/perl_layout.h"
#include "bpf/runtimes/php_layout.h"
#include "bpf/runtimes/python_layout.h"
#include "daemon/tasks/asyncio/heap.h"
#include "tests/support/live.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace perfd::test {
namespace {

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

// A folder in build/runtimes, and the minor version there; or nothing, for this machine's own.
using Version = std::pair<std::string, uint32_t>;

class VersionTest : public testing::TestWithParam<Version> {
 protected:
  void SetUp() override {
    const std::string& folder = GetParam().first;
    prefix_ = folder.empty() ? "/usr" : BuildPath("runtimes/" + folder);
    PERFD_REQUIRE(std::filesystem::exists(prefix_),
                  "needs scripts/install-runtimes, for " + folder);
  }

  // `ask` prints this machine's own.
  static uint32_t MinorVersion(const std::vector<std::string>& ask) {
    return GetParam().first.empty() ? std::stoul(RunProgram(ask).out) : GetParam().second;
  }
  std::string FolderOf(const std::string& header) const {
    const std::string find =
        R"sh(dirname "$(find "$0/" -path "*/$1" -print -quit)" | tr -d '\n')sh";
    return RunProgram({"sh", "-c", find, prefix_, header}).out;
  }

  std::string prefix_;
};
using PythonLayoutTest = VersionTest;
using PerlLayoutTest = VersionTest;
using PhpLayoutTest = VersionTest;

TEST_P(PythonLayoutTest, MatchesTheHeaders) {
  const uint32_t minor =
      MinorVersion({"/usr/bin/python3", "-c", "import sys; print(sys.version_info.minor)"});
  const std::string folder = FolderOf(fmt::format("python3.{}*/Python.h", minor));
  for (const bool free_threaded : {false, true}) {
    if (free_threaded ? minor < 13 : folder.ends_with('t')) continue;
    DefinedSymbols symbols{{"PyEval_EvalCode", {}}};
    symbols["Py_Version"].first_bytes = 0x030000f0 | minor << 16;
    if (free_threaded) symbols["_Py_DecRefShared"] = {};
    const auto python = FindRuntime(FrameKind::kPython)->Recognise(symbols);
    ASSERT_TRUE(python.ok());
    const std::string compiler =
        fmt::format("cc -I'{}' {}", folder, free_threaded ? "-DPy_GIL_DISABLED=1" : "");
    std::istringstream printed = OutputOf("python_layout.c", compiler);
    ExpectLayout<perfd_python_layout>(*python, printed);
    printed = OutputOf("asyncio_offsets.c", compiler);
    ExpectLayout<perfd_asyncio_offsets>(InterpreterOf(0, asyncio::OffsetsOf({*python})), printed);
  }
}

TEST_P(PerlLayoutTest, OffsetsAndOperationsMatchTheHeaders) {
  const uint32_t minor = MinorVersion({"/usr/bin/perl", "-e", "print $^V->{version}[1]"});
  const Runtime& runtime = *FindRuntime(FrameKind::kPerl);
  const auto perl = runtime.Recognise(
      {{"Perl_runops_standard", {}}, {"PL_thr_key", {}}, {"PL_version", {.first_bytes = minor}}});
  ASSERT_TRUE(perl.ok());
  const std::string folder = FolderOf("CORE/perl.h");
  // conda-forge's 5.32 was built with a glibc that still had xlocale.h.
  std::istringstream printed =
      OutputOf("perl_layout.c",
               fmt::format("touch xlocale.h && cc -D_GNU_SOURCE -D_REENTRANT -I. -I'{}'", folder));
  ExpectLayout<perfd_perl_layout>(*perl, printed);

  // An operation is shown only while the interpreter's loop is on the native stack.
  const Mapping mapping{.end = 1, .code = std::make_shared<Code>()};
  const NativeFrame loop{.mapping = &mapping};
  const Interpreter interpreter{
      *perl, {{"Perl_runops_standard", {.size_bytes = 1}}}, mapping.code->serial};
  std::istringstream names(
      RunProgram({"sed", "-nE", R"(s/^\s*OP_(\w+)\s*= [0-9]+,$/\L\1/p)", folder + "/opnames.h"})
          .out);
  std::vector<std::string> slow;
  ScriptFrame frame{{.kind = PERFD_FRAME_OPCODE}};
  for (std::string name; names >> name; ++frame.raw.position) {
    frame.code = nullptr;
    runtime.Place(interpreter, {{&frame, 1}, {&loop, 1}});
    if (frame.code == nullptr) continue;
    EXPECT_EQ(frame.code->name, "CORE:" + name);
    slow.push_back(name);
  }
  EXPECT_THAT(slow, testing::IsSupersetOf({"match", "subst", "readline", "print", "syscall"}));
}

TEST_P(PhpLayoutTest, MatchesTheHeaders) {
  const uint32_t minor = MinorVersion({"/usr/bin/php", "-r", "echo PHP_MINOR_VERSION;"});
  const uint64_t returns_version = 0xb8 | (80000 + minor * 100) << 8;
  const auto php = FindRuntime(FrameKind::kPhp)
                       ->Recognise({{"zend_execute", {}},
                                    {"executor_globals", {}},
                                    {"_start", {}},
                                    {"php_version_id", {.first_bytes = returns_version}}});
  ASSERT_TRUE(php.ok());
  std::istringstream printed = OutputOf(
      "php_layout.c",
      fmt::format("cc -I'{0}' -I'{0}/..' -I'{0}/../Zend' -I'{0}/../TSRM'", FolderOf("main/php.h")));
  ExpectLayout<perfd_php_layout>(*php, printed);
}

class ThreadKeysTest : public testing::TestWithParam<const char*> {};

TEST_P(ThreadKeysTest, AreWhereTheProbesLook) { OutputOf("thread_keys.c", GetParam()); }

// Each is named for its group in scripts/test.
using testing::Values;
INSTANTIATE_TEST_SUITE_P(
    live, ThreadKeysTest,
    Values("cc", "musl-gcc -idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu"));
INSTANTIATE_TEST_SUITE_P(live, PythonLayoutTest, Values(Version{}));
INSTANTIATE_TEST_SUITE_P(live, PerlLayoutTest, Values(Version{}));
INSTANTIATE_TEST_SUITE_P(live, PhpLayoutTest, Values(Version{}));
INSTANTIATE_TEST_SUITE_P(newest, PythonLayoutTest, Values(Version{"python-3.15", 15}));
INSTANTIATE_TEST_SUITE_P(newest, PerlLayoutTest, Values(Version{"perl-5.44", 44}));
INSTANTIATE_TEST_SUITE_P(newest, PhpLayoutTest, Values(Version{"php-8.5", 5}));
INSTANTIATE_TEST_SUITE_P(matrix, PythonLayoutTest,
                         Values(Version{"python-3.9", 9}, Version{"python-3.10", 10},
                                Version{"python-3.12", 12}, Version{"python-3.13", 13},
                                Version{"python-3.14", 14}, Version{"python-3.13t", 13},
                                Version{"python-3.14t", 14}));
INSTANTIATE_TEST_SUITE_P(matrix, PerlLayoutTest,
                         Values(Version{"perl-5.32", 32}, Version{"debian-13", 40}));
INSTANTIATE_TEST_SUITE_P(matrix, PhpLayoutTest,
                         Values(Version{"php-8.1", 1}, Version{"debian-13", 4}));

}  // namespace
}  // namespace perfd::test
