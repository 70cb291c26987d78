#include <nlohmann/json.hpp>

#include "tests/unit/reports/shop.h"

namespace perfd::test {
namespace {

using MemoryViewTest = ShopTest;

TEST_F(MemoryViewTest, ChargesGrowthToWhatFaulted) {
  TextRecording recording(R"(
    app/7/main/7 1ms running main@app.cc:1;load@app.cc:2;kernel!handle_mm_fault x100
    app/7/main/7 1ms running main@app.cc:3;index@app.cc:4 x100
    app/7/spin/8 1ms running spin@app.cc:5 x100
    other/9/other/9 1ms running main@other.cc:1 x200)");
  const auto read = [&](size_t sample, int64_t ms, int64_t megabytes) {
    const ProcessId process =
        recording.builder.tables()[recording.batch.samples[sample].thread].process;
    recording.batch.memory.push_back(
        {process, kRecordingStartNs + ms * kMillisecond, megabytes << 20});
  };
  read(0, -1, 10);
  read(0, 99, 110);
  read(0, 149, 160);
  read(0, 199, 0);
  read(recording.batch.samples.size() - 1, 0, 40);
  recording.Save(dir_ / "perfd.data");

  const auto report = nlohmann::json::parse(Out({"report", "--view", "memory", "--json"}));
  EXPECT_EQ(report["peak_rss_bytes"], 200 << 20);
  EXPECT_EQ(report["memory"].back()["rss_bytes"], 40 << 20);
  std::vector<std::pair<std::string, int64_t>> grown;
  int64_t self_ns = 0;
  for (const auto& row : report["rows"]) {
    if (row["grown_bytes"] != 0) grown.emplace_back(row["function"], row["grown_bytes"]);
    self_ns += row["self_ns"].get<int64_t>();
  }
  EXPECT_THAT(grown,
              testing::ElementsAre(std::pair("load", 100 << 20), std::pair("index", 50 << 20)));
  EXPECT_EQ(self_ns, report["selected_ns"]);
  EXPECT_THAT(
      Out({"report", "--view", "memory"}),
      testing::AllOf(testing::HasSubstr("peaked at 200 MB, at +149 ms"),
                     testing::ContainsRegex("200 MB ┤ +(█)+\n"),
                     testing::ContainsRegex("67% +100 MB +load +app.cc:2\n +called from main")));
}

TEST_F(MemoryViewTest, NeedsReadings) {
  Write("stacks.folded", "main;work 5\n");
  ExpectRefusal({"report", "--view", "memory", "stacks.folded"}, 1, "no memory readings");
}

}  // namespace
}  // namespace perfd::test
