#include <random>
#include <set>

#include "base/text.h"
#include "cli/analysis/aggregate.h"
#include "cli/analysis/own_code.h"
#include "cli/analysis/threads.h"
#include "cli/text/source_files.h"
#include "tests/unit/reports/shop.h"

namespace perfd::test {
namespace {

using testing::ElementsAre;

// The same whether samples are kept or summed.
int64_t SelectedMs(std::string_view text, std::string_view arguments) {
  const TotalNs ns = Sum(WeighSites(ProfileOf(text, arguments))).ns;
  EXPECT_EQ(Sum(WeighSites(ProfileOf(text, arguments, {}))).ns, ns) << arguments;
  return static_cast<int64_t>(ns / kMillisecond);
}

std::string PathOf(const Tables& tables, StackId stack) {
  std::string path;
  for (const FrameId frame : tables.FramesOf(stack))
    path += FunctionLabel(tables, tables[frame]) + ";";
  return path;
}

std::string FirstPath(const Profile& profile) {
  return PathOf(profile.tables(), profile.tables()[profile.samples.at(0).site].stack);
}

TEST(Filters, SelectTheirTime) {
  const std::pair<std::string_view, int> cases[] = {
      {"--wallclock", 3000},      {"--on-cpu", 680},
      {"--off-cpu", 2300},        {"--state runnable,lost", 120},
      {"--reason disk", 600},     {"--reason disk --reason lock", 1200},
      {"--pid 7,41", 3000},       {"--pid 7", 0},
      {"--thread 43", 1000},      {"--thread er$", 2000},
      {"--focus ^comm", 700},     {"--focus shop.cc:7", 100},
      {"--focus libz.so.1", 100}, {"--ignore main --ignore tidy", 100},
      {"--hide main", 3000},      {"--no-idle", 2000},
      {"--since +250ms", 2250},   {"--since +500ms --until +600ms --reason disk", 100}};
  for (const auto& [arguments, ms] : cases)
    EXPECT_EQ(SelectedMs(kShop, arguments), ms) << arguments;
}

TEST(Filters, ChooseProcesses) {
  constexpr std::string_view kText = R"(
    cgroup=/a/b
    label=version=41
    sh/1/sh/1 1ms running f
    cgroup=/a/bc
    label=version=42
    bash/2/bash/2 2ms running f
    host=web
    g++/3/g++/3 4ms running f)";
  const std::pair<std::string_view, int> cases[] = {{"--process sh", 1},
                                                    {"--process s.$", 3},
                                                    {"--process g++", 4},
                                                    {"--host web", 4},
                                                    {"--cgroup /a/b", 1},
                                                    {"--cgroup /sys/fs/cgroup/a/", 7},
                                                    {"--label version=42", 6},
                                                    {"--label version=41 --label version=42", 7},
                                                    {"--label version=41 --label zone=b", 0}};
  for (const auto& [arguments, ms] : cases)
    EXPECT_EQ(SelectedMs(kText, arguments), ms) << arguments;
}

TEST(Filters, AWindowRecountsTheLedger) {
  const TotalLedger writer =
      LedgersByThread(ProfileOf(kShop, "--since +200ms --until +400ms")).at(0);
  EXPECT_EQ(writer.running_ns, 100 * kMillisecond);
  EXPECT_EQ(writer.blocked_ns, 100 * kMillisecond);
}

TEST(Filters, KeepTimeInsideSpans) {
  constexpr std::string_view kText = R"(
    a/1/a/1 10ms running get span=get
    a/1/a/1 5ms running between
    a/1/a/1 11ms running get span=get
    a/1/a/1 10ms running get span=get
    a/1/a/1 90ms blocked:disk get span=get
    a/1/a/1 200ms running put span=put
    a/1/b/2 1s running bystander)";
  EXPECT_EQ(SelectedMs(kText, "--span get"), 121);
  EXPECT_EQ(SelectedMs(kText, "--span put"), 200);
  EXPECT_EQ(SelectedMs(kText, "--slow"), 90);
}

TEST(Filters, HideFrames) {
  constexpr std::string_view kText =
      "a/1/a/1 1s running ~eval;python!f@f.py:1;~call;ext;syscall:read";
  EXPECT_EQ(FirstPath(ProfileOf(kText, "--wallclock")), "f;ext;syscall:read;");
  EXPECT_EQ(FirstPath(ProfileOf(kText, "--native --no-kernel")), "eval;f;call;ext;");
  EXPECT_EQ(FirstPath(ProfileOf(kText, "--hide ^ext")), "f;syscall:read;");
  EXPECT_EQ(FirstPath(ProfileOf("a/1/a/1 1s running ~start;~import", "--wallclock")),
            "start;import;");
}

TEST(TimeWindows, ClockTimesMeanTheLatestNightAndMayCrossMidnight) {
  const auto at = [](const std::string& text) { return ParseTimeSpec(text, kDay).value(); };
  const TimeWindow history{0, at("2026-03-02 09:00").ns};
  const TimeWindow night = ResolveWindow(at("23:50"), at("00:10:30"), history).value();
  EXPECT_EQ(night.begin_ns, at("2026-03-01T23:50").ns);
  EXPECT_EQ(night.end_ns, at("2026-03-02 00:10:30").ns);
  EXPECT_EQ(at("1h").ns, 23 * kHour);
  EXPECT_EQ(at("1970-01-02T01:00:00+01:00").ns, kDay);
  EXPECT_FALSE(ResolveWindow(at("+2s"), at("+1s"), history).ok());
  for (const char* bad : {"", "25:00", "teatime", "2026-02-30", "-5m"}) {
    EXPECT_FALSE(ParseTimeSpec(bad, 0).ok()) << bad;
  }
}

TEST(Aggregate, AgreesWithCountingEachSampleOnRandomRecursiveStacks) {
  std::mt19937 random(7);
  std::string text;
  std::map<std::string, int64_t> totals;
  for (int sample = 0; sample < 300; ++sample) {
    const int ns = 1 + random() % 1000;
    std::set<std::string> seen;
    text += "a/1/a/1 " + std::to_string(ns) + "ns running ";
    for (int depth = 1 + random() % 9; depth > 0; --depth) {
      const std::string name(1, 'a' + random() % 6);
      text += name + "@f.c:" + std::to_string(1 + random() % 2) + ";";
      if (seen.insert(name).second) totals[name] += ns;
    }
    text += "\n";
  }
  const Profile profile = ProfileOf(text);
  const FrameKeys keys = KeyByFunction(profile.tables());
  const std::vector<Cost> costs =
      CostByKey(profile.tables(), keys, WeighStacks(profile.tables(), WeighSites(profile)));
  for (size_t key = 0; key < costs.size(); ++key) {
    EXPECT_EQ(costs[key].total.ns, totals[keys.names[key]]) << keys.names[key];
  }
}

TEST(Aggregate, MarginsAreBinomialForSamplesAndZeroForMeasuredWaits) {
  const std::vector<Weight> sampled =
      WeighSites(ProfileOf("a/1/a/1 1ms running f x50\na/1/a/1 1ms running g x50"));
  EXPECT_NEAR(ShareMargin(sampled[1], Sum(sampled)), 1.96 * 0.05, 1e-9);
  const std::vector<Weight> exact =
      WeighSites(ProfileOf("a/1/a/1 1s blocked:lock f exact\na/1/a/1 1s blocked:lock g exact"));
  EXPECT_EQ(ShareMargin(exact[1], Sum(exact)), 0);
}

TEST(OwnCode, ChoosesTheFrameThatStandsForAStack) {
  const auto place = [](const std::string& stack, const std::vector<std::string>& own = {}) {
    const Profile profile = ProfileOf("a/1/a/1 1s running " + stack);
    const Tables& tables = profile.tables();
    const StackId found = FindPlaces(tables, FindOwnCode(tables, own)).back();
    return FunctionLabel(tables, tables[tables[found].frame]);
  };
  EXPECT_EQ(place("main@/s/a.cc:1;f@/s/a.cc:2;+sort@/usr/include/c++/12/algo.h:3"), "f");
  EXPECT_EQ(place("main@/s/a.cc:1;std::sort(int*)@/usr/include/c++/14/algo.h:3"), "main");
  EXPECT_EQ(place("main@/s/a.cc:1;Sum()@/usr/include/c++/14/algo.h:3"), "Sum()");
  EXPECT_EQ(place("f@/s/a.cc:2;/usr/lib/libc.so.6!read@./io/read.c:3"), "f");
  EXPECT_EQ(place("python!f@/s/a.py:2;python!loads@/usr/lib/python3.11/json/x.py:3"), "f");
  EXPECT_EQ(place("python!f@/s/a.py:2;python!get@/v/lib/site-packages/requests/api.py:3"), "f");
  EXPECT_EQ(place("f@/s/app/a.cc:2;g@/s/apple/b.cc:3", {"/s/app"}), "f");
  EXPECT_EQ(place("f@/s/app/a.cc:2;g@/s/apple/b.cc:3", {"app"}), "f");
  EXPECT_EQ(place("_start;0x10;libq.so!step;libq.so!inner;libc.so.6!fsync;syscall:fsync"), "step");
  EXPECT_EQ(place("_start;flush;0x10;libc.so.6!fsync"), "flush");
  EXPECT_EQ(place("_start;fsync;__syscall_cancel;__internal_syscall_cancel"), "fsync");
  EXPECT_EQ(place("_start;libc.so.6!start;0x10;libc.so.6!read"), "a+0x10");
}

TEST(Labels, ShortenNamesFromTheLeastTellingPart) {
  constexpr std::string_view kName = "ns::Map<int, long>::put(int, long) const";
  EXPECT_EQ(ShortName(kName, 40), kName);
  EXPECT_EQ(ShortName(kName, 35), "ns::Map<int, long>::put(…) const");
  EXPECT_EQ(ShortName(kName, 25), "ns::Map<…>::put(…) const");
  EXPECT_EQ(ShortName(kName, 13), "…put(…) const");
  EXPECT_EQ(ShortName("Set<double>::operator<<(int)", 22), "Set<…>::operator<<(…)");
}

TEST(SourceFiles, AreRemappedCleanedAndFlaggedWhenNewer) {
  const TempDir dir;
  ASSERT_TRUE(WriteFile(dir / "a.cc",
                        "\xef\xbb\xbf"
                        "first\r\n\r\n\tthird")
                  .ok());
  for (const std::string& rule : {"/build/src=" + dir.path(), dir.path()}) {
    SourceFiles files({.source_paths = {rule}}, kSecond);
    EXPECT_EQ(files.Line("/build/src/a.cc", 1), "first");
    EXPECT_EQ(files.Line("/build/src/a.cc", 3), "third");
    EXPECT_EQ(files.Line("/build/src/a.cc", 4), "");
    EXPECT_THAT(files.Newer(), ElementsAre(dir / "a.cc"));
  }
  SourceFiles files({}, UnixNs() + kHour);
  EXPECT_FALSE(files.Find(dir / "a.cc")->newer);
  EXPECT_EQ(files.Find(dir.path()), nullptr);
}

}  // namespace
}  // namespace perfd::test
