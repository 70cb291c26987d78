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

TEST_F(MemoryViewTest, WhatIsGivenAgainAfterARestartCountsOnce) {
  TextRecording recording(R"(
    app/7/main/7 100ms running main@app.cc:1;load@app.cc:2
    app/7/main/7 100ms running main@app.cc:3;index@app.cc:4)");
  Batch& batch = recording.batch;
  const auto at = [](int64_t ms) { return kRecordingStartNs + ms * kMillisecond; };
  const auto hold = [&](size_t sample, int64_t ms, int64_t megabytes) {
    batch.holdings.push_back({batch.samples[sample].thread, batch.samples[sample].site, at(ms)});
    batch.holdings.back().Change(megabytes << 20);
  };
  const auto read = [&](int64_t ms, int64_t megabytes, bool restarts) {
    batch.memory.push_back({.process = recording.builder.tables()[batch.samples[0].thread].process,
                            .time_ns = at(ms),
                            .rss_bytes = (megabytes + 50) << 20,
                            .earlier_bytes = 50 << 20,
                            .sampled_bytes = megabytes << 20,
                            .restarts = restarts});
  };
  read(10, 100, true), hold(0, 10, 100);
  read(100, 100, true), hold(0, 100, 100);
  read(150, 300, false), hold(1, 150, 200);
  read(190, 100, false), hold(1, 190, -200);
  recording.Save(dir_ / "perfd.data");

  using Held = std::map<std::string, int64_t>;
  const auto held = [&](const std::string& until) {
    std::vector<std::string> words{"report", "--view", "memory", "--json"};
    if (!until.empty()) words.insert(words.end(), {"--until", until});
    const auto report = nlohmann::json::parse(Out(words));
    Held megabytes;
    for (const auto& row : report["rows"]) {
      if (row["held_bytes"] != 0)
        megabytes[row["function"]] = row["held_bytes"].get<int64_t>() >> 20;
    }
    return megabytes;
  };
  EXPECT_EQ(held(""), (Held{{"index", 200}, {"load", 100}, {"[before the capture]", 50}}));
  EXPECT_EQ(held("+195ms"), (Held{{"load", 100}, {"[before the capture]", 50}}));
  EXPECT_THAT(
      Out({"report"}),
      testing::HasSubstr("Memory: grew by 300 MB; `index` (app.cc:4) first touched 200 MB"));
}

TEST_F(MemoryViewTest, AnUnsampledRiseThatLastsGoesToWhatFaulted) {
  TextRecording recording(R"(
    app/7/main/7 1ms running main@app.cc:1;scratch@app.cc:2;kernel!handle_mm_fault x20
    app/7/main/7 1ms running main@app.cc:3;load@app.cc:4;kernel!handle_mm_fault x20
    app/7/spin/8 1ms running spin@app.cc:5 x40)");
  const ProcessId process = recording.builder.tables()[recording.batch.samples[0].thread].process;
  for (const auto& [ms, megabytes] : {std::pair(0, 1), {10, 51}, {19, 1}, {29, 41}, {39, 81}}) {
    recording.batch.memory.push_back({.process = process,
                                      .time_ns = kRecordingStartNs + ms * kMillisecond,
                                      .rss_bytes = int64_t{megabytes} << 20,
                                      .restarts = ms == 0,
                                      .rough = true});
  }
  recording.Save(dir_ / "perfd.data");
  EXPECT_THAT(Out({"report", "--view", "memory"}),
              testing::AllOf(testing::HasSubstr("`load` (app.cc:4) held 80.0 MB"),
                             testing::Not(testing::ContainsRegex("scratch|spin"))));
}

TEST_F(MemoryViewTest, EventsGiveInstructionsACycle) {
  TextRecording recording(R"(
    app/7/main/7 100ms running main@app.cc:1;chase@app.cc:2
    app/7/main/7 100ms running main@app.cc:3;add@app.cc:4)");
  TableBuilder& rows = recording.builder;
  for (const auto& [name, sample, amount] : {std::tuple("cycles", 0, 4000),
                                             {"instructions", 0, 1000},
                                             {"cycles", 1, 1000},
                                             {"instructions", 1, 3000}}) {
    const Sample& at = recording.batch.samples[sample];
    recording.batch.events.push_back({rows.Add(EventType{rows.Add(name), rows.Add("count")}),
                                      at.thread, at.site, at.time_ns, amount});
  }
  recording.Save(dir_ / "perfd.data");
  EXPECT_THAT(
      Out({"report", "--view", "events"}),
      testing::AllOf(
          testing::HasSubstr("5,000 cycles · 4,000 instructions · 0.80 instructions a cycle"),
          testing::ContainsRegex("4,000 +80% +1,000 +25% +0.25 +chase +app.cc:2")));
}

TEST_F(MemoryViewTest, NeedsReadings) {
  Write("stacks.folded", "main;work 5\n");
  ExpectRefusal({"report", "--view", "memory", "stacks.folded"}, 1, "no memory readings");
}

}  // namespace
}  // namespace perfd::test
