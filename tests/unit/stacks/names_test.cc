#include <random>

#include <fmt/core.h>

#include "object/client/naming.h"
#include "object/helper/demangle.h"
#include "object/helper/symbol_table.h"
#include "tests/unit/stacks/stack_test.h"

namespace perfd::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

#define PERFD_SPLIT_DEBUG_FILE "objcopy --only-keep-debug chain chain.dbg; strip chain;"
#define PERFD_LINK_DEBUG_FILE PERFD_SPLIT_DEBUG_FILE "objcopy --add-gnu-debuglink chain.dbg chain;"
#define PERFD_BY_BUILD_ID \
  "gcc -O2 -g -Wl,--build-id=0xabcdef0123456789 $F/chain.c -o chain;" PERFD_SPLIT_DEBUG_FILE
#define PERFD_DWZ                                                                              \
  "gcc -O2 -g $F/chain.c -o chain; cp chain twin; dwz -m common.dwz -M $PWD/common.dwz chain " \
  "twin;"

using FullNames = RecipeTest;

TEST_P(FullNames, HaveLinesAndInlinedFrames) {
  Restart({directory_ / "debug"});
  const NamedStack stack = StackOf({"chain"});
  EXPECT_THAT(stack.Text(), HasSubstr("main > outer > middle > inlined > inner > getppid"));
  for (const char* function : {"main", "outer", "middle", "inlined", "inner"}) {
    EXPECT_EQ(stack.PlaceOf(function), Marked("chain.c", function));
  }
  EXPECT_EQ(stack.program.locations[0].frames.at(0).file, FixturePath("chain.c"));
  EXPECT_EQ(stack.program.naming, Naming::kLines);
  EXPECT_EQ(stack.program.advice, "");
}

INSTANTIATE_TEST_SUITE_P(
    Builds, FullNames,
    testing::Values(
        Recipe{"Dwarf4", "gcc -O2 -gdwarf-4 $F/chain.c -o chain"},
        Recipe{"Dwarf5", "gcc -O2 -gdwarf-5 $F/chain.c -o chain"},
        Recipe{"ClangDwarf4", "clang -O2 -gdwarf-4 $F/chain.c -o chain"},
        Recipe{"ClangAndGcc",
               "clang -O2 -g -c $F/chain.c; gcc -O2 -g chain.o $F/neighbours.c -o chain"},
        Recipe{"RelativePaths", "D=$PWD; cd $F/..; gcc -O2 -g fixtures/chain.c -o $D/chain"},
        Recipe{"Lto", "gcc -O2 -g -flto $F/chain.c -o chain"},
        Recipe{"BfdNoPie", "gcc -O2 -g -no-pie -fuse-ld=bfd $F/chain.c -o chain"},
        Recipe{"Gold", "gcc -O2 -g -fuse-ld=gold $F/chain.c -o chain"},
        Recipe{"GoldNoPie", "gcc -O2 -g -no-pie -fuse-ld=gold $F/chain.c -o chain"},
        Recipe{"Lld", "gcc -O2 -g -fuse-ld=lld $F/chain.c -o chain"},
        Recipe{"LldNoPie", "gcc -O2 -g -no-pie -fuse-ld=lld $F/chain.c -o chain"},
        Recipe{"Mold", "gcc -O2 -g -fuse-ld=mold $F/chain.c -o chain"},
        Recipe{"MoldNoPie", "gcc -O2 -g -no-pie -fuse-ld=mold $F/chain.c -o chain"},
        Recipe{"Zlib", "gcc -O2 -g -gz=zlib $F/chain.c -o chain"},
        Recipe{"GnuZlib",
               "gcc -O2 -g $F/chain.c -o chain; objcopy --compress-debug-sections=zlib-gnu chain"},
        Recipe{"Zstd",
               "gcc -O2 -g $F/chain.c -o chain; objcopy --compress-debug-sections=zstd chain"},
        Recipe{"Debuglink", "gcc -O2 -g $F/chain.c -o chain;" PERFD_LINK_DEBUG_FILE},
        Recipe{"DebuglinkByChecksum",
               "gcc -O2 -g -Wl,--build-id=none $F/chain.c -o chain;" PERFD_LINK_DEBUG_FILE
               "mkdir .debug; mv chain.dbg .debug"},
        Recipe{"BuildId", PERFD_BY_BUILD_ID
               "mkdir -p debug/.build-id/ab; mv chain.dbg debug/.build-id/ab/cdef0123456789.debug"},
        Recipe{"UnstrippedCopy",
               "mkdir debug; gcc -O2 -g $F/chain.c -o debug/chain; strip debug/chain -o chain"},
        Recipe{"Dwz", PERFD_DWZ}, Recipe{"DwzMoved", PERFD_DWZ "mkdir debug; mv common.dwz debug"},
        Recipe{"Dwo", "gcc -O2 -g -gsplit-dwarf $F/chain.c -o chain"},
        Recipe{"DwoDwarf4", "gcc -O2 -gdwarf-4 -gsplit-dwarf $F/chain.c -o chain"},
        Recipe{"DwoClang", "clang -O2 -g -gsplit-dwarf -c $F/chain.c; clang chain.o -o chain"},
        Recipe{"DwoMoved",
               "gcc -O2 -g -gsplit-dwarf $F/chain.c -o chain; mkdir debug; mv *.dwo debug"}),
    testing::PrintToStringParamName());

TEST_F(StackTest, MissingNamesAreExplained) {
  struct Case {
    const char* commands;
    const char* stack;
    Naming naming;
    const char* advice;
  };
  const Case cases[] = {
      {"gcc -O2 $F/chain.c -o chain", "main > outer > middle > inner", Naming::kFunctionsOnly,
       "no line tables; build it with -g"},
      {"gcc -O2 -s -rdynamic $F/chain.c -o chain", "main > outer > middle > ? > ",
       Naming::kExportsOnly, "only exported"},
      {"gcc -O2 -s $F/chain.c -o chain", "? > ? > ? > ? > getppid", Naming::kNothing, "stripped"},
      {"gcc -O2 $F/chain.c -o chain;" PERFD_SPLIT_DEBUG_FILE
       "xz chain.dbg; objcopy --add-section .gnu_debugdata=chain.dbg.xz chain",
       "main > outer > middle > inner", Naming::kFunctionsOnly, "no line tables"},
      {"gcc -O2 -g $F/chain.c -o chain;" PERFD_LINK_DEBUG_FILE "gcc -O1 -g $F/chain.c -o chain.dbg",
       "? > ? > ? > ? > getppid", Naming::kNothing, "chain.dbg is of another build"},
      {"gcc -O2 -g -Wl,--build-id=none $F/chain.c -o chain;" PERFD_LINK_DEBUG_FILE
       "gcc -O1 -g $F/chain.c -o chain.dbg",
       "? > ? > ? > ? > getppid", Naming::kNothing, "chain.dbg is of another build"},
      {"gcc -O2 -g $F/chain.c -o chain;" PERFD_LINK_DEBUG_FILE "truncate -s 2000 chain.dbg",
       "? > ? > ? > ? > getppid", Naming::kNothing, "debug file is truncated"},
      {PERFD_DWZ "rm common.dwz", "main > outer > middle > ", Naming::kLines,
       "common.dwz is missing"},
      {"gcc -O2 -g -gsplit-dwarf $F/chain.c -o chain; rm *.dwo", "main > outer > middle > inner",
       Naming::kLines, "chain.dwo is missing"}};
  for (const Case& one : cases) {
    SCOPED_TRACE(one.commands);
    Sh(std::string("rm -f *;") + one.commands);
    Restart();
    const NamedStack stack = StackOf({"chain"});
    EXPECT_EQ(stack.cut, Cut::kNone);
    EXPECT_THAT(stack.Text(), HasSubstr(one.stack));
    EXPECT_EQ(stack.program.naming, one.naming);
    EXPECT_THAT(stack.program.advice, HasSubstr(one.advice));
  }
}

TEST_F(StackTest, ADebugFileThatArrivesLaterIsUsed) {
  Sh("gcc -O2 -g $F/chain.c -o chain;" PERFD_LINK_DEBUG_FILE "mv chain.dbg away");
  EXPECT_EQ(StackOf({"chain"}).program.naming, Naming::kNothing);
  Sh("mv away chain.dbg");
  EXPECT_TRUE(Eventually(
      [&] { return StackOf({"chain"}).PlaceOf("inner") == Marked("chain.c", "inner"); }));
}

TEST_F(StackTest, DebugFilesAreFoundUnderAContainersRootAndNotOutsideIt) {
  Sh(PERFD_BY_BUILD_ID
     "mkdir -p root/usr/lib/debug/.build-id/ab; ln -s $PWD/chain.dbg "
     "root/usr/lib/debug/.build-id/ab/cdef0123456789.debug");
  const UniqueFd root = *Open(directory_ / "root", O_PATH);
  const auto naming = [&] {
    Restart();
    return objects_
        ->Name(*objects_->Add({}, *Open(directory_ / "chain"), "/bin/chain", root.get()), {})
        .naming;
  };
  EXPECT_EQ(naming(), Naming::kNothing);
  Sh("mkdir -p root/$PWD; cp chain.dbg root/$PWD");
  EXPECT_EQ(naming(), Naming::kLines);
}

TEST_F(StackTest, AStaticFunctionNeverTakesItsNeighboursName) {
  Sh("gcc -O2 $F/loader.c -o loader");
  for (const std::string linker : {"bfd", "gold", "lld", "mold"}) {
    SCOPED_TRACE(linker);
    const std::string hidden = Sh(fmt::format(
        "gcc -O2 -fno-toplevel-reorder -shared -fPIC -fuse-ld={0} $F/neighbours.c -o {0}.so;"
        "objdump -dF {0}.so | sed -n 's/.*<hidden> (File Offset: \\(.*\\)):/\\1/p'; strip {0}.so",
        linker));
    const NamedStack stack = StackOf({"loader", directory_ / (linker + ".so")});
    EXPECT_THAT(stack.Text(), HasSubstr("main > exported > ? > getppid"));
    EXPECT_EQ(stack.program.locations[0].entry, std::stoull(hidden, nullptr, 16));
  }
}

TEST_F(StackTest, APltStubIsNamedAfterItsTarget) {
  for (const std::string linker : {"bfd", "gold", "lld", "mold"}) {
    Sh(fmt::format("gcc -O2 -fuse-ld={0} $F/chain.c -o {0}", linker));
    Tracee tracee({directory_ / linker}, *objects_);
    ASSERT_TRUE(tracee.RunToSystemCall(SYS_getppid));
    std::string leaves;
    // Through the stub, its lazy path and the dynamic linker's first instructions.
    for (int step = 0; step < 20 && tracee.Step(); ++step) {
      const Snapshot snapshot = tracee.Take();
      const NamedStack stack = Name(snapshot, tracee.space());
      EXPECT_THAT(stack.Text(), HasSubstr("main > outer > middle > inner")) << linker;
      leaves += " " + stack.frames.back().function;
    }
    EXPECT_THAT(leaves, HasSubstr(" usleep@plt")) << linker;
  }
}

TEST_F(StackTest, CppNamesAreWholeAndDistinct) {
  for (const std::string compiler : {"g++", "clang++"}) {
    Sh(fmt::format("{0} -O2 -g $F/names.cc -o {0}", compiler));
    EXPECT_THAT(
        StackOf({compiler}).Text(),
        ContainsRegex(R"(main > shop::Order\(char const\*\) > shop::Order\(int\))"
                      R"( > shop::Order\(int\)::(\{lambda\(\)#1\}|\$_0)::operator\(\)\(\) const)"
                      R"( > shop::Order\(int\)::.*::operator\(\).*::\{lambda.*\}::operator\(\).*)"
                      R"( > shop::Pay<long>\(long\))"
                      R"( > shop::\(anonymous namespace\)::Till::operator<<\(int\) const)"
                      R"( > shop::\(anonymous namespace\)::Till::Ring(\(\))? > getppid)"));
  }
}

TEST_F(StackTest, RustHasReadableNamesInBothSchemes) {
  for (const std::string flags : {"", "-C symbol-mangling-version=v0"}) {
    Sh("rm -f chain; rustc -O -g $F/chain.rs -o chain " + flags);
    Restart();
    const NamedStack stack = StackOf({"chain"});
    EXPECT_EQ(stack.cut, Cut::kNone);
    EXPECT_THAT(
        stack.Text(),
        ContainsRegex("> chain::main > chain::shop::pay > <?chain::shop::Till<(T|u8)>>?::ring >"));
    EXPECT_EQ(stack.PlaceOf("chain::shop::pay"), Marked("chain.rs", "pay"));
  }
}

TEST(Demangle, GivesTheSourcesName) {
  const std::pair<const char*, const char*> cases[] = {
      {"_ZN5Store6commitEi", "Store::commit(int)"},
      {"_ZN5Store6commitEi.cold", "Store::commit(int)"},
      {"_Z3maxIiET_S0_S0_", "max<int>(int, int)"},
      {"parse.constprop.0.isra.0", "parse"},
      {"memcpy@@GLIBC_2.14", "memcpy"},
      {"main.coldStart", "main.coldStart"},
      {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write"},
      {"_RNvNtCs1234_4shop4till4ring", "shop::till::ring"},
      {"_D4shop3payFiZv", "shop.pay(int)"},
      {"base_GHCziBase_zpzp_info", "GHC.Base.++"},
      {"Main_zdwloop_info", "Main.$wloop"},
      {"ghczmprim_GHCziTuple_Z3T_con_info", "GHC.Tuple.(,,)"},
      {"Perl_get_info", "Perl_get_info"},
      {"_Znonsense", "_Znonsense"}};
  for (const auto& [symbol, name] : cases) EXPECT_EQ(Demangle(symbol), name);
}

TEST(Advice, NamesTheDebianPackage) {
  const auto advice = [](const std::string& path) {
    return AdviceFor(Naming::kExportsOnly, path, DebianPackageOf(path));
  };
  EXPECT_THAT(advice("/usr/lib/x86_64-linux-gnu/libsqlite3.so.0.8.6"),
              HasSubstr("install libsqlite3-0-dbgsym"));
  EXPECT_THAT(advice("/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2"),
              HasSubstr("install libc6-dbg"));
  EXPECT_THAT(advice("/usr/lib/gcc/x86_64-linux-gnu/12/cc1plus"),
              HasSubstr("install g++-12-dbgsym"));
  EXPECT_THAT(advice("/usr/bin/python3.11"), HasSubstr("install python3.11-dbg"));
  EXPECT_THAT(advice("/usr/bin/sleep"), HasSubstr("install coreutils-dbgsym"));
  EXPECT_THAT(advice("/usr/lib/x86_64-linux-gnu/libz.so.1"), HasSubstr("install zlib1g-dbgsym"));
  EXPECT_THAT(advice("/usr/lib/x86_64-linux-gnu/libcrypto.so.3"),
              HasSubstr("install libssl3-dbgsym"));
  EXPECT_THAT(advice("/srv/shop"), AllOf(HasSubstr("-g"), HasSubstr("--debug-dir")));
}

// A frame as llvm-symbolizer prints it: the linkage name, and "file:line:column".
struct PeerFrame {
  std::string symbol;
  std::string place;
};

std::vector<std::vector<PeerFrame>> ParseSymbolizerOutput(const std::string& text) {
  std::vector<std::vector<PeerFrame>> locations(1);
  std::istringstream in(text);
  for (PeerFrame frame; std::getline(in, frame.symbol);) {
    if (frame.symbol.empty()) {
      locations.emplace_back();
    } else if (std::getline(in, frame.place)) {
      frame.place = BaseName(frame.place.substr(0, frame.place.rfind(':')));
      locations.back().insert(locations.back().begin(), frame);
    }
  }
  return locations;
}

class BesideLlvm : public RecipeTest {
 protected:
  void ReadAliases(const std::string& listing) {
    for (const std::string_view line : Split(listing, '\n')) {
      aliases_.emplace(Demangle(line.substr(line.rfind(' ') + 1)), line.substr(0, line.find(' ')));
    }
  }

  bool SameFunction(const std::string& ours, const std::string& symbol) const {
    const std::string theirs = Demangle(symbol);
    // Without a linkage name, LLVM leaves the namespaces out; with one in C, it shows libc's alias.
    if (ours == theirs || ours.ends_with("::" + theirs)) return true;
    const auto [begin, end] = aliases_.equal_range(ours);
    return std::any_of(begin, end,
                       [&](const auto& one) {
                         const auto [first, last] = aliases_.equal_range(theirs);
                         return std::any_of(first, last, [&](const auto& other) {
                           return one.second == other.second;
                         });
                       }) ||
           theirs == "__GI_" + ours || theirs == "__GI__" + ours;
  }

  std::string Difference(const std::vector<SourceFrame>& ours,
                         const std::vector<PeerFrame>& theirs) const {
    if (ours.size() != theirs.size())
      return fmt::format("{} frames, not {}", ours.size(), theirs.size());
    for (size_t i = 0; i < ours.size(); ++i) {
      const std::string place = fmt::format("{}:{}", BaseName(ours[i].file), ours[i].line);
      if (ours[i].line != 0 && place != theirs[i].place) return place + ", not " + theirs[i].place;
      if (!ours[i].function.empty() && !SameFunction(ours[i].function, theirs[i].symbol)) {
        return ours[i].function + ", not " + theirs[i].symbol;
      }
    }
    return {};
  }

  std::multimap<std::string, std::string> aliases_;  // name to address
};

TEST_P(BesideLlvm, NoNameLineOrInlinedFrameDiffers) {
  constexpr size_t kSamples = 5000;
  const auto elf = *ElfFile::Open(*Open(directory_ / "subject"));
  const Elf64_Shdr text = elf->Find(".text")->header;
  std::mt19937_64 random(1);
  std::vector<uint64_t> offsets;
  std::string addresses;
  while (offsets.size() < kSamples) {
    const uint64_t into = random() % text.sh_size;
    offsets.push_back(text.sh_offset + into);
    addresses += fmt::format("{:#x}\n", text.sh_addr + into);
  }
  ASSERT_TRUE(WriteFile(directory_ / "addresses", addresses).ok());
  ReadAliases(Sh("test -e symbols || ln -s subject symbols; nm --defined-only symbols"));
  const auto theirs =
      ParseSymbolizerOutput(Sh("llvm-symbolizer --no-demangle -e symbols <addresses"));
  const ObjectNames ours = objects_->Name(*Add(directory_ / "subject"), offsets);

  size_t our_lines = 0;
  size_t their_lines = 0;
  size_t inlined = 0;
  std::vector<std::string> differences;
  for (size_t i = 0; i < kSamples; ++i) {
    const std::vector<SourceFrame>& frames = ours.locations[i].frames;
    their_lines += !theirs.at(i).back().place.ends_with(":0");
    if (frames.empty()) continue;
    our_lines += frames.back().line != 0;
    inlined += frames.size() > 1;
    if (const std::string difference = Difference(frames, theirs[i]); !difference.empty()) {
      differences.push_back(fmt::format("{:#x}: {}", offsets[i], difference));
    }
  }
  EXPECT_THAT(differences, testing::IsEmpty());
  EXPECT_GE(our_lines, their_lines * 0.97);
  EXPECT_GT(inlined, kSamples / 10);
}

INSTANTIATE_TEST_SUITE_P(
    Builds, BesideLlvm,
    testing::Values(Recipe{"DebiansLibc",
                           "ln -s /lib/x86_64-linux-gnu/libc.so.6 subject;"
                           "ln -s /usr/lib/debug/.build-id/$(readelf -n subject | sed -n "
                           "'s|.*Build ID: \\(..\\)|\\1/|p').debug symbols"},
                    Recipe{"Gcc", "g++ -O2 -g $F/containers.cc $F/names.cc -o subject"},
                    Recipe{"Clang",
                           "clang++ -O2 -g -fuse-ld=lld $F/containers.cc $F/names.cc -o subject"},
                    Recipe{"Rust", "rustc -O -g $F/chain.rs -o subject"}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace perfd::test
