// Recordings that a release wrote must open, whole, in every later one. Never rewrite these files.
#include <absl/strings/escaping.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "tests/unit/reports/shop.h"

namespace perfd::test {
namespace {

using nlohmann::json;
class FrozenRecording : public ShopTest, public testing::WithParamInterface<int> {};

// Three calls of `serve`, each of which spins and then joins a thread that sleeps.
TEST_P(FrozenRecording, OpensWhole) {
  const std::string name = "version-" + std::to_string(GetParam()) + ".data.base64";
  std::string bytes;
  ASSERT_TRUE(absl::Base64Unescape(*ReadFile(SourcePath("tests/unit/proto/" + name)), &bytes));
  ASSERT_EQ(bytes.at(kStreamMagic.size()), GetParam());
  Write("perfd.data", bytes);

  const Outcome exported = Try({"export", "--format", "jsonl", "--label", "version=41"});
  EXPECT_EQ(exported.err, "");
  const std::vector<std::string_view> lines = Split(exported.out, '\n');
  ASSERT_EQ(lines.size(), 36);
  EXPECT_EQ(json::parse(lines[0])["time_ns"], 1798235579405164966);
  int64_t all_ns = 0;
  int64_t spinning_ns = 0;
  int64_t joining_ns = 0;
  for (const std::string_view line : lines) {
    json sample = json::parse(line);
    const int64_t ns = sample["weight_ns"];
    all_ns += ns;
    if (sample["reason"] == "lock" && sample["waker"]["kind"] == "thread") joining_ns += ns;
    for (const json& frame : sample["frames"]) {
      const bool spins =
          frame["function"] == "spin" && frame["line"] == 3 && frame["inlined"] == true;
      if (spins && sample["state"] == "running") spinning_ns += ns;
    }
  }
  EXPECT_EQ(all_ns, 218904980);
  EXPECT_EQ(spinning_ns, 31073562);
  EXPECT_EQ(joining_ns, 91025779);

  const json spans = json::parse(Out({"report", "--view", "spans", "--json"}));
  EXPECT_EQ(spans["rows"][0]["median_ns"], 42072214);
  EXPECT_EQ(spans["calls"][0]["count"], 3);
  EXPECT_EQ(spans["threads"].back()["elapsed_ns"], 127496654);
  EXPECT_EQ(json::parse(Out({"report", "--view", "memory", "--json"}))["peak_rss_bytes"], 1232896);
}

INSTANTIATE_TEST_SUITE_P(Version, FrozenRecording, testing::Range<int>(1, kStreamVersion + 1));

}  // namespace
}  // namespace perfd::test
