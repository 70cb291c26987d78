// A daemon serves days of history that an earlier one left.
#include <nlohmann/json.hpp>

#include "tests/live/service/fixture.h"
#include "tests/support/made_up_history.h"

namespace perfd::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class LongHistoryTest : public ServiceTest {
 protected:
  void Serve(const MadeUpHistory& history) {
    mkdir((dir_ / "state").c_str(), 0700);
    history.Save(dir_ / "state/history");
    StartDaemon({"--state-dir", "state", "--retain", "30d"});
    ASSERT_TRUE(Eventually([&] {
      return Json({"status", "--json"})["history"]["segments_without_roll_up"] == 0;
    }));
  }

  json Json(const std::vector<std::string>& arguments) const {
    const Outcome outcome = Run(arguments);
    // It ended an hour ago.
    EXPECT_THAT(outcome.err, testing::MatchesRegex("([^\n]*is missing [^\n]*1.00 h[^\n]*\n)?"));
    return json::parse(outcome.out);
  }

  json Functions(std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {"report", "--since", "30d", "--view", "functions", "--json"});
    return Json(flags);
  }
};

TEST_F(LongHistoryTest, OfFormat1ReadsTheSameFromItsRollUps) {
  const MadeUpHistory history{.segments = 24, .samples_in_batch = 10'000, .version = 1};
  Serve(history);
  EXPECT_GT(Json({"status", "--json"})["history"]["roll_up_bytes"], 0);
  const json quick = Functions({});
  const json exact = Functions({"--exact"});
  EXPECT_EQ(quick["selected_ns"], 2 * 6 * kHour + kSecond);
  for (const char* field : {"begin_ns", "end_ns", "selected_ns"}) {
    EXPECT_EQ(quick[field], exact[field]) << field;
  }
  EXPECT_TRUE(std::ranges::is_permutation(quick["threads"], exact["threads"]));
  for (size_t row = 0; row < 3; ++row) {
    EXPECT_EQ(quick["rows"][row]["total_ns"], exact["rows"][row]["total_ns"]);
  }
  EXPECT_EQ(Functions({"--no-idle"})["selected_ns"], 6 * kHour + kSecond);

  const json cron = Functions({"--process", "cron"});
  EXPECT_EQ(cron["selected_ns"], kSecond);
  EXPECT_EQ(cron["begin_ns"], exact["begin_ns"]);
  EXPECT_EQ(Functions({"--process", "^cro"})["selected_ns"], kSecond);

  ExpectRefusal(Run({"report", "--since", "30d", "--view", "timeline"}), 1, "more than 2,000,000");
  EXPECT_EQ(Json({"report", "--since", "30d", "--view", "timeline", "--json", "--pid",
                  "20"})["selected_ns"],
            6 * kHour);
}

TEST_F(LongHistoryTest, OfMoreThanThreeCenturiesOfThreadsTimeIsReadAndSaved) {
  const MadeUpHistory history{.segments = 7, .segment_ns = 4 * kDay, .sleepers = 4000};
  Serve(history);
  const double all_ns = 4001.0 * 28 * kDay;
  ASSERT_GT(all_ns, 0x1p63);
  EXPECT_NEAR(Functions({})["selected_ns"].get<double>(), all_ns, kSecond);
  EXPECT_THAT(Run({"report", "--since", "30d"}).out, HasSubstr("cold"));

  ASSERT_EQ(Run({"record", "--since", "30d", "--pid", "10", "-o", "slice"}).status, 0);
  const Contents slice = ContentsOf(dir_ / "slice");
  EXPECT_TRUE(slice.whole);
  EXPECT_THAT(slice.process_ns, testing::ElementsAre(testing::Pair("server", 28 * kDay)));
}

}  // namespace
}  // namespace perfd::test
