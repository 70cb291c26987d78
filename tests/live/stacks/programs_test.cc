// Stacks are whole on Debian's own programs, which have no frame pointers and few names.

#include "base/file.h"
#include "tests/live/stacks/live_stack_test.h"

namespace perfd::test {
namespace {

constexpr double kWholeTarget = 0.995;

class RealProgram : public LiveStackTest {
 protected:
  Recording RecordServer(const std::string& name) const {
    const Outcome outcome = RunProgram(
        {SourcePath("tests/stacks/servers/" + name + ".sh"), Program("perfd-ctl"), "record",
         "--standalone", "--max-overhead", "100", "-d", "2s", "-o", directory_ / "data"},
        directory_.path());
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return Load(directory_ / "data", outcome);
  }

  // A stack that stopped early and was taken for whole would not hold the program's outer call.
  static void ExpectUnder(const Recording& recording, std::string_view inner,
                          std::string_view outer) {
    const auto samples =
        recording.Samples([&](auto& s) { return s.site.cut == Cut::kNone && s.In(inner); });
    EXPECT_FALSE(samples.empty()) << inner;
    for (const SampleView& sample : samples) ASSERT_TRUE(sample.In(outer)) << StackText(sample);
  }
};

TEST_F(RealProgram, Sqlite) {
  const Recording recording = RecordShell(R"(sqlite3 db "
    create table t as select value id, hex(randomblob(20)) name from generate_series(1, 900000);
    create index by_name on t(name);
    select count(distinct substr(name, 1, 5)) from t;")");
  ExpectWhole(recording, kWholeTarget);
  ExpectUnder(recording, "sqlite3VdbeExec", "__libc_start_main");
}

TEST_F(RealProgram, Perl) {
  const Recording recording = RecordShell(R"(perl -e '
    until ((times)[0] > 1) {
      my %seen = map { sprintf("%x", $_ * 7919) => 1 } 1 .. 5000;
      my @words = grep { /^(\d+)[a-f]/ } sort { $a cmp $b } keys %seen;
    }')");
  ExpectWhole(recording, kWholeTarget);
  ExpectUnder(recording, "Perl_runops_standard", "__libc_start_main");
}

TEST_F(RealProgram, Python) {
  const Recording recording = RecordShell(R"(python3 -c '
import ast, json, time, zlib
while time.process_time() < 1:
    tree = ast.dump(ast.parse(open(ast.__file__).read()))
    zlib.compress(json.dumps(sorted(tree.split())).encode())')");
  ExpectWhole(recording, kWholeTarget);
  ExpectUnder(recording, "_PyEval_EvalFrameDefault", "__libc_start_main");
}

TEST_F(RealProgram, GccWithItsChildren) {
  const Recording recording = RecordShell("g++ -O2 -g $F/containers.cc $F/names.cc");
  ExpectWhole(recording, kWholeTarget);
  ExpectUnder(recording, "c_parse_file", "toplev::main");
}

TEST_F(RealProgram, AParallelBuild) {
  ASSERT_TRUE(WriteFile(directory_ / "Makefile",
                        "all: $(addprefix program, $(shell seq 16))\n"
                        "program%: ; gcc -O2 -g -pthread $F/unusual.c -o $@ && strip $@\n")
                  .ok());
  const Recording recording = RecordShell("make -j4");
  ExpectWhole(recording, kWholeTarget);
  ExpectUnder(recording, "c_parse_file", "toplev::main");
}

// Hand-written assembly, which bases its frames on unusual registers and on expressions.
TEST_F(RealProgram, OpensslSpeed) {
  const Recording recording = RecordShell(R"(
    for algorithm in sha256 sha512 '-evp aes-128-gcm' '-evp chacha20-poly1305' rsa2048 ecdhp256; do
      openssl speed -elapsed -seconds 1 -bytes 8192 $algorithm &
    done
    wait)");
  ExpectWhole(recording, kWholeTarget);
  ExpectUnder(recording, "EVP_", "__libc_start_main");
}

TEST_F(RealProgram, RedisUnderItsBenchmark) {
  const Recording recording = RecordServer("redis");
  ExpectWhole(recording, kWholeTarget);
  ExpectUnder(recording, "processCommand", "aeMain");
}

TEST_F(RealProgram, PostgresUnderPgbench) {
  const Recording recording = RecordServer("postgres");
  ExpectWhole(recording, kWholeTarget);
  ExpectUnder(recording, "PortalRun", "PostmasterMain");
}

TEST_F(RealProgram, NginxUnderWrk) {
  const Recording recording = RecordServer("nginx");
  ExpectWhole(recording, kWholeTarget);
  ExpectUnder(recording, "ngx_http_core_content_phase", "ngx_master_process_cycle");
}

TEST_F(RealProgram, ProcessesThatLiveTenMilliseconds) {
  const Recording recording =
      RecordShell("for run in $(seq 150); do " + Workload("family") + " work 10; done");
  ExpectWhole(recording, 0.98);
  ExpectUnder(recording, "Work(", "__libc_start_main");
}

}  // namespace
}  // namespace perfd::test
