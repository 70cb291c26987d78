"""Real uprobes, on a workload that times and counts its own operations."""

import json
import os
import shutil
import subprocess
import time
import unittest
from pathlib import Path

from ctl_case import BUILD, CtlCase, require

OPERATIONS = BUILD / "tests/workloads/operations"
RECORD = ["record", "--standalone", "-q", "--max-overhead", "100"]
INCLUDE = Path(__file__).parents[3] / "packaging/include"
MS = 1_000_000


def clock(result, name):
    return sum(int(line.split()[1]) for line in result.stdout.splitlines() if line.startswith(name))


class Operations(CtlCase):
    def record(self, *words):
        result = self.run_ctl(*RECORD, *words)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def report(self, *words):
        return json.loads(self.ctl("report", "--json", *words))

    def spans(self):
        report = self.report("--view", "spans")
        self.assertEqual(sum(row["self_ns"] for row in report["rows"]), report["selected_ns"])
        return {row["name"]: row for row in report["rows"] if row["count"] > 0}

    def time_in(self, function, *words):
        rows = self.report("--view", "functions", *words)["rows"]
        return sum(row["total_ns"] for row in rows if row["name"].startswith(function))

    def assert_spans(self, row, count, least_ns, result):
        """Each lasts as long as it must, and all of them no longer than the workload measured."""
        self.assertEqual(row["count"], count)
        self.assertGreaterEqual(row["median_ns"], least_ns)
        self.assertLessEqual(row["total_ns"], clock(result, "inside"))

    def test_each_call_is_an_operation(self):
        result = self.record("--span-function", "Handle", "--", OPERATIONS, "plain", "50")
        row = self.spans()["Handle"]
        self.assert_spans(row, 50, 3 * MS, result)
        self.assertGreater(row["split_ns"]["sleep"], 50 * 1.5 * MS)
        self.assertEqual(result.stderr, "")
        self.assertGreater(self.report()["quality"]["complete_fraction"], 0.9)

    def test_recursion_is_one_operation_and_many_calls(self):
        flags = ["--span-function", "Recurse", "--count-calls", "Recurse"]
        result = self.record(*flags, "--", OPERATIONS, "recursion", "20")
        self.assert_spans(self.spans()["Recurse"], 20, 6 * MS, result)
        self.assertEqual(sorted(call["count"] for call in self.report()["calls"]), [20, 40])

    def test_an_exception_ends_the_operation_that_it_leaves(self):
        result = self.record("--span-function", "Fail", "--", OPERATIONS, "exceptions", "20")
        self.assertEqual((clock(result, "caught"), result.stderr), (10, ""))
        self.assert_spans(self.spans()["Fail"], 20, 2 * MS, result)

    def test_longjmp_loses_only_its_own_operation(self):
        result = self.record("--span-function", "Leap", "--", OPERATIONS, "longjmp", "20")
        self.assert_spans(self.spans()["Leap"], 10, MS, result)
        self.assertRegex(result.stderr, "longjmp.*: 10")

    def test_tail_calls_are_followed_to_their_return(self):
        names = ["JumpWithin", "JumpToLibrary", "JumpByPointer"]
        flags = [word for name in names for word in ["--span-function", name]]
        result = self.record(*flags, "--", OPERATIONS, "tail-calls", "10")
        spans = self.spans()
        for name in names:
            self.assert_spans(spans[name], 10, 3 * MS, result)
        self.assertEqual(result.stderr, "")

    def test_marks_may_end_on_another_thread(self):
        result = self.record("--", OPERATIONS, "marks", "20")
        spans = self.spans()
        self.assertEqual(set(spans), {"handed over", "local"})
        self.assert_spans(spans["handed over"], 20, 3 * MS, result)
        self.assert_spans(spans["local"], 20, MS, result)
        self.assertIn("had not ended: 1", result.stderr)
        self.assertGreater(self.time_in("Nap", "--span", "handed over"), 20 * MS)
        self.assertEqual(self.time_in("Nap", "--span", "local"), 0)

        self.record("--no-marks", "--", OPERATIONS, "marks", "2")
        self.assertEqual(self.spans(), {})

    def test_the_header_is_strict_c(self):
        (self.work / "marked.c").write_text(
            "#include <perfd/span.h>\n"
            "int main(int argc, char** argv) {\n"
            '  PERFD_SPAN_BEGIN("c", argv); PERFD_SPAN_END("c", argv); return argc - 1;\n}\n'
        )
        strict = ["-std=c89", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I", INCLUDE]
        for compiler in [["gcc", "-O0"], ["clang", "-O2", "-s"]]:
            subprocess.check_call([*compiler, *strict, "marked.c", "-o", "marked"], cwd=self.work)
            self.record("--", "./marked")
            self.assertEqual(self.spans()["c"]["count"], 1)

    def test_calls_are_counted_exactly_by_caller(self):
        flags = ["--count-calls", "Leaf", "--count-calls", "getppid"]
        self.record(*flags, "--", OPERATIONS, "counts", "5000")
        self.assertEqual(
            {
                (c["function"], c["caller"].split("(")[0]): c["count"]
                for c in self.report()["calls"]
            },
            {("Leaf()", "Often"): 30000, ("Leaf()", "Seldom"): 5000, ("getppid", "Seldom"): 5000},
        )
        self.assertIn("30,000", self.ctl("report"))
        self.assertIn("The probes on functions slowed the program", self.ctl("report"))
        self.assertIn("calls=30000 ", self.ctl("export", "--format", "callgrind"))
        self.assertIn("30,000 calls", self.ctl("export", "--format", "dot"))

    def test_a_name_matches_whole_functions_only(self):
        (self.work / "named.cc").write_text(
            """namespace { struct Key {}; void put(Key) { [] {}(); } }
            namespace db { struct Store { void put(int) const {} void put(char) const {} }; }
            template <class T> void put(T, T) {}
            template <class T> struct get { static void put_all(T) {} };
            void output() {} void get_more(get<int>) {}
            int main() {
              put(Key{}); db::Store().put(1); db::Store().put('c'); put(1, 2);
              get<int>::put_all(1); output(); get_more({});
            }"""
        )
        subprocess.check_call(["g++", "named.cc", "-o", "named"], cwd=self.work)

        def counted(name):
            self.record("--count-calls", name, "--", "./named")
            return {call["function"] for call in self.report()["calls"]}

        methods = {"db::Store::put(int) const", "db::Store::put(char) const"}
        others = {"(anonymous namespace)::put((anonymous namespace)::Key)", "put<int>(int, int)"}
        self.assertEqual(counted("put"), methods | others)
        self.assertEqual(counted("Store::put"), methods)
        self.assertEqual(counted("Store::put(char)"), {"db::Store::put(char) const"})
        self.assertEqual(counted("_Z6outputv"), {"output()"})
        self.assertEqual(counted("get"), set())

    def test_only_operations_have_stacks(self):
        flags = ["--span-function", "Inside", "--only-in-spans"]
        self.record(*flags, "--", OPERATIONS, "sparse", "10")
        self.assertEqual(self.time_in("Between", "--on-cpu"), 0)
        self.assertGreater(self.time_in("[unsampled]", "--on-cpu"), 200 * MS)
        share = self.time_in("Inside", "--on-cpu") / self.report("--on-cpu")["selected_ns"]
        self.assertAlmostEqual(share, 0.25, delta=0.1)

    def test_a_running_process_is_probed_and_its_twin_is_not(self):
        copy = shutil.copy(OPERATIONS, self.work)
        with subprocess.Popen([copy, "plain", "100000"]) as target, subprocess.Popen(
            [copy, "plain", "100000"]
        ) as twin:
            try:
                pid = str(target.pid)
                self.assert_fails("nm -C", *RECORD, "--pid", pid, "--span-function", "Absent")
                with subprocess.Popen(
                    [BUILD / "bin/perfd-ctl", *RECORD[:2], "--pid", pid]
                    + ["--span-function", "shop::Handle"],
                    cwd=self.work,
                    stderr=subprocess.PIPE,
                ) as recorder:
                    recorder.stderr.readline()  # it has begun
                    patched = [patched_kb(process.pid) > 0 for process in (target, twin)]
                    time.sleep(1)
                    recorder.terminate()
                    recorder.stderr.read()
                self.assertEqual(patched, [True, False])
                self.assertGreater(self.spans()["shop::Handle"]["count"], 0)
                self.assertIsNone(target.poll())
            finally:
                target.kill()
                twin.kill()

    def test_a_child_is_probed_once_it_is_seen(self):
        script = f"{OPERATIONS} plain 400; true"
        flags = ["--span-function", "Handle", "--count-calls", "Handle"]
        result = self.record(*flags, "--", "sh", "-c", script)
        self.assertGreater(self.spans()["Handle"]["count"], 0)
        self.assertIn("undercounted", result.stderr)

    def test_a_function_that_never_appears_is_reported(self):
        self.assertIn("named Absent", self.record("--count-calls", "Absent", "--", "true").stderr)

    def test_each_run_is_an_operation_with_its_children(self):
        self.record("--repeat", "53", "--", "sh", "-c", "sleep 0.01; echo >>runs")
        (row,) = self.spans().values()
        self.assertEqual((row["count"], len((self.work / "runs").read_text())), (53, 53))
        self.assertGreater(row["median_ns"], 10 * MS)
        self.assertGreater(row["split_ns"]["sleep"], 53 * 5 * MS)

    def test_repeat_gives_a_failure_s_status(self):
        script = "test -e once || { touch once; exit 3; }"
        self.assertEqual(
            self.run_ctl(*RECORD, "--repeat", "3", "--", "sh", "-c", script).returncode, 3
        )
        self.assertEqual([row["count"] for row in self.spans().values()], [3])
        self.assert_fails("PATH", *RECORD, "--repeat", "3", "--", "./absent", status=127)
        self.assert_fails("COMMAND", *RECORD, "--repeat", "3", "--pid", str(os.getpid()), status=2)


def patched_kb(pid):
    """A breakpoint makes a private copy of its page of code."""
    total, code = 0, False
    for line in Path(f"/proc/{pid}/smaps").read_text().splitlines():
        name, value, *_ = line.split()
        code = code if name.endswith(":") else "x" in value
        total += int(value) if code and name == "Anonymous:" else 0
    return total


if __name__ == "__main__":
    require(os.geteuid() == 0, "loading probes needs root")
    unittest.main()
