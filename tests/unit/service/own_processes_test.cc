#include "daemon/server/own_processes.h"

#include <gmock/gmock.h>

#include "daemon/history/owner_filter.h"
#include "tests/support/text_recording.h"

namespace perfd::test {
namespace {

TEST(OwnProcesses, HistoryKeepsNoTextOfAnotherUsers) {
  TextRecording all(R"(
    root-secret/7/root-secret/7  1s  running  secret_of_root
    label=uid_gid=2:2
    bob-secret/9/bob-secret/9  1s  blocked:disk=/secret/file  main;secret_read
    label=uid_gid=1:1
    cat/8/cat/8  1s  blocked:pipe  main;read  waker=thread)");
  const Sample bobs = all.batch.samples[1];
  Site woken = all.builder.tables()[all.batch.samples[2].site];
  woken.waker_thread = woken.owner = bobs.thread;
  woken.waker_stack = all.builder.tables()[bobs.site].stack;
  all.batch.samples[2].site = all.builder.Add(woken);
  all.batch.notices = {"/secret/mount did not answer"};
  StreamReader reader;
  OwnerFilter filter({kOwnerLabel, "1:1"}, [&](std::string_view bytes) {
    reader.Feed(bytes);
    return absl::OkStatus();
  });
  for (const char& byte : all.Bytes()) ASSERT_TRUE(filter.Feed({&byte, 1}).ok());

  const auto next = reader.Next();
  ASSERT_TRUE(next.ok());
  const DecodedBatch& own = next->value();  // NOLINT(bugprone-unchecked-optional-access)
  EXPECT_THAT(own.tables.strings, testing::Each(testing::Not(testing::HasSubstr("secret"))));
  EXPECT_THAT(own.batch.notices, testing::IsEmpty());
  ASSERT_EQ(own.batch.samples.size(), 1U);
  EXPECT_EQ(own.tables[own.batch.samples[0].site].waker, WakerKind::kOutOfScope);
  EXPECT_EQ(own.batch.ledgers.size(), 1U);
}

TEST(OwnProcesses, AUserWhoHasSpentTheirShareWaitsAndNoOtherDoes) {
  Allowances allowances;
  allowances.Charge(1, 20 * kSecond, 0);
  EXPECT_TRUE(allowances.Check(1, 0).ok());
  allowances.Charge(1, kSecond, 0);
  EXPECT_TRUE(absl::IsResourceExhausted(allowances.Check(1, 29 * kSecond)));
  EXPECT_TRUE(allowances.Check(2, 29 * kSecond).ok());
  EXPECT_TRUE(allowances.Check(1, 30 * kSecond).ok());
}

}  // namespace
}  // namespace perfd::test
