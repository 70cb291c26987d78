#include <algorithm>
#include <random>

#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/source/gzip.h"
#include "cli/source/imported.h"
#include "cli/source/pprof.pb.h"
#include "tests/support/live.h"
#include "tests/unit/reports/shop.h"

namespace perfd::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// kShop, and one more second under names that are syntax in some format.
class FormatTest : public ShopTest {
 protected:
  FormatTest() {
    Save("odd.data", std::string(kShop) +
                         "shop/41/cut%e2%82/45 1s running "
                         "#a%3bb;(1)%20new%0aline;</script>\"\\&amp;%1b[2J;top%207");
  }

  bool Has(const std::string& program) const {
    return RunProgram({"sh", "-c", "command -v " + program}).status == 0;
  }

  // What the reader prints for the export, which is the file "out".
  std::string Read(const std::string& format, const std::vector<std::string>& reader) const {
    Out({"export", "odd.data", "--format", format, "-o", "out"});
    const Outcome outcome = RunProgram(reader, dir_.path());
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.err, "");
    return outcome.out;
  }

  std::string Folded(std::string_view bytes) const {
    Write("in", bytes);
    return Out({"export", "in", "--format", "folded"});
  }
};

// main calls work for 3 units, with no mappings.
pprof::Profile SmallPprof(const std::string& type, const std::string& unit) {
  pprof::Profile profile;
  for (const std::string& text : std::vector<std::string>{"", type, unit, "main", "work"}) {
    profile.add_string_table(text);
  }
  profile.add_sample_type()->set_type(1);
  profile.mutable_sample_type(0)->set_unit(2);
  profile.add_sample()->add_value(3);
  for (const int name : {4, 3}) {
    profile.add_function()->set_id(name * 1000);
    profile.mutable_function()->rbegin()->set_name(name);
    profile.add_location()->set_id(name);
    profile.mutable_location()->rbegin()->add_line()->set_function_id(name * 1000);
    profile.mutable_sample(0)->add_location_id(name);
  }
  return profile;
}

TEST_F(FormatTest, JsonlHasEveryFieldOfASample) {
  const std::string text = Out({"export", "odd.data", "--format", "jsonl"});
  std::map<std::string, nlohmann::json> by_kind;
  int64_t sum_ns = 0;
  for (const std::string_view line : Split(text, '\n')) {
    const nlohmann::json sample = nlohmann::json::parse(line);
    sum_ns += sample["weight_ns"].get<int64_t>();
    by_kind[sample.value("reason", sample.value("cut", sample["thread"].get<std::string>()))] =
        sample;
  }
  EXPECT_EQ(sum_ns, kShopNs + kSecond);
  const nlohmann::json& lock = by_kind["lock"];
  EXPECT_EQ(lock["time_ns"], kRecordingStartNs + 300 * kMillisecond);
  EXPECT_EQ(lock["state"], "blocked");
  EXPECT_EQ(lock["detail"], "0x55d0");
  EXPECT_EQ(lock["complete"], true);
  EXPECT_EQ(lock["frames"][1], nlohmann::json::parse(R"({"function": "get", "file": "shop.cc",
      "line": 8, "module": "shop", "kind": "native", "inlined": false})"));
  EXPECT_EQ(lock["waker"]["tid"], 42);
  EXPECT_EQ(lock["waker"]["frames"][1]["line"], 9);
  EXPECT_EQ(by_kind["writer"]["frames"][2]["function"], nullptr);
  EXPECT_EQ(by_kind["unsampled"]["complete"], false);
  EXPECT_EQ(by_kind["unsampled"]["frames"].size(), 0);
  EXPECT_EQ(by_kind["cut??"]["frames"][1]["function"], "(1) new\nline");
}

TEST_F(FormatTest, FlameGraphReadsFolded) {
  const std::string script = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl";
  PERFD_REQUIRE(access(script.c_str(), R_OK) == 0, "needs libdevel-nytprof-perl");
  EXPECT_THAT(Read("folded", {"perl", script, "out"}),
              AllOf(HasSubstr("all (4,000,000 samples"), HasSubstr("commit (700,000 samples"),
                    HasSubstr("_#a:b (1,000,000 samples"), HasSubstr("top_7 (1,000,000 samples")));
}

TEST_F(FormatTest, GoReadsPprofWithItsLabelsMappingsAndInlinedLines) {
  PERFD_REQUIRE(Has("go"), "needs golang-go");
  EXPECT_THAT(
      Read("pprof", {"go", "tool", "pprof", "-top", "-lines", "-unit=ms", "out"}),
      AllOf(HasSubstr("of 4000ms total"), ContainsRegex("600ms[^\n]*parse shop.cc:5 .inline."),
            HasSubstr("libz.so.1+0x1a40"), HasSubstr("File: shop")));
  EXPECT_THAT(
      Read("pprof", {"go", "tool", "pprof", "-top", "-unit=ms", "-tagfocus=reason=lock", "out"}),
      HasSubstr("accounting for 600ms"));
}

TEST_F(FormatTest, FormatsThatRankFunctionsEndAWaitAtItsSystemCall) {
  for (const char* format : {"callgrind", "dot"}) {
    EXPECT_THAT(Out({"export", "--format", format}),
                AllOf(HasSubstr("syscall:fsync"), Not(HasSubstr("schedule"))));
    EXPECT_THAT(Out({"export", "--format", format, "--kernel"}), HasSubstr("schedule"));
  }
}

TEST_F(FormatTest, ReadsThePprofThatGoWrites) {
  PERFD_REQUIRE(Has("go"), "needs golang-go");
  Write("back", Read("pprof", {"go", "tool", "pprof", "-proto", "out"}));
  EXPECT_THAT(Out({"export", "back", "--format", "folded", "--thread", "writer"}),
              HasSubstr("main;commit;fsync;syscall:fsync;[blocked: disk] 600000\n"));
}

TEST_F(FormatTest, CallgrindAnnotateReadsCallgrind) {
  PERFD_REQUIRE(Has("callgrind_annotate"), "needs valgrind");
  EXPECT_THAT(Read("callgrind", {"callgrind_annotate", "--auto=no", "--threshold=100", "out"}),
              AllOf(ContainsRegex("4,000,000,000[^\n]*PROGRAM TOTALS"),
                    ContainsRegex("600,000,000[^\n]*shop.cc:parse"),
                    ContainsRegex("1,000,000,000[^\n]*top 7")));
  EXPECT_THAT(Read("callgrind", {"callgrind_annotate", "--auto=no", "--inclusive=yes", "out"}),
              ContainsRegex("700,000,000[^\n]*shop.cc:commit"));
}

TEST_F(FormatTest, RecursionIsCountedOnceInCallgrind) {
  PERFD_REQUIRE(Has("callgrind_annotate"), "needs valgrind");
  Write("in", "main;fib;fib;fib 600\nmain;even;odd;even;odd 300\nmain 100\n");
  Out({"export", "in", "--format", "callgrind", "-o", "out"});
  EXPECT_THAT(
      RunProgram({"callgrind_annotate", "--auto=no", "--inclusive=yes", "--threshold=100", "out"},
                 dir_.path())
          .out,
      AllOf(ContainsRegex("1,000,000[^\n]*:main"), ContainsRegex("600,000[^\n]*:fib"),
            ContainsRegex("300,000[^\n]*:even"), ContainsRegex("300,000[^\n]*:odd")));
}

TEST_F(FormatTest, GraphVizReadsDot) {
  PERFD_REQUIRE(Has("dot"), "needs graphviz");
  const nlohmann::json graph = nlohmann::json::parse(Read("dot", {"dot", "-Tjson0", "out"}));
  int64_t sum_ns = 0;
  for (const nlohmann::json& node : graph["objects"])
    sum_ns += std::stoll(node.value("self_ns", ""));
  EXPECT_EQ(sum_ns, kShopNs + kSecond);
  EXPECT_THAT(Read("dot", {"dot", "-Tsvg", "out"}), HasSubstr("&lt;/script&gt;&quot;\\&amp;amp"));
  EXPECT_THAT(
      Out({"export", "--format", "dot", "--by", "module"}),
      AllOf(HasSubstr("libc.so.6\\nself 0 s (0.0%)\\ntotal 600 ms"), Not(HasSubstr("commit"))));
}

TEST_F(FormatTest, SpeedscopeFitsItsSchema) {
  PERFD_REQUIRE(Has("npm"), "speedscope's schema comes from npm");
  const Outcome fetched = RunProgram(
      {"sh", "-c", "tar xf $(npm pack --silent --prefer-offline speedscope@1.25.0)"}, dir_.path());
  PERFD_REQUIRE(fetched.status == 0, "cannot fetch speedscope: " + fetched.err);
  const std::string validate =
      "import json, jsonschema, sys; jsonschema.validate(*map(json.load, map(open, sys.argv[1:])))";
  Read("speedscope",
       {"/usr/bin/python3", "-c", validate, "out", "package/dist/release/file-format-schema.json"});
  const nlohmann::json file = nlohmann::json::parse(ReadFile(dir_ / "out").value());
  std::map<std::string, int64_t> self_ns;
  int64_t sum_ns = 0;
  for (const nlohmann::json& thread : file["profiles"]) {
    ASSERT_EQ(thread["samples"].size(), thread["weights"].size());
    for (size_t i = 0; i < thread["weights"].size(); ++i) {
      const size_t leaf = thread["samples"][i].back();
      self_ns[file["shared"]["frames"].at(leaf)["name"]] += thread["weights"][i].get<int64_t>();
      sum_ns += thread["weights"][i].get<int64_t>();
    }
  }
  EXPECT_EQ(sum_ns, kShopNs + kSecond);
  EXPECT_EQ(self_ns["[blocked: lock]"], 600 * kMillisecond);
}

TEST_F(FormatTest, ExportsReadBackWithTheirStatesAndCuts) {
  const auto sorted = [&](const std::string& source) {
    const std::string text = Out({"export", source, "--format", "folded"});
    const std::vector<std::string_view> lines = Split(text, '\n');
    return std::multiset<std::string>(lines.begin(), lines.end());
  };
  for (const char* format : {"folded", "pprof"}) {
    Out({"export", "odd.data", "--format", format, "--kernel", "-o", "out"});
    EXPECT_EQ(sorted("out"), sorted("odd.data")) << format;
    EXPECT_THAT(Out({"report", "out", "--reason", "lock"}), HasSubstr("600 ms in all")) << format;
    EXPECT_THAT(Out({"report", "out", "--view", "functions"}), Not(HasSubstr("schedule")))
        << format;
    Out({"merge", "out", "-o", "merged"});
    EXPECT_EQ(sorted("merged"), sorted("odd.data")) << format;
    ExpectRefusal({"report", "merged", "--view", "timeline"}, 1, "no instants");
  }
}

TEST_F(FormatTest, FoldedReadsTheSameHoweverItWasSaved) {
  const std::string clean = "main;a b 3\nmain;c 25\n";
  for (const std::string& saved : std::vector<std::string>{
           clean, "\xef\xbb\xbfmain;a b 3\r\nmain;c 25\r\n", "main;a b 3\rmain;c 25\r",
           "# by hand 7\n\n main;a b\t1 \nmain;c  2.5e1\nmain;never 0\nmain;a b 2",
           Gzip(clean).value()}) {
    EXPECT_EQ(Folded(saved), clean);
  }
  EXPECT_EQ(Folded("main;top 7 100"), "main;top_7 100\n");
  EXPECT_THAT(Out({"report", "in", "--count-unit", "10ms"}), HasSubstr("1.00 s in all"));
}

TEST_F(FormatTest, PerfScriptIsReadWithItsThreadsAndPeriods) {
  const std::string clean =
      "my shop 41/43 [001] 12.500000:     250000 cpu-clock:u: \n"
      "\t1139 parse(char const*)+0x10 (/usr/bin/shop)\n"
      "\t1200 main+0x2 (/usr/bin/shop)\n\n"
      "my shop 41/44 [000] 12.500250:     500000 cpu-clock:u: \n"
      "\t1200 main+0x2 (/usr/bin/shop)\n";
  for (const std::string& saved :
       {clean, "\xef\xbb\xbf# header\n" + absl::StrReplaceAll(clean, {{"\n", "\r\n"}})}) {
    EXPECT_EQ(Folded(saved), "main 500\nmain;parse(char const*) 250\n");
  }
  EXPECT_THAT(Out({"report", "in", "--thread", "43"}), HasSubstr("250 µs in all"));
}

TEST_F(FormatTest, OtherFormatsAreNamedWithTheWayToConvertThem) {
  using std::operator""s;
  const std::pair<std::string, std::string> cases[] = {
      {"main;parse 10 30\nmain;emit 20 5\n", "two counts"},
      {std::string(8, '\0') + "\3\0\0\0\0\0\0\0"s, "go tool pprof -proto"},
      {"heap profile: 1: 8 [1: 8] @ heapprofile\n", "legacy format"},
      {"FLR\0\0\2\0\1"s, "Java Flight Recorder"},
      {"PERFILE2h\0\0\0"s, "perf script"},
      {"\xff\xfem\0 \0"s, "iconv"},
      {R"({"nodes":[{"id":1,"callFrame":{}}]})", ".cpuprofile"},
      {"{\n  \"shared\": {},\n  \"profiles\": []}", "speedscope"},
      {"shop 41 1.5: 1 page-faults: \n\t1200 main (/shop)\n", "page-faults"}};
  for (const auto& [bytes, words] : cases) {
    Write("in", bytes);
    ExpectRefusal({"report", "in"}, 1, words);
  }
}

TEST_F(FormatTest, ASmallPprofCannotExpandToMillionsOfFrames) {
  pprof::Profile profile = SmallPprof("cpu", "seconds");
  for (int i = 0; i < 4000; ++i) {
    profile.mutable_location(0)->add_line()->set_function_id(4000);
    profile.mutable_sample(0)->add_location_id(4);
  }
  Write("in", Gzip(profile.SerializeAsString()).value());
  ExpectRefusal({"report", "in"}, 1, "the limit for a file of its size");
}

TEST_F(FormatTest, PprofIsReadInItsOwnUnit) {
  EXPECT_EQ(Folded(SmallPprof("cpu", "microseconds").SerializeAsString()), "main;work 3\n");
  EXPECT_EQ(Folded(Gzip(SmallPprof("cpu", "seconds").SerializeAsString()).value()),
            "main;work 3000000\n");
  pprof::Profile counted = SmallPprof("samples", "count");
  counted.add_string_table("milliseconds");
  counted.mutable_period_type()->set_unit(5);
  counted.set_period(10);
  EXPECT_EQ(Folded(counted.SerializeAsString()), "main;work 30000\n");
}

TEST_F(FormatTest, APprofOfAnotherUnitIsReadAsEventsAndNeverAsTime) {
  Write("in", SmallPprof("inuse_space", "bytes").SerializeAsString());
  EXPECT_THAT(Out({"report", "in"}), testing::ContainsRegex("3 B +100% +work"));
  ExpectRefusal({"export", "--format", "folded", "in"}, 1, "measures inuse_space and no time");
  Out({"export", "--format", "pprof", "in", "-o", "again"});
  Out({"merge", "in", "again", "-o", "both"});
  EXPECT_THAT(Out({"report", "both"}), HasSubstr("6 B inuse_space"));
}

TEST_F(FormatTest, BadFilesAreRefusedWithTheLineOrOffset) {
  const std::string good = SmallPprof("cpu", "seconds").SerializeAsString();
  pprof::Profile dangling = SmallPprof("cpu", "seconds");
  dangling.mutable_sample(0)->add_location_id(99);
  const std::string megabyte = Gzip(std::string(1 << 20, 'a')).value();
  std::string bomb;
  for (size_t size = 0; size <= kMaxImportBytes; size += 1 << 20) bomb += megabyte;
  const std::pair<std::string, std::string> cases[] = {
      {"", "in: the file is empty"},
      {"a 1\n\nDear reader,\n", "in: line 3: 'Dear reader,' is not a stack and a count"},
      {"a -1", "line 1: the count -1"},
      {"a nan", "line 1: the count nan"},
      {"a 1e30", "too large"},
      {"\x7f"
       "ELF\2\1\1",
       "byte 0"},
      {good.substr(0, good.size() - 1), "cut short"},
      {dangling.SerializeAsString(), "byte 6: there is no location 99"},
      {Gzip(good).value().substr(0, 20), "damaged or cut short at byte 20"},
      {bomb, "unpacks to more than the limit of 256 MB"}};
  for (const auto& [bytes, words] : cases) {
    Write("in", bytes);
    ExpectRefusal({"report", "in"}, 1, words);
  }
  ASSERT_EQ(truncate((dir_ / "in").c_str(), kMaxImportBytes + 1), 0);
  ExpectRefusal({"report", "in"}, 1, "limit of 256 MB");
  ExpectRefusal({"report", "absent"}, 1, "perfd-ctl record");
  ExpectRefusal({"export", "--format", "jsonl", "-o", "/dev/full"}, 1, "No space left");
}

TEST_F(FormatTest, ATornRecordingReadsWithAWarning) {
  const std::string bytes = TextRecording(kShop).Bytes();
  Write("in", bytes + bytes.substr(0, 40));
  const Outcome outcome = Try({"report", "in"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("654 samples"));
  EXPECT_THAT(outcome.err, HasSubstr("warning: in: the batch at byte"));
}

TEST_F(FormatTest, DamagedPprofIsRefusedOrHasSoundRows) {
  const std::string whole = Gunzip(Out({"export", "--format", "pprof"}), kMaxImportBytes).value();
  std::mt19937 random(3);
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string bytes = whole;
    for (int n = 1 + random() % 3; n > 0; --n) bytes[random() % bytes.size()] = random();
    TableBuilder builder;
    const absl::StatusOr<Batch> batch = ReadPprof({bytes, bytes.size(), 1}, builder);
    refused += !batch.ok();
    for (const Total& total : batch.value_or(Batch{}).totals) {
      ASSERT_GT(total.weight_ns, 0);
      ASSERT_LT(Index(total.site), builder.tables().sites.size());
    }
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace perfd::test
