// Recognising interpreters, and decoding what the probes copy from them.

#include <random>

#include <gmock/gmock.h>

#include "bpf/runtimes/python_layout.h"
#include "daemon/runtime/runtime.h"

namespace perfd {
namespace {

const Runtime& PythonRuntime() { return *FindRuntime(FrameKind::kPython); }
const Runtime& PerlRuntime() { return *FindRuntime(FrameKind::kPerl); }

using namespace std::string_view_literals;

std::string Verdict(const Runtime& runtime, const DefinedSymbols& symbols) {
  return std::string(Message(runtime.Recognise(symbols).status()));
}

DefinedSymbols PythonOf(uint64_t version) {
  return {{"PyEval_EvalCode", {}}, {"Py_NewRef", {}}, {"Py_Version", {.first_bytes = version}}};
}

TEST(RecogniseTest, AnotherProgramIsNoInterpreter) {
  for (const Runtime* runtime : Runtimes()) {
    EXPECT_TRUE(absl::IsNotFound(runtime->Recognise({}).status()));
  }
}

TEST(RecogniseTest, AnUnknownVersionIsNamedInTheWarning) {
  using testing::HasSubstr;
  const Runtime& python = PythonRuntime();
  EXPECT_THAT(Verdict(python, {{"PyEval_EvalCode", {}}}), HasSubstr("older than 3.9"));
  EXPECT_THAT(Verdict(python, PythonOf(0x031000f0)), HasSubstr("is Python 3.16"));
  EXPECT_THAT(Verdict(python, PythonOf(0x030100f0)), HasSubstr("is Python 3.1,"));
  EXPECT_THAT(Verdict(python, PythonOf(0x040b00f0)), HasSubstr("is Python 4.11"));
  EXPECT_THAT(Verdict(python, PythonOf(0x030e00b1)), HasSubstr("beta of Python 3.14"));
  DefinedSymbols free_threaded = PythonOf(0x030c00f0);
  free_threaded["_Py_DecRefShared"] = {};
  EXPECT_THAT(Verdict(python, free_threaded), HasSubstr("free-threaded Python 3.12"));

  DefinedSymbols perl{{"Perl_runops_standard", {}}, {"PL_version", {.first_bytes = 36}}};
  EXPECT_THAT(Verdict(PerlRuntime(), perl), HasSubstr("is Perl 5.36 without threads"));
  perl["PL_thr_key"] = {};
  perl["PL_version"].first_bytes = 20;
  EXPECT_THAT(Verdict(PerlRuntime(), perl), HasSubstr("is Perl 5.20,"));
}

TEST(RecogniseTest, AnUnknownRuntimeIsNamedInTheWarning) {
  using testing::HasSubstr;
  const auto verdict = [](FrameKind kind, const DefinedSymbols& symbols) {
    return Verdict(*FindRuntime(kind), symbols);
  };
  EXPECT_THAT(verdict(FrameKind::kJava, {{"JNI_CreateJavaVM", {}}}),
              HasSubstr("other than HotSpot"));
  EXPECT_THAT(
      verdict(FrameKind::kJavaScript, {{"_ZN2v88internal7Version6major_E", {.first_bytes = 9}}}),
      HasSubstr("is V8 9.0,"));
  EXPECT_THAT(verdict(FrameKind::kRuby, {{"ruby_run_node", {}},
                                         {"ruby_api_version", {.first_bytes = 2 | 7ULL << 32}}}),
              HasSubstr("is Ruby 2.7,"));
  EXPECT_THAT(verdict(FrameKind::kPhp, {{"zend_execute", {}}}), HasSubstr("older than 8.1"));
  DefinedSymbols php{{"zend_execute", {}}, {"php_version_id", {.first_bytes = 0x013a10b8fa1e0ff3}}};
  EXPECT_THAT(verdict(FrameKind::kPhp, php), HasSubstr("is PHP 8.4 with threads"));
  php["executor_globals"] = {};
  EXPECT_THAT(verdict(FrameKind::kPhp, php), HasSubstr("is PHP 8.4 as a library"));
}

TEST(RecogniseTest, PythonsOwnOffsetsComeBeforeTheTable) {
  DefinedSymbols symbols = PythonOf(0x030d00f0);
  std::string& table = symbols["_PyRuntime"].table = std::string("xdebugpy").append(1016, '\0');
  table[24 * 8] = 123;
  const Interpreter python{*PythonRuntime().Recognise(symbols)};
  EXPECT_EQ(LayoutOf<perfd_python_layout>(python).thread_id, 123);
}

TEST(DecodeTest, PythonStringsOfEveryWidthBecomeUtf8) {
  const auto name = [](std::string_view bytes, uint32_t width) {
    perfd_code code{.version = 11};
    code.parts[PERFD_PART_NAME].character_bytes = width;
    return PythonRuntime().Decode(code, {bytes}).name;
  };
  EXPECT_EQ(name("gr\xf6n", 1), "grön");
  EXPECT_EQ(name("\xbb\x03\x2d\x4e", 2), "λ中");
  EXPECT_EQ(name("\0\0\2\0"sv, 4), "\U00020000");
  EXPECT_EQ(name("half\0\0"sv, 1), "");  // its page could not be read
  EXPECT_EQ(name("name", 0), "");
}

TEST(DecodeTest, AnyBytesMakeAnOrderedLineTable) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string table(random() % 200, '\0');
    for (char& byte : table) byte = static_cast<char>(random());
    const perfd_code raw{.version = static_cast<uint8_t>(10 + round % 2)};
    const ScriptCode code = PythonRuntime().Decode(raw, {"", "", table});
    ASSERT_TRUE(std::ranges::is_sorted(code.lines, {}, &ScriptCode::LineRange::end));
    ASSERT_EQ(code.LineAt(INT32_MAX), 0U);
  }
}

}  // namespace
}  // namespace perfd
