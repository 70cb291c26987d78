#pragma once

#include <map>
#include <string>
#include <vector>

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "tests/live/support/recording.h"
#include "tests/stacks/fixture.h"
#include "tests/support/live.h"

namespace perfd::test {

inline std::string StackText(const SampleView& sample) {
  return fmt::format("{}", fmt::join(sample.Functions(), " > "));
}

class LiveStackTest : public LiveTest {
 protected:
  void Sh(const std::string& commands) const { Shell(directory_, commands); }

  // Records shell commands, run with Debian's tools in the test's directory.
  Recording RecordShell(const std::string& commands) const {
    Recording recording =
        Record({"--", "env", "-C", directory_.path(), "PATH=/usr/bin:/bin",
                "F=" + SourcePath("tests/stacks/fixtures"), "sh", "-ec", commands});
    EXPECT_EQ(recording.outcome.status, 0) << recording.outcome.err;
    return recording;
  }

  // Enough samples have a stack for a rate to mean something, and this fraction reach the root.
  static void ExpectWhole(const Recording& recording, double least) {
    constexpr size_t kLeastSamples = 200;
    size_t with_stack = 0;
    std::map<std::string, int> cuts;
    for (const SampleView& s : recording.Samples()) {
      if (s.site.cut == Cut::kUnsampled) continue;
      ++with_stack;
      if (s.site.cut != Cut::kNone) ++cuts[fmt::format("{}: {}", Name(s.site.cut), StackText(s))];
    }
    fmt::print("{:.2f}% of {} stacks are whole\n", 100 * recording.WholeFraction(), with_stack);
    EXPECT_GE(with_stack, kLeastSamples);
    EXPECT_GE(recording.WholeFraction(), least) << testing::PrintToString(cuts);
  }

  TempDir directory_;
};

}  // namespace perfd::test
