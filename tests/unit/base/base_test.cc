#include <gmock/gmock.h>

#include "base/file.h"
#include "base/flags.h"
#include "base/text.h"
#include "base/units.h"
#include "tests/support/paths.h"

namespace perfd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Units, ParsesDurationsAsPeopleTypeThem) {
  EXPECT_EQ(ParseDuration("250ms").value(), 250 * kMillisecond);
  EXPECT_EQ(ParseDuration("1.5").value(), 1500 * kMillisecond);
  EXPECT_EQ(ParseDuration("1h30m").value(), 90 * kMinute);
  EXPECT_EQ(ParseDuration("7 d").value(), 7 * kDay);
  for (const char* bad : {"", "s", "-1s", "1x", "1e3", "nan", "inf", "999999999d"}) {
    EXPECT_THAT(Message(ParseDuration(bad).status()), HasSubstr("not a duration")) << bad;
  }
}

TEST(Units, ParsesSizes) {
  EXPECT_EQ(ParseSize("4096").value(), 4096);
  EXPECT_EQ(ParseSize("1.5GiB").value(), 3 << 29);
  EXPECT_EQ(ParseSize("20mb").value(), 20 << 20);
  EXPECT_FALSE(ParseSize("20 apples").ok());
}

TEST(Units, FormatsToThreeDigits) {
  EXPECT_EQ(FormatDuration(1234 * kMillisecond), "1.23 s");
  EXPECT_EQ(FormatDuration(310 * kMillisecond), "310 ms");
  EXPECT_EQ(FormatDuration(150 * kMinute), "2.50 h");
  EXPECT_EQ(FormatSize(1536), "1.50 KB");
  EXPECT_EQ(FormatCount(-1234567), "-1,234,567");
  EXPECT_EQ(FormatCount(999), "999");
}

TEST(Text, ControlCharactersBecomeVisible) {
  EXPECT_EQ(Printable("a\x1b[2Jb\n"), "a\\x1b[2Jb\\x0a");
  EXPECT_EQ(Printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(Printable("\u202e\u202c"), "\\xe2\\x80\\xae\\xe2\\x80\\xac");
  EXPECT_EQ(Printable("naïve → \"ok\""), "naïve → \"ok\"");
}

TEST(Text, SplitDropsEmptyPieces) { EXPECT_THAT(Split("/a//b/", '/'), ElementsAre("a", "b")); }

TEST(File, RefusesMoreThanTheLimitAndNamesTheFile) {
  const test::TempDir directory;
  ASSERT_TRUE(WriteFile(directory / "f", "12345").ok());
  EXPECT_EQ(ReadFile(directory / "f", 5).value(), "12345");
  EXPECT_THAT(Message(ReadFile(directory / "f", 4).status()),
              HasSubstr("/f: larger than the limit"));
  EXPECT_TRUE(absl::IsNotFound(ReadFile(directory / "missing").status()));
}

TEST(Flags, ABadValueNamesItsFlag) {
  int64_t count = 0;
  std::vector<std::string> files;
  Flags flags("program", "");
  flags.Integer("-n,--count", "N", &count, 1, 9, "");
  flags.Texts("files", "FILE", &files, "");
  EXPECT_TRUE(flags.Parse({"a", "-n", "3", "b"}).value());
  EXPECT_EQ(count, 3);
  EXPECT_THAT(files, ElementsAre("a", "b"));
  EXPECT_EQ(Message(flags.Parse({"-n", "10"}).status()),
            "--count: '10' is not a whole number from 1 to 9");
}

}  // namespace
}  // namespace perfd
