#include "cli/analysis/diagnose.h"

#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/units.h"
#include "cli/analysis/own_code.h"
#include "cli/views/diagnosis.h"
#include "cli/views/views.h"
#include "tests/support/text_profile.h"

namespace perfd {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

std::vector<Diagnosis> DiagnoseAll(Profile profile, double k) {
  OperationSample sample(k);
  for (const Span& span : profile.spans) sample.Count(profile.tables(), span);
  sample.FinishCounting();
  std::erase_if(profile.spans,
                [&](const Span& span) { return !sample.Keeps(profile.tables(), span); });
  return Diagnose(Breakdown(std::make_shared<const Profile>(std::move(profile)), {}, false),
                  sample);
}

// One thread's operations, made up a step at a time.
class Service {
 public:
  Service(int operations, const std::function<void(Service&)>& operation) {
    for (int i = 0; i < operations; ++i) {
      const int64_t begin_ns = now_ns_;
      operation(*this);
      windows_.push_back({begin_ns, now_ns_});
      Step(1, "blocked:poll", "idle");
    }
  }

  bool OneIn(uint32_t count) { return random_() % count == 0; }
  int Below(uint32_t limit) { return static_cast<int>(random_() % limit); }

  // `calls` are the user's own functions beneath main and serve; `library` goes beneath those.
  void Step(int ms, std::string_view state, std::string calls, std::string_view library = "") {
    if (ms == 0) return;
    for (size_t at = 0; (at = calls.find(';', at)) != std::string::npos; at += 7) {
      calls.insert(at, "@a.c:1");
    }
    text_ += fmt::format("a/1/a/1 {}ms {} main@a.c:1;serve@a.c:1;{}@a.c:1{}\n", ms, state, calls,
                         library);
    now_ns_ += ms * kMillisecond;
  }

  Profile Recorded() const {
    test::TextRecording recording(text_);
    const ThreadId thread = recording.batch.samples.front().thread;
    for (const TimeWindow& window : windows_) {
      recording.batch.spans.push_back(
          {recording.builder.Add("request"), 0, thread, thread, window.begin_ns, window.end_ns});
    }
    return test::ProfileOf(recording, "--native", test::EverySample({.mark_gaps = true}));
  }

  Diagnosis Diagnosed(double k = 1) const { return DiagnoseAll(Recorded(), k).at(0); }

  std::vector<std::string> Causes() const {
    std::vector<std::string> causes;
    for (const Finding& finding : Diagnosed().findings) {
      causes.push_back(fmt::format("{} {}", finding.function, Name(finding.resource)));
    }
    return causes;
  }

 private:
  std::mt19937 random_{7};
  std::string text_;
  int64_t now_ns_ = test::kRecordingStartNs;
  std::vector<TimeWindow> windows_;
};

void SometimesSyncs(Service& s) {
  s.Step(50 + s.Below(3), "running", "encrypt");
  s.Step(2, "running", "store;commit");
  s.Step(s.OneIn(6) ? 40 : 1, "blocked:disk=/db", "store;commit", ";libc.so.6!fsync");
}

TEST(Diagnose, BlamesTheDeepestOwnFunctionAndNotTheDecoy) {
  const Service service(200, SometimesSyncs);
  EXPECT_THAT(service.Causes(), ElementsAre("commit disk"));
  const Diagnosis diagnosis = service.Diagnosed();
  EXPECT_EQ(diagnosis.score.Accuracy(), 1);
  EXPECT_EQ(diagnosis.findings.at(0).rule, "commit > 22.5 ms");
  EXPECT_EQ(diagnosis.findings.at(0).resource_rule, "disk > 20.5 ms");
  EXPECT_EQ(diagnosis.findings.at(0).explained, diagnosis.slow);
  EXPECT_EQ(service.Diagnosed(10).slow, 0);
}

TEST(Diagnose, NamesTheResourceThatVariesAndNotTheLargest) {
  const Service service(200, [](Service& s) {
    s.Step(30, "running", "query");
    s.Step(s.OneIn(5) ? 25 : 0, "runnable", "query");
  });
  EXPECT_THAT(service.Causes(), ElementsAre("query runqueue"));
}

TEST(Diagnose, BlamesMoreWorkAndNotTheQueueingThatItBrings) {
  const Service service(200, [](Service& s) {
    const int work = s.OneIn(5) ? 20 : 2;
    s.Step(work, "running", "scan");
    s.Step(2 * work, "runnable", "scan");
  });
  EXPECT_THAT(service.Causes(), ElementsAre("scan cpu"));
}

TEST(Diagnose, CountsPageFaultsAsMemory) {
  const Service service(100, [](Service& s) {
    s.Step(3, "running", "grow");
    s.Step(s.OneIn(5) ? 25 : 0, "running", "grow", ";kernel!asm_exc_page_fault");
  });
  EXPECT_THAT(service.Causes(), ElementsAre("grow memory"));
}

TEST(Diagnose, SeparatesIndependentCauses) {
  const Service service(300, [](Service& s) {
    s.Step(s.OneIn(8) ? 30 : 1, "running", "parse");
    s.Step(s.OneIn(8) ? 30 : 1, "running", "render");
    s.Step(s.OneIn(8) ? 30 : 1, "blocked:lock", "put");
  });
  EXPECT_THAT(service.Causes(), UnorderedElementsAre("parse cpu", "render cpu", "put lock"));
}

TEST(Diagnose, JoinsConditionsThatAreSlowOnlyTogether) {
  const Service service(300, [](Service& s) {
    s.Step(s.OneIn(2) ? 31 : 1, "blocked:network", "recv");
    s.Step(s.OneIn(2) ? 31 : 1, "running", "query");
  });
  EXPECT_THAT(service.Causes(), UnorderedElementsAre("recv network", "query cpu"));
  EXPECT_THAT(service.Diagnosed().findings.at(0).rule,
              ContainsRegex("^(recv|query) > 16.0 ms and (recv|query) > 16.0 ms$"));
}

TEST(Diagnose, LooksPastAHelperThatOthersCallToo) {
  const Service service(200, [](Service& s) {
    s.Step(10, "running", "decoy;burn");
    s.Step(s.OneIn(6) ? 30 : 1, "running", "compress;burn");
  });
  EXPECT_THAT(service.Causes(), ElementsAre("compress cpu"));
}

TEST(Diagnose, BlamesAFunctionThatIsSlowForAllItsCallers) {
  const Service service(300, [](Service& s) {
    s.Step(s.OneIn(5) ? 30 : 2, "blocked:lock", fmt::format("page{};acquire", s.Below(20)));
  });
  EXPECT_THAT(service.Causes(), ElementsAre("acquire lock"));
}

TEST(Diagnose, BlamesTheCallerOfStepsThatGrowTogether) {
  const Service service(200, [](Service& s) {
    const int size = s.OneIn(6) ? 12 : 1;
    for (const char* step : {"import;lex", "import;check", "import;emit"}) {
      s.Step(size + s.Below(2), "running", step);
    }
  });
  EXPECT_THAT(service.Causes(), ElementsAre("import cpu"));
}

TEST(Diagnose, NamesNoCauseWithoutEvidence) {
  EXPECT_EQ(Service(kFewestOperations - 1, SometimesSyncs).Diagnosed().verdict, Verdict::kTooFew);

  const Service jitter(500, [](Service& s) { s.Step(40 + s.Below(10), "running", "work"); });
  EXPECT_EQ(jitter.Diagnosed().verdict, Verdict::kUniform);

  int number = 0;
  const Service twice(100,
                      [&](Service& s) { s.Step(++number % 50 == 0 ? 90 : 3, "running", "f"); });
  EXPECT_EQ(twice.Diagnosed().verdict, Verdict::kTooFewSlow);

  const Service never_twice(200, [&](Service& s) {
    s.Step(3, "running", "work");
    s.Step(s.OneIn(5) ? 30 : 0, "lost", fmt::format("f{}", ++number));
  });
  EXPECT_EQ(never_twice.Diagnosed().verdict, Verdict::kChance);

  const Service preempted(500, [](Service& s) {
    s.Step(4, "running", "work");
    s.Step(s.OneIn(25) ? 4 : 0, "runnable", "work");
  });
  EXPECT_EQ(preempted.Diagnosed().verdict, Verdict::kSlight);
  EXPECT_THAT(preempted.Causes(), IsEmpty());
}

TEST(Diagnose, SuggestsAThresholdThatAWarmUpDoesNotRaise) {
  bool first = true;
  const Service service(100, [&](Service& s) {
    s.Step(std::exchange(first, false) ? 5000 : 0, "running", "warm");
    SometimesSyncs(s);
  });
  const Diagnosis hidden = service.Diagnosed();
  EXPECT_EQ(hidden.verdict, Verdict::kTooFewSlow);
  const Diagnosis revealed = service.Diagnosed(hidden.better_k);
  ASSERT_EQ(revealed.findings.size(), 1);
  EXPECT_EQ(revealed.findings[0].function, "commit");
}

TEST(Diagnose, SpeaksPlainlyAndKeepsNamesAsText) {
  const Service service(100, [](Service& s) {
    s.Step(s.OneIn(6) ? 40 : 2, "blocked:disk=/db", "co\x1bmmit", ";libc.so.6!fsync");
  });
  const Report report(service.Recorded(), {});
  const auto diagnoses = DiagnoseAll(service.Recorded(), 1);
  const std::string text = DiagnosisText(report, diagnoses);
  EXPECT_THAT(text, HasSubstr("1. co\\x1bmmit is waiting for the disk"));
  EXPECT_THAT(text, ContainsRegex("A slow one, blocked: disk /db\n +fsync +libc.so.6\n"));
  EXPECT_THAT(text, HasSubstr("A fast one"));
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));
  EXPECT_THAT(DiagnosisJson(report, diagnoses),
              HasSubstr(R"("function": "co\u001bmmit", "resource": "disk", "rule": )"));
}

TEST(Diagnose, CountsAllOfManyOperationsAndLearnsFromASample) {
  const Service service(120'000, [](Service& s) {
    s.Step(s.OneIn(40) ? 40 : 2, "blocked:disk=/db", "commit", ";libc.so.6!fsync");
  });
  const Diagnosis diagnosis = service.Diagnosed();
  EXPECT_EQ(diagnosis.operations, 120'000);
  EXPECT_NEAR(diagnosis.slow, 3000, 200);
  ASSERT_EQ(diagnosis.findings.size(), 1);
  EXPECT_EQ(diagnosis.findings[0].function, "commit");
  EXPECT_NEAR(diagnosis.findings[0].explained, diagnosis.slow, diagnosis.slow / 20.0);
}

TEST(Tree, ScoresAgainstChance) {
  EXPECT_NEAR((Score{4, 4, 3, 1}.Chance()), 17.0 / 70, 1e-9);  // Fisher's tea
  EXPECT_EQ((Score{1, 99, 0, 0}.Accuracy()), 0.5);
}

TEST(Tree, LearnsNothingThatHoldsOutFromNoise) {
  std::mt19937 random(1);
  std::vector<bool> slow(200);
  std::vector<Column> features(10, Column(slow.size()));
  for (auto&& label : slow) label = random() % 3 == 0;
  for (Column& column : features) std::ranges::generate(column, std::ref(random));
  const Score score = CrossValidate(slow, [&](const Rows& rows) {
    return Model{features, LearnTree(features, slow, rows)};
  });
  EXPECT_GT(score.Chance(), 0.01);
}

TEST(Spans, ViewGivesTheTailAndTheSplit) {
  int number = 0;
  const Service service(100, [&](Service& s) {
    s.Step(1, "running", "work");
    s.Step(++number > 98 ? 150 : 0, "blocked:disk", "work");
  });
  const absl::StatusOr<ViewOutput> view = SpansView(Report(service.Recorded(), {}));
  ASSERT_TRUE(view.ok());
  EXPECT_THAT(view->text,
              ContainsRegex("request +100 +2 +1.00 ms +1.00 ms +151 ms +151 ms +400 ms\n"
                            " +75% disk · 25% running"));
}

TEST(Spans, HoldAnInstantWhollyAndAWaitInPart) {
  test::TextRecording recording(R"(
    a/1/a/1 4ms running before
    a/1/a/1 4ms running inside
    a/1/a/1 9ms blocked:disk across exact)");
  const ThreadId thread = recording.batch.samples.front().thread;
  recording.batch.spans = {{recording.builder.Add("op"), 0, thread, thread,
                            test::kRecordingStartNs + 2 * kMillisecond,
                            test::kRecordingStartNs + 10 * kMillisecond}};
  const Profile profile = test::ProfileOf(recording, "--span op");
  ASSERT_EQ(profile.samples.size(), 2);
  EXPECT_EQ(profile.samples[0].weight_ns, 4 * kMillisecond);
  EXPECT_EQ(profile.samples[1].weight_ns, 2 * kMillisecond);
}

}  // namespace
}  // namespace perfd
