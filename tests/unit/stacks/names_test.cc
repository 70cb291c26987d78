#include <fmt/format.h>

#include "object/helper/demangle.h"
#include "object/helper/symbol_table.h"
#include "tests/unit/stacks/stack_test.h"

namespace perfd::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

#define PERFD_SPLIT_DEBUG_FILE "objcopy --only-keep-debug chain chain.dbg; strip chain;"
#define PERFD_LINK_DEBUG_FILE PERFD_SPLIT_DEBUG_FILE "objcopy --add-gnu-debuglink chain.dbg chain;"
#define PERFD_BY_BUILD_ID \
  "gcc -O2 -g -Wl,--build-id=0xabcdef0123456789 $F/chain.c -o chain;" PERFD_SPLIT_DEBUG_FILE
#define PERFD_DWZ                                                                              \
  "gcc -O2 -g $F/chain.c -o chain; cp chain twin; dwz -m common.dwz -M $PWD/common.dwz chain " \
  "twin;"

// Two units, so that ours is not the first in its package.
#define PERFD_DWP(compiler, packer)                                     \
  compiler " -O2 -gsplit-dwarf -c $F/neighbours.c $F/chain.c;" compiler \
           " neighbours.o chain.o -o chain;" packer                     \
           " neighbours.dwo chain.dwo -o chain.dwp;"                    \
           "rm *.dwo;"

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
        Recipe{"DebugSup",
               "gcc -O2 -g $F/chain.c -o chain; cp chain twin; dwz -5 -m common.sup chain twin"},
        Recipe{"DwoZstd",
               "gcc -O2 -g -gsplit-dwarf $F/chain.c -o chain;"
               "objcopy --compress-debug-sections=zstd *.dwo"},
        Recipe{"DwoInObject",
               "clang -O2 -g -gsplit-dwarf=single -c $F/chain.c; clang chain.o -o chain"},
        Recipe{"DwoRelative",
               "gcc -O2 -g -gsplit-dwarf -fdebug-prefix-map=$PWD=. $F/chain.c -o chain"},
        Recipe{"DwpGnu", PERFD_DWP("gcc -gdwarf-4", "dwp")},
        Recipe{"DwpDwarf4", PERFD_DWP("clang -gdwarf-4", "llvm-dwp")},
        Recipe{"DwpDwarf5", PERFD_DWP("clang -gdwarf-5", "llvm-dwp")},
        Recipe{"DwpMoved", PERFD_DWP("clang -g", "llvm-dwp") "mkdir debug; mv chain.dwp debug"},
        Recipe{"DwpAndDebuglink", PERFD_DWP("clang -g", "llvm-dwp") PERFD_LINK_DEBUG_FILE},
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

TEST_F(StackTest, LinesNeedNoSplitUnit) {
  for (const std::string compiler : {"gcc -gdwarf-4", "gcc -g", "clang -gdwarf-4", "clang -g"}) {
    Sh("rm -f *;" + compiler + " -O2 -gsplit-dwarf -c $F/chain.c; gcc chain.o -o chain; rm *.dwo");
    Restart();
    EXPECT_EQ(StackOf({"chain"}).PlaceOf("outer"), Marked("chain.c", "outer")) << compiler;
  }
}

TEST_F(StackTest, FoldedCodeHasAllItsNamesAndAnAliasDoesNot) {
  for (const std::string build :
       {"clang -g -fuse-ld=lld -Wl,--icf=all", "gcc -g -fno-ipa-icf -fuse-ld=gold -Wl,--icf=all",
        "gcc -g -fno-ipa-icf -fuse-ld=mold -Wl,--icf=all"}) {
    Sh("rm -f *;" + build + " -O2 -ffunction-sections $F/folded.c -o folded");
    Restart();
    // Debian 13's mold leaves no symbol of what it folded away.
    const bool dropped =
        build.find("mold") != build.npos && Sh("nm folded").find(" runs") == build.npos;
    const std::string name = dropped ? "never_runs" : "never_runs or runs (folded)";
    EXPECT_THAT(StackOf({"folded"}).Text(), HasSubstr("main > caller > " + name + " > getppid"))
        << build;
  }
}

TEST_F(StackTest, GoIsNamedWhenItsPointersAreLeftToTheLoader) {
  Sh("go build -buildmode=pie -ldflags='-s -w -linkmode=external -extldflags=-fuse-ld=lld'"
     " -o chain $F/chain.go");
  const NamedStack stack = StackOf({"chain"});
  EXPECT_EQ(stack.cut, Cut::kNone);
  EXPECT_THAT(stack.Text(), HasSubstr("main.worker > main.inlined > main.inner"));
}

TEST_F(StackTest, FortranHasTheSourcesNames) {
  Sh("gfortran -g $F/chain.f90 -o chain");
  EXPECT_THAT(StackOf({"chain"}).Text(), HasSubstr("main > weather > solve > grid::relax > "));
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
      {"Main_z3bbUz0e9U_info", "Main.λé"},
      {"ghczmprim_GHCziPrim_Z1H_con_info", "GHC.Prim.(# #)"},
      {"_ZN4shop23caf$ue9$$LT$$u65e5$$GT$17h0123456789abcdefE", "shop::café<日>"},
      {"gopkg.in/yaml%2ev2.Unmarshal", "gopkg.in/yaml.v2.Unmarshal"},
      {"example.org/caf%c3%a9.Pay", "example.org/café.Pay"},
      {"camlStdlib__List__map_123", "Stdlib.List.map"},
      {"camlStdlib__List.a__b_123", "Stdlib.List.a__b"},
      {"camlShop__$3e$3e$3d_7", "Shop.>>="},
      {"camlShop.fun_271", "Shop.fun_271"},
      {"caml_alloc_2", "caml_alloc_2"},
      {"__grid_MOD_relax", "grid::relax"},
      {"_QMgridFsolvePrelax", "grid::solve::relax"},
      {"__PYX_MOD_INIT", "__PYX_MOD_INIT"},
      {"Perl_get_info", "Perl_get_info"},
      {"_Znonsense", "_Znonsense"}};
  for (const auto& [symbol, name] : cases) EXPECT_EQ(Demangle(symbol), name);
}

}  // namespace
}  // namespace perfd::test
