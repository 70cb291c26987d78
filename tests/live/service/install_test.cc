#include <gmock/gmock.h>

#include "base/file.h"
#include "tests/live/service/fixture.h"

namespace perfd::test {
namespace {

using testing::HasSubstr;

class InstallTest : public ServiceTest {
 protected:
  void Install() const {
    const Outcome installed =
        RunProgram({"cmake", "--install", BuildPath(""), "--prefix", dir_.path()});
    ASSERT_EQ(installed.status, 0) << installed.err;
  }

  // What bash offers for the last of the words.
  std::string Complete(std::vector<std::string> words) const {
    words.insert(words.begin(), {"bash", "-c", R"(
      . share/bash-completion/completions/perfd-ctl
      COMP_WORDS=("$0" "$@") COMP_CWORD=$#
      _perfd "$0" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
      echo -n "${COMPREPLY[*]}")",
                                 "bin/perfd-ctl"});
    return RunProgram(words, dir_.path()).out;
  }
};

TEST_F(InstallTest, TheInstalledProgramsRecordAndAnEditedConfigurationStays) {
  Install();
  const std::string script =
      "bin/perfd-ctl record --standalone -- sleep 0.1 && bin/perfd-ctl export --format folded";
  EXPECT_THAT(RunProgram({"sh", "-c", script}, dir_.path()).out, HasSubstr("__libc_start_main"));
  ASSERT_THAT(ReadFile(dir_ / "etc/perfd/perfd.toml").value(), HasSubstr("continuous = true"));
  EXPECT_TRUE(ReadFile(dir_ / "include/perfd/span.h").ok());
  ASSERT_TRUE(WriteFile(dir_ / "etc/perfd/perfd.toml", "edited").ok());
  Install();
  EXPECT_EQ(ReadFile(dir_ / "etc/perfd/perfd.toml").value(), "edited");
}

TEST_F(InstallTest, BashCompletesCommandsOptionsAndChoices) {
  Install();
  EXPECT_EQ(Complete({"rec"}), "record");
  EXPECT_EQ(Complete({"record", "--fork"}), "--fork-depth");
  EXPECT_EQ(Complete({"status", "--fork"}), "");
  EXPECT_EQ(Complete({"export", "--format", "spee"}), "speedscope");
  EXPECT_EQ(Complete({"report", "--view", "sp"}), "spans");
  EXPECT_THAT(Complete({"record", "--pid", Sleeper()}), HasSubstr(Sleeper()));
  EXPECT_THAT(Complete({"record", "--", "slee"}), HasSubstr("sleep"));
}

}  // namespace
}  // namespace perfd::test
