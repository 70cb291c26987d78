// The uprobes of operations, on Debian's kernels.

#include <gmock/gmock.h>

#include "tests/guest/guest.h"
#include "tests/live/support/recording.h"
#include "tests/support/paths.h"

namespace perfd::test {
namespace {

using Uprobes = GuestTest;

TEST_F(Uprobes, GiveSpansMarksAndCounts) {
  const Recording recording =
      Record({"-F", "99", "--span-function", "Nap", "--count-calls", "Nap", "--only-in-spans", "--",
              Workload("operations"), "marks", "10"});
  const Profile& profile = recording.profile;
  std::map<std::string, int64_t> counts;
  for (const Span& span : profile.spans) ++counts[profile.tables()[span.name]];
  for (const CallCount& call : profile.calls) counts["calls"] += call.count;
  EXPECT_EQ(counts,
            (decltype(counts){{"Nap", 10}, {"handed over", 10}, {"local", 10}, {"calls", 10}}))
      << recording.outcome.err;
}

}  // namespace
}  // namespace perfd::test
