// Perf maps and jitdump files, which the target chooses byte for byte.

#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/file.h"
#include "base/units.h"
#include "daemon/runtime/jit_file.h"
#include "tests/support/paths.h"

namespace perfd {
namespace {

using testing::FieldsAre;
using testing::HasSubstr;

template <class... Fields>
std::string Packed(Fields... fields) {
  return (std::string(reinterpret_cast<const char*>(&fields), sizeof(fields)) + ...);
}

std::string DumpStart(uint64_t flags = 0) {
  return Packed(0x4a695444, 1, 40, 62, 0, 1, 0UL, flags);
}

std::string DumpEntry(uint32_t type, int64_t time_ns, const std::string& body) {
  return Packed(type, static_cast<uint32_t>(16 + body.size()), time_ns) + body;
}

std::string CodeLoad(int64_t time_ns, uint64_t address, uint64_t bytes, const std::string& name) {
  return DumpEntry(
      0, time_ns,
      Packed(1, 1, address, address, bytes, 0UL) + name + '\0' + std::string(bytes, '\xcc'));
}

std::string CodeMove(int64_t time_ns, uint64_t from, uint64_t to, uint64_t bytes) {
  return DumpEntry(1, time_ns, Packed(1, 1, to, from, to, bytes, 0UL));
}

class JitFileTest : public testing::Test {
 protected:
  void Follow(JitFile::Format format, JitFile::Writer writer = {{geteuid()}}) {
    file_.emplace(format, *Open(folder_.path(), O_PATH), "names", std::move(writer));
  }
  void SetUp() override { Follow(JitFile::Format::kPerfMap); }

  void Write(const std::string& bytes, std::ios::openmode mode = std::ios::app) {
    std::ofstream(path_, mode) << bytes;
    file_->Refresh();
  }

  std::string At(uint64_t address, int64_t time_ns = 0) {
    const std::string* name = file_->symbols().Find(address, time_ns);
    return name == nullptr ? "none" : *name;
  }

  test::TempDir folder_;
  std::string path_ = folder_ / "names";
  std::optional<JitFile> file_;
};

TEST_F(JitFileTest, ANameCoversOnlyItsOwnBytes) {
  Write("1000 10 first one\n0x0000000000002000 0x0000000000000010 second\r\n");
  EXPECT_EQ(At(0xfff), "none");
  EXPECT_EQ(At(0x1000), "first one");
  EXPECT_EQ(At(0x100f), "first one");
  EXPECT_EQ(At(0x1010), "none");
  EXPECT_EQ(At(0x2000), "second");
}

TEST_F(JitFileTest, AMapMayComeLateAndGrowByHalfLines) {
  file_->Refresh();
  EXPECT_EQ(file_->problem(), "");
  Write("1000 10 fir");
  EXPECT_EQ(At(0x1000), "none");
  Write("st\n");
  EXPECT_EQ(At(0x1000), "first");
}

TEST_F(JitFileTest, CodeThatIsPartlyOverwrittenLosesItsName) {
  Write("1000 100 old\n1100 100 neighbour\n1040 10 new\n");
  EXPECT_EQ(At(0x1000), "none");
  EXPECT_EQ(At(0x1040), "new");
  EXPECT_EQ(At(0x1100), "neighbour");
}

TEST_F(JitFileTest, ARewrittenMapReplacesTheOld) {
  Write("1000 10 old\n");
  Write("2000 10 new and longer\n", std::ios::trunc);
  EXPECT_EQ(At(0x1000), "none");
  EXPECT_EQ(At(0x2000), "new and longer");
  Write("", std::ios::trunc);
  EXPECT_EQ(At(0x2000), "none");
}

TEST_F(JitFileTest, BadLinesAreSkippedAndLongNamesCut) {
  Write(
      "\nrubbish\n3000\n3000 10\n3000 10x name\n3000 0 empty\n3000 ffffffffffffffff wraps\n"
      "10000000000000003000 10 too large\n-3000 10 negative\n1000 10 " +
      std::string(5000, 'x') + "\n");
  EXPECT_EQ(At(0x3000), "none");
  EXPECT_EQ(At(0x1000), std::string(1024, 'x'));
}

TEST_F(JitFileTest, ALineWithoutEndStopsTheReading) {
  Write("1000 10 first\n" + std::string(3 << 20, 'x') + "\n2000 10 second\n");
  EXPECT_THAT(file_->problem(), HasSubstr("malformed"));
  EXPECT_EQ(At(0x2000), "none");
}

TEST_F(JitFileTest, AnotherUsersFileIsNotRead) {
  Follow(JitFile::Format::kPerfMap, {{geteuid() + 1}});
  Write("1000 10 secret\n");
  EXPECT_THAT(file_->problem(), HasSubstr("another user"));
  EXPECT_EQ(At(0x1000), "none");
}

TEST_F(JitFileTest, TheFileOfAnEarlierProcessIsNotRead) {
  Follow(JitFile::Format::kPerfMap, {{geteuid()}, UnixNs() + kHour});
  Write("1000 10 stale\n");
  EXPECT_THAT(file_->problem(), HasSubstr("older than its process"));
  EXPECT_EQ(At(0x1000), "none");
}

TEST_F(JitFileTest, APipeIsNotOpened) {
  ASSERT_EQ(mkfifo(path_.c_str(), 0600), 0);
  const UniqueFd pipe = *Open(path_, O_RDWR);
  ASSERT_TRUE(WriteAll(pipe.get(), "1000 10 piped\n").ok());
  file_->Refresh();
  EXPECT_EQ(At(0x1000), "none");
}

TEST_F(JitFileTest, ALinkDoesNotLeaveTheFolder) {
  const test::TempDir elsewhere;
  ASSERT_TRUE(WriteFile(elsewhere / "other", "1000 10 secret\n").ok());
  for (const std::filesystem::path& target :
       {std::filesystem::path(elsewhere / "other"),
        std::filesystem::relative(elsewhere / "other", folder_.path())}) {
    std::filesystem::remove(path_);
    std::filesystem::create_symlink(target, path_);
    file_->Refresh();
    EXPECT_EQ(At(0x1000), "none");
  }
}

TEST_F(JitFileTest, AHugeFileIsGivenUp) {
  Write("1000 10 first\n");
  std::filesystem::resize_file(path_, 2UL << 30);
  file_->Refresh();
  EXPECT_THAT(file_->problem(), HasSubstr("larger than 1 GiB"));
  EXPECT_EQ(At(0x1000), "none");
}

TEST_F(JitFileTest, NamesHaveABoundInMemory) {
  std::string text;
  for (int line = 1; line <= 40'000; ++line) text += fmt::format("{:x} 1 {:x<1000}\n", line, "");
  Write(text);
  for (int turn = 0; turn < 4; ++turn) {
    file_->Refresh();
    EXPECT_LT(file_->symbols().memory_bytes(), 34U << 20);
  }
  EXPECT_THAT(file_->problem(), HasSubstr("32 MiB of names"));
}

class JitDumpTest : public JitFileTest {
  void SetUp() override { Follow(JitFile::Format::kJitDump); }
};

TEST_F(JitDumpTest, CodeIsNamedAsOfTheSample) {
  Write(DumpStart() + CodeLoad(10, 0x1000, 16, "first") + CodeMove(20, 0x1000, 0x2000, 16) +
        CodeLoad(30, 0x1000, 16, "second"));
  EXPECT_EQ(At(0x1000, 5), "none");
  EXPECT_EQ(At(0x1000, 15), "first");
  EXPECT_EQ(At(0x2000, 15), "none");
  EXPECT_EQ(At(0x1000, 25), "none");
  EXPECT_EQ(At(0x2000, 25), "first");
  EXPECT_EQ(At(0x1000, 35), "second");
}

TEST_F(JitDumpTest, TimesInCyclesAreIgnored) {
  Write(DumpStart(1) + CodeLoad(INT64_MAX, 0x1000, 16, "first"));
  EXPECT_EQ(At(0x1000, 1), "first");
}

TEST_F(JitDumpTest, ItMayGrowAByteAtATime) {
  for (const char byte : DumpStart() + CodeLoad(1, 0x1000, 1500, "first") +
                             DumpEntry(2, 1, "debug lines") + CodeLoad(1, 0x2000, 16, "second")) {
    Write({byte});
  }
  EXPECT_EQ(At(0x1000, 1), "first");
  EXPECT_EQ(At(0x2000, 1), "second");
}

TEST_F(JitDumpTest, LargeCodeIsSkipped) {
  Write(DumpStart() + CodeLoad(1, 0x1000, 3 << 20, "large") + CodeLoad(1, 0x100, 16, "small"));
  EXPECT_EQ(At(0x200000, 1), "large");
  EXPECT_EQ(At(0x100, 1), "small");
}

TEST_F(JitDumpTest, ARecordOfNoSizeEndsIt) {
  Write(DumpStart() + CodeLoad(1, 0x1000, 16, "first") + std::string(2 << 20, '\0'));
  EXPECT_EQ(At(0x1000, 1), "first");
  EXPECT_THAT(file_->problem(), HasSubstr("malformed"));
}

TEST(JitSymbolsTest, DamageNeitherHangsNorInflates) {
  const std::string dump = DumpStart() + CodeLoad(1, 0x1000, 16, "first") +
                           CodeMove(2, 0x1000, 0x2000, 16) + CodeLoad(3, 0x1000, 16, "second");
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    std::string bytes = dump.substr(0, dump.size() - random() % 100);
    for (int i = 0; i < 4; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    JitSymbols symbols;
    symbols.ReadJitDump(bytes, true);
    symbols.ReadPerfMap(bytes);
    symbols.Find(0x1000, INT64_MAX);
    ASSERT_LT(symbols.memory_bytes(), 4 * dump.size());
  }
}

TEST(JitNameTest, TheTiersOfAJavaScriptFunctionAreOneFunction) {
  for (const char* name : {"JS:*sum /a.js:3:13", "JS:~sum /a.js:3:13", "JS:^sum file:///a.js:3:13",
                           "LazyCompile:*sum /a.js:3:13", "LazyCompile:~sum /a.js:3"}) {
    EXPECT_THAT(SplitJitName(name), FieldsAre("sum", "/a.js", 3)) << name;
  }
  EXPECT_THAT(SplitJitName("JS:*get size /my app/a.js:3:1"),
              FieldsAre("get size", "/my app/a.js", 3));
  EXPECT_THAT(SplitJitName("JS:~ node:fs:7:1"), FieldsAre("(anonymous)", "node:fs", 7));
}

TEST(JitNameTest, OtherNamesStayWhole) {
  for (const char* name : {"int Shop.sum(int)", "RegExp:a:1:2", "JS:", "JS:*", "JS::1:2", ""}) {
    EXPECT_THAT(SplitJitName(name), FieldsAre(name, "", 0));
  }
}

}  // namespace
}  // namespace perfd
