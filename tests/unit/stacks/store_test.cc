#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <future>
#include <numeric>
#include <random>

#include <fmt/format.h>

#include "daemon/object/object_file.h"
#include "object/client/debug_files.h"
#include "object/helper/elf_file.h"
#include "object/helper/sandbox.h"
#include "tests/support/helpers.h"
#include "tests/unit/stacks/stack_test.h"

namespace perfd::test {
namespace {

class StoreTest : public StackTest {
 protected:
  StoreTest() {
    Sh("gcc -O2 -g $F/chain.c -o chain");
    const auto elf = *ElfFile::Open(*Open(directory_ / "chain"));
    offsets_.resize(elf->Find(".text")->header.sh_size);
    std::iota(offsets_.begin(), offsets_.end(), elf->Find(".text")->header.sh_offset);
  }

  bool NamesMain(ObjectFile& file) {
    return std::ranges::any_of(
        objects_->Name(file, offsets_).locations, [](const Location& location) {
          return !location.frames.empty() && location.frames[0].function == "main";
        });
  }

  std::vector<uint64_t> offsets_;  // all of its code
};

TEST_F(StoreTest, CopiesOfOneProgramShareTheirTables) {
  Sh("for i in $(seq 200); do cp chain copy$i; done");
  const auto use = [&](int copy) {
    ASSERT_TRUE(NamesMain(*Add(directory_ / fmt::format("copy{}", copy))));
  };
  for (int copy = 1; copy <= 2; ++copy) use(copy);
  const int64_t names = objects_->stats().cached_names;
  for (int copy = 3; copy <= 200; ++copy) use(copy);
  EXPECT_EQ(objects_->stats().cached_names, names);
}

// The difference lies where only a digest of the whole file finds it.
TEST_F(StoreTest, AnEditedCopyKeepsItsOwnNames) {
  Sh("truncate -s 20M chain; cp chain second; sed s/main/mane/g chain >edited");
  ASSERT_TRUE(NamesMain(*Add(directory_ / "chain")));
  ASSERT_TRUE(NamesMain(*Add(directory_ / "second")));
  EXPECT_FALSE(NamesMain(*Add(directory_ / "edited")));
}

TEST_F(StoreTest, ADebugFileOfOtherCodeIsRefusedDespiteItsBuildId) {
  Sh("gcc -O2 -g -Wl,--build-id=0xabcdef01 $F/chain.c -o chain;"
     "gcc -O0 -g -Wl,--build-id=0xabcdef01 $F/chain.c -o chain.debug; strip chain");
  Restart({directory_.path()});
  const ObjectNames names = objects_->Name(*Add(directory_ / "chain"), offsets_);
  EXPECT_NE(names.naming, Naming::kLines);
  EXPECT_THAT(names.advice, testing::HasSubstr("of another build"));
}

TEST_F(StoreTest, AStrippedCopyDoesNotAnswerForTheOriginal) {
  Sh("strip chain -o stripped");
  EXPECT_FALSE(NamesMain(*Add(directory_ / "stripped")));
  EXPECT_TRUE(NamesMain(*Add(directory_ / "chain")));
}

TEST_F(StoreTest, AFileOverwrittenInPlaceGivesNoNamesRatherThanWrongOnes) {
  const FileIdentity identity{.inode = 5};
  const std::shared_ptr<ObjectFile> file =
      objects_->Add(identity, *Open(directory_ / "chain"), "chain", -1);
  EXPECT_EQ(objects_->Find(identity), file);
  Sh("touch -d tomorrow chain");
  EXPECT_EQ(objects_->Name(*file, {}).naming, Naming::kLines);
  Sh("gcc -O1 -g $F/chain.c -o other; cp other chain");
  EXPECT_EQ(objects_->Find(identity), nullptr);
  EXPECT_FALSE(NamesMain(*file));
  EXPECT_THAT(objects_->Name(*file, offsets_).advice, testing::HasSubstr("overwritten"));
}

TEST_F(StoreTest, FilesAndMemoryLevelOffOverAThousandBinaries) {
  std::string image = *ReadFile(directory_ / "chain");
  const size_t id_at =
      (*ElfFile::Open(*Open(directory_ / "chain")))->Find(".note.gnu.build-id")->header.sh_offset +
      16;
  ObjectStore::Stats early;
  for (int i = 1; i <= 1000; ++i) {
    std::memcpy(&image[id_at], &i, sizeof i);
    UniqueFd fd(memfd_create("binary", MFD_CLOEXEC));
    ASSERT_TRUE(WriteAll(fd.get(), image).ok());
    const std::shared_ptr<ObjectFile> file = objects_->Add({}, std::move(fd), "binary", -1);
    ASSERT_TRUE(objects_->RuleAt(*file, offsets_[0], false).ok());
    ASSERT_EQ(objects_->Name(*file, std::span(offsets_).first(20)).naming, Naming::kLines);
    if (i % 100 == 0) objects_->Trim();
    if (i == 300) early = objects_->stats();
  }
  const ObjectStore::Stats late = objects_->stats();
  EXPECT_EQ(late.files, early.files);
  EXPECT_EQ(late.cached_rules, early.cached_rules);
  EXPECT_EQ(late.cached_names, early.cached_names);
  EXPECT_GT(late.helper_cpu_ns, early.helper_cpu_ns);
}

TEST_F(StoreTest, ACorruptFileCostsOnlyItsOwnNames) {
  Sh("gcc -O2 -g -Wl,--build-id=none $F/chain.c -o plain; g++ -O2 -g -gz -Wl,--build-id=none "
     "$F/names.cc -o packed");
  const std::string images[] = {*ReadFile(directory_ / "plain"), *ReadFile(directory_ / "packed")};
  std::mt19937 random(3);
  for (int trial = 0; trial < 400; ++trial) {
    std::string image = images[trial % 2];
    if (trial % 10 == 0) image.resize(1 + random() % image.size());
    for (int count = 1 << trial % 9; count > 0; --count)
      image[random() % image.size()] = static_cast<char>(random());
    UniqueFd fd(memfd_create("corrupt", MFD_CLOEXEC));
    ASSERT_TRUE(WriteAll(fd.get(), image).ok());
    const std::shared_ptr<ObjectFile> file = objects_->Add({}, std::move(fd), "corrupt", -1);
    for (size_t i = 0; i < offsets_.size(); i += 64)
      objects_->RuleAt(*file, offsets_[i], false).IgnoreError();
    const ObjectNames names = objects_->Name(*file, offsets_);
    ASSERT_EQ(names.locations.size(), offsets_.size());
    ASSERT_TRUE(names.naming == Naming::kLines || !names.advice.empty());
  }
  EXPECT_TRUE(NamesMain(*Add(directory_ / "chain")));
}

TEST_F(StoreTest, BadFilesAreExplained) {
  Sh("echo text >text; head -c 9000 chain >short; objcopy --compress-debug-sections=zlib chain "
     "bomb");
  const auto advice = [&](const std::string& name) {
    Restart();
    return objects_->Name(*Add(directory_ / name), offsets_).advice;
  };
  EXPECT_THAT(advice("text"), testing::HasSubstr("not an ELF file"));
  EXPECT_THAT(advice("short"), testing::HasSubstr("truncated"));

  const uint64_t huge_bytes = uint64_t{1} << 40;
  const off_t size_at =
      (*ElfFile::Open(*Open(directory_ / "bomb")))->Find(".debug_info")->header.sh_offset +
      offsetof(Elf64_Chdr, ch_size);
  ASSERT_EQ(
      pwrite(Open(directory_ / "bomb", O_WRONLY)->get(), &huge_bytes, sizeof huge_bytes, size_at),
      8);
  EXPECT_THAT(advice("bomb"), testing::HasSubstr(".debug_info unpacks to more than the limit"));
  EXPECT_TRUE(NamesMain(*Add(directory_ / "bomb")));  // from its symbols
}

TEST_F(StoreTest, AHugeFileIsOnlyReadWhereItMatters) {
  Sh("truncate -s 100G chain");
  EXPECT_TRUE(NamesMain(*Add(directory_ / "chain")));
}

TEST_F(StoreTest, AFileThatTakesTooLongIsGivenUp) {
  Sh("gcc -O2 -g -Wl,--build-id=none $F/chain.c -o slow; objcopy --only-keep-debug slow slow.dbg;"
     "objcopy -S --add-gnu-debuglink slow.dbg slow; truncate -s 100G slow.dbg");
  // Its checksum would take minutes.
  HelperProcess helper(Program("perfd-object"), 1);
  const UniqueFd fd = *Open(directory_ / "slow");
  const auto find = [&](const FileQuery& query) {
    return FindDebugFile(query, directory_ / "slow", -1, {});
  };
  const absl::Status status = helper.Ask({1, fd.get(), find}, NamesRequest{}).status();
  EXPECT_TRUE(absl::IsResourceExhausted(status) || absl::IsDeadlineExceeded(status)) << status;
  EXPECT_TRUE(helper.Ask({2, fd.get()}, DescribeRequest{}).ok());
  EXPECT_EQ(helper.usage().failures, 1);
}

TEST_F(StoreTest, AHelperThatDiesIsReplaced) {
  const std::shared_ptr<ObjectFile> file = Add(directory_ / "chain");
  objects_->Name(*file, {});
  for (const pid_t pid : HelperPids()) kill(pid, SIGKILL);
  EXPECT_TRUE(NamesMain(*file));
  EXPECT_TRUE(objects_->RuleAt(*file, offsets_[0], false).ok());
  EXPECT_EQ(objects_->stats().helper_failures, 2);
}

TEST_F(StoreTest, RulesDoNotWaitForNames) {
  const std::shared_ptr<ObjectFile> file = Add(directory_ / "chain");
  objects_->Name(*file, {});
  const pid_t names_helper = HelperPids().at(1);
  kill(names_helper, SIGSTOP);
  std::future<bool> named = std::async(std::launch::async, [&] { return NamesMain(*file); });
  EXPECT_EQ(named.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  EXPECT_EQ(objects_->RuleAt(*file, offsets_[0], false)->rule.kind, UnwindRule::Kind::kPlain);
  objects_->Trim();
  EXPECT_EQ(objects_->stats().files, 1);
  kill(names_helper, SIGCONT);
  EXPECT_TRUE(named.get());
}

TEST_F(StoreTest, TheHelperHasNoPrivileges) {
  Add(directory_ / "chain");
  const std::string status = *ReadFile(fmt::format("/proc/{}/status", HelperPids().at(0)));
  for (const char* line : {"CapPrm:\t0000000000000000", "CapAmb:\t0000000000000000",
                           "NoNewPrivs:\t1", "Seccomp:\t2"}) {
    EXPECT_THAT(status, testing::HasSubstr(line));
  }
  EXPECT_THAT(status, testing::Not(testing::HasSubstr("Uid:\t0")));
}

TEST_F(StoreTest, TheSandboxRefusesFilesSocketsAndProcesses) {
  const std::string path = directory_ / "chain";
  const pid_t child = fork();
  if (child == 0) {
    const auto refused = [](int64_t result) { return result < 0 && errno == EPERM; };
    syscall(SYS_exit_group, EnterSandbox().ok() && refused(open(path.c_str(), O_RDONLY)) &&
                                    refused(socket(AF_INET, SOCK_STREAM, 0)) &&
                                    refused(syscall(SYS_fork))
                                ? 0
                                : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(StoreTest, TheSandboxAllowsAFirstPthreadOnce) {
  const pid_t child = fork();
  if (child == 0) {
    pthread_once_t once = PTHREAD_ONCE_INIT;
    syscall(SYS_exit_group, EnterSandbox().ok() && pthread_once(&once, [] {}) == 0 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(StoreTest, OnlyRegularElfFilesAreHandedToTheHelper) {
  Sh("mkfifo fifo; seq 100 >text");
  EXPECT_TRUE(OpenElf(directory_ / "chain"));
  for (const char* name : {"fifo", "text", "."}) EXPECT_FALSE(OpenElf(directory_ / name)) << name;
}

TEST(Wire, RefusesEveryPrefixOfAMessage) {
  const std::string bytes =
      wire::Encode(ObjectNames{"ab", Naming::kLines, "", {{{{"f", "f.c", 3}}, 16}}});
  EXPECT_EQ(wire::Decode<ObjectNames>(bytes)->locations.at(0).frames.at(0).line, 3);
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_FALSE(wire::Decode<ObjectNames>(bytes.substr(0, size)).ok());
  EXPECT_FALSE(wire::Decode<NamesRequest>("\xff\xff\xff\xff").ok());
}

}  // namespace
}  // namespace perfd::test
