#include "cli/text/debug_packages.h"

#include <filesystem>

#include "object/client/advice.h"
#include "tests/unit/stacks/stack_test.h"

namespace perfd::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::EndsWith;
using testing::IsEmpty;
using testing::Pair;

class DebugPackages : public StackTest {
 protected:
  // As the daemon records a stripped file.
  AdvisedModule Recorded(const std::string& file) {
    const std::string path = std::filesystem::canonical(file);
    return {path, objects_->Name(*Add(path), {}).build_id, Naming::kExportsOnly,
            AdviceFor(Naming::kExportsOnly, path)};
  }

  const std::string helper_ = Program("perfd-object");
};

TEST_F(DebugPackages, AreNamedForInstalledFiles) {
  std::vector<AdvisedModule> modules;
  for (const char* file :
       {"/usr/lib/x86_64-linux-gnu/libsqlite3.so.0", "/lib64/ld-linux-x86-64.so.2", "/usr/bin/g++",
        "/usr/bin/python3", "/bin/sleep", "/usr/bin/[", "/lib/x86_64-linux-gnu/libz.so.1",
        "/usr/bin/readelf"}) {
    modules.push_back(Recorded(file));
  }
  EXPECT_THAT(
      AdviceToPrint(modules, helper_),
      ElementsAre("stripped, so only exported functions have names; install libsqlite3-0-dbgsym",
                  EndsWith("; install libc6-dbg"),
                  ContainsRegex(R"(; install g\+\+-[0-9]+(-x86-64-linux-gnu)?-dbgsym$)"),
                  ContainsRegex(R"(; install python3\.[0-9]+-dbg$)"),
                  EndsWith("; install coreutils-dbgsym"), EndsWith("; install coreutils-dbgsym"),
                  EndsWith("; install zlib1g-dbgsym"),
                  EndsWith("; install binutils-x86-64-linux-gnu-dbgsym")));
}

TEST_F(DebugPackages, AreLeftToTheReaderByTheDaemon) {
  const ObjectNames names = objects_->Name(*Add("/usr/bin/sleep"), {});
  EXPECT_THAT(names.advice, EndsWith("; install its debug package"));
  TableBuilder builder;
  const ModuleId module =
      builder.Add(Module{builder.Add("/usr/bin/sleep"), builder.Add(names.build_id), names.naming,
                         builder.Add(names.advice)});
  EXPECT_THAT(AdviceToPrint(builder.tables(), std::array{ModuleId{}, module}, helper_),
              ElementsAre("", EndsWith("; install coreutils-dbgsym")));
}

TEST_F(DebugPackages, AreNotGuessedForAnotherMachinesFiles) {
  std::vector<AdvisedModule> modules(4, Recorded("/bin/sleep"));
  modules[0].build_id = "0123456789abcdef";
  modules[1].build_id = "";
  modules[2].path = "/usr/bin/only-in-a-container";
  const auto unnamed = EndsWith("; install its debug package");
  EXPECT_THAT(AdviceToPrint(modules, helper_),
              ElementsAre(unnamed, unnamed, unnamed, EndsWith("coreutils-dbgsym")));
}

TEST_F(DebugPackages, LeaveOtherAdviceAsItWasRecorded) {
  Sh("cp /bin/sleep own");
  std::vector<AdvisedModule> modules(2, Recorded("/bin/sleep"));
  modules[0].advice = "no line tables; install what-version-1-found-dbgsym";
  modules[1].advice = "its debug file is truncated or corrupt; install that again";
  modules.push_back(Recorded(directory_ / "own"));
  EXPECT_THAT(AdviceToPrint(modules, helper_),
              ElementsAre(modules[0].advice, modules[1].advice, EndsWith("with --debug-dir")));
}

TEST_F(DebugPackages, APathIsNeverAPatternAnOptionOrACommand) {
  const std::string touched = directory_ / "touched";
  const std::vector<std::string> paths = {"/bin/slee?",
                                          "/bin/sleep*",
                                          "/bin/[s]leep",
                                          "/bin/slee\\p",
                                          "sleep",
                                          "--version",
                                          "--admindir=" + directory_.path(),
                                          "",
                                          "/bin/sleep; touch " + touched,
                                          "/$(touch " + touched + ")",
                                          "/x\ncoreutils: /bin/sleep",
                                          std::string("/bin/sleep\0x", 12),
                                          "/usr/bin/["};
  EXPECT_THAT(PackagesThatList(paths), ElementsAre(Pair("/usr/bin/[", "coreutils")));
  EXPECT_FALSE(std::filesystem::exists(touched));
}

TEST_F(DebugPackages, ADiversionOrASharedPathNamesNoWrongPackage) {
  EXPECT_THAT(PackagesThatList(std::vector<std::string>{"/bin/sh", "/usr/bin/sh", "/usr/bin"}),
              ElementsAre(Pair(EndsWith("/bin/sh"), "dash")));
}

TEST_F(DebugPackages, AreUnknownWithoutDpkg) {
  const std::string search_path = std::getenv("PATH");
  setenv("PATH", directory_.path().c_str(), 1);
  EXPECT_THAT(PackagesThatList(std::vector<std::string>{"/bin/sleep"}), IsEmpty());
  setenv("PATH", search_path.c_str(), 1);
}

}  // namespace
}  // namespace perfd::test
