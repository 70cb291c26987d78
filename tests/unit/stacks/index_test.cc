// The index of names gives what DWARF does, and lasts.

#include <filesystem>

#include "base/units.h"
#include "daemon/object/object_file.h"
#include "object/helper/elf_file.h"
#include "tests/unit/stacks/stack_test.h"

namespace perfd::test {
namespace {

using testing::HasSubstr;

class IndexTest : public StackTest {
 protected:
  // A new store, to which all compressed DWARF is large.
  void Start(int64_t max_index_bytes = 1 << 30) {
    unwinder_.reset();
    objects_ = *ObjectStore::Create({.helper_program = Program("perfd-object"),
                                     .index_dir = directory_ / "names",
                                     .max_index_bytes = max_index_bytes,
                                     .large_dwarf_bytes = 1});
  }

  static std::vector<uint64_t> CodeOf(const std::string& path, uint64_t step = 1) {
    const auto elf = *ElfFile::Open(*Open(path));
    const Elf64_Shdr& text = elf->Find(".text")->header;
    std::vector<uint64_t> offsets;
    for (uint64_t at = 0; at < text.sh_size; at += step) offsets.push_back(text.sh_offset + at);
    return offsets;
  }

  ObjectNames Thriftily(const std::string& name) {
    return objects_->Name(*Add(directory_ / name), CodeOf(directory_ / name), Thrift::kYes);
  }

  void IndexAll() {
    while (objects_->AwaitingIndex()) objects_->Index(kSecond);
  }

  void BuildAndIndex() {
    Sh("gcc -O2 -g -gz $F/chain.c -o chain");
    Start();
    Thriftily("chain");
    IndexAll();
  }

  std::vector<std::filesystem::path> Indexes() const {
    return {std::filesystem::directory_iterator(directory_ / "names"), {}};
  }

  static void ExpectSameNames(const ObjectNames& indexed, const ObjectNames& read) {
    ASSERT_EQ(indexed.naming, Naming::kLines) << indexed.advice;
    ASSERT_EQ(indexed.locations.size(), read.locations.size());
    for (size_t i = 0; i < read.locations.size(); ++i) {
      const std::vector<SourceFrame>& frames = read.locations[i].frames;
      if (frames.empty() || frames[0].function.empty()) {
        ASSERT_EQ(indexed.locations[i].entry, read.locations[i].entry) << i;
      } else {
        ASSERT_EQ(wire::Encode(indexed.locations[i].frames), wire::Encode(frames)) << i;
      }
    }
  }
};

class IndexOfEveryKind : public IndexTest, public testing::WithParamInterface<Recipe> {};

TEST_P(IndexOfEveryKind, GivesWhatDwarfDoesAtEveryByte) {
  Sh(GetParam().commands);
  const ObjectNames read =
      objects_->Name(*Add(directory_ / "program"), CodeOf(directory_ / "program"));
  Start();
  const ObjectNames early = Thriftily("program");
  EXPECT_EQ(early.naming, Naming::kFunctionsOnly);
  EXPECT_THAT(early.advice, HasSubstr("indexed"));
  IndexAll();
  ExpectSameNames(Thriftily("program"), read);
}

INSTANTIATE_TEST_SUITE_P(Builds, IndexOfEveryKind,
                         testing::Values(Recipe{"Gcc",
                                                "g++ -O2 -g -gz -std=c++20 $F/names.cc -o program"},
                                         Recipe{"ClangAndZstd",
                                                "clang++ -O2 -g -std=c++20 $F/names.cc -o program;"
                                                "objcopy --compress-debug-sections=zstd program"},
                                         Recipe{"Folded",
                                                "gcc -O2 -g -gz -ffunction-sections -fuse-ld=gold "
                                                "-Wl,--icf=all $F/folded.c -o program"}),
                         testing::PrintToStringParamName());

TEST_F(IndexTest, LibcsIndexAgreesWithItsDebugPackage) {
  const std::string libc = "/usr/lib/x86_64-linux-gnu/libc.so.6";
  const std::vector<uint64_t> offsets = CodeOf(libc, 53);
  const ObjectNames read = objects_->Name(*Add(libc), offsets);
  Start();
  objects_->Name(*Add(libc), offsets, Thrift::kYes);
  IndexAll();
  ExpectSameNames(objects_->Name(*Add(libc), offsets, Thrift::kYes), read);
}

TEST_F(IndexTest, ItAnswersAfterARestartWithoutTheDebugFile) {
  Sh("gcc -O2 -g -gz $F/chain.c -o chain; objcopy --only-keep-debug chain chain.debug;"
     "objcopy --strip-debug --add-gnu-debuglink=chain.debug chain; cp chain copy");
  const ObjectNames read = objects_->Name(*Add(directory_ / "chain"), CodeOf(directory_ / "chain"));
  Start();
  Thriftily("chain");
  IndexAll();
  Sh("rm chain.debug");
  Start();
  ExpectSameNames(Thriftily("copy"), read);
  EXPECT_FALSE(objects_->AwaitingIndex());
}

TEST_F(IndexTest, AnEditedCopyDoesNotTakeTheOriginals) {
  BuildAndIndex();
  Sh("sed s/main/mane/g chain >edited");
  EXPECT_EQ(Thriftily("edited").naming, Naming::kFunctionsOnly);
}

TEST_F(IndexTest, ADamagedIndexIsBuiltAgain) {
  BuildAndIndex();
  const ObjectNames whole = Thriftily("chain");
  const std::string path = Indexes().at(0);
  const std::string sound = *ReadFile(path);
  for (const size_t at : {size_t{3}, size_t{9}, size_t{30}, sound.size() / 2, sound.size() - 1}) {
    std::string flipped = sound;
    flipped[at] ^= 0x55;
    for (const std::string& damaged : {flipped, sound.substr(0, at)}) {
      ASSERT_TRUE(WriteFile(path, damaged).ok());
      Start();
      EXPECT_EQ(Thriftily("chain").naming, Naming::kFunctionsOnly) << at;
      IndexAll();
      ExpectSameNames(Thriftily("chain"), whole);
    }
  }
}

TEST_F(IndexTest, TheLeastRecentlyUsedMakesRoom) {
  BuildAndIndex();
  const std::filesystem::path first = Indexes().at(0);
  Sh("gcc -O1 -g -gz $F/chain.c -o other");
  Start(std::filesystem::file_size(first));
  Thriftily("other");
  IndexAll();
  EXPECT_EQ(Thriftily("other").naming, Naming::kLines);
  EXPECT_THAT(Indexes(), testing::ElementsAre(testing::Ne(first)));
}

TEST_F(IndexTest, AFailureIsExplainedAndNotRepeated) {
  Sh("gcc -O2 -g -gz $F/chain.c -o chain");
  Start(1);
  Thriftily("chain");
  IndexAll();
  EXPECT_THAT(Thriftily("chain").advice, HasSubstr("have reached the limit"));
  EXPECT_FALSE(objects_->AwaitingIndex());
  EXPECT_EQ(objects_->Name(*Add(directory_ / "chain"), CodeOf(directory_ / "chain")).naming,
            Naming::kLines);
}

TEST_F(IndexTest, SmallDwarfIsIndexedOnceItHasBeenOpenedTwice) {
  Sh("gcc -O2 -g $F/chain.c -o chain");
  Start();
  EXPECT_EQ(Thriftily("chain").naming, Naming::kLines);
  EXPECT_FALSE(objects_->AwaitingIndex());
  EXPECT_EQ(Thriftily("chain").naming, Naming::kLines);
  EXPECT_TRUE(objects_->AwaitingIndex());
}

}  // namespace
}  // namespace perfd::test
