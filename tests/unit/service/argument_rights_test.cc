#include "daemon/server/argument_rights.h"

#include <gtest/gtest.h>

namespace perfd::test {
namespace {

TEST(ArgumentRights, FollowWhatProcShows) {
  const std::string open = "22 1 0:5 / /proc rw,nosuid shared:5 - proc proc rw\n";
  EXPECT_TRUE(ProcShowsOthers(open));
  EXPECT_FALSE(ProcShowsOthers("22 1 0:5 / /proc rw - proc proc rw,hidepid=invisible\n"));
  EXPECT_FALSE(ProcShowsOthers(open + "30 22 0:9 / /proc rw - tmpfs none rw\n"));
  EXPECT_FALSE(ProcShowsOthers(""));
}

TEST(ArgumentRights, OfACallerThatCannotBeSeenAreOnlyItsOwn) {
  const ArgumentRights rights = ArgumentRightsOf({.pid = 0, .uid = 1000});
  EXPECT_TRUE(rights.Cover(1000));
  EXPECT_FALSE(rights.Cover(0));
}

}  // namespace
}  // namespace perfd::test
