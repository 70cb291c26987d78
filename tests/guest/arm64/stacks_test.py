"""Whole stacks, reasons and wakers on arm64."""

import collections
import unittest

from ctl_case import BUILD, CtlCase
from guest_case import functions, samples_in, weight

PROGRAMS = BUILD / "tests/guest/arm64"
SQL = """create table t as select value id, hex(randomblob(20)) name
from generate_series(1, 200000);
create index by_name on t(name); select count(distinct substr(name, 1, 5)) from t;"""
PYTHON = """import ast, json, time, zlib
while time.process_time() < 6:
    zlib.compress(json.dumps(sorted(ast.dump(ast.parse(open(json.__file__).read())).split())).encode())
"""


class Stacks(CtlCase):
    def record(self, *command):
        self.done = self.run_ctl("record", "-F", "199", "--max-overhead", "100", "--", *command)
        self.assertEqual(self.done.returncode, 0, self.done.stderr)
        samples = samples_in(self.ctl("export", "--format", "jsonl", "--native"))
        return [it for it in samples if it.get("cut") != "unsampled"]

    def assert_whole(self, samples, least=200):
        cuts = [f"{it['cut']}: {it['frames'][:2]}" for it in samples if not it["complete"]]
        print(f"{100 - 100 * len(cuts) / len(samples):.2f}% of {len(samples)} stacks are whole")
        self.assertGreaterEqual(len(samples), least)
        self.assertLessEqual(
            len(cuts), 0.01 * len(samples), collections.Counter(cuts).most_common(5)
        )

    def assert_under(self, samples, inner, outer):
        """A stack that stopped early and was taken for whole would not hold the outer call."""
        stacks = [functions(it) for it in samples if it["complete"] and inner in functions(it)]
        self.assertTrue(stacks, inner)
        self.assertEqual([it for it in stacks if outer not in it][:1], [])

    def test_sqlite(self):
        samples = self.record("sqlite3", "shop.db", SQL)
        self.assert_whole(samples)
        self.assert_under(samples, "sqlite3VdbeExec", "__libc_start_main")

    def test_python(self):
        samples = self.record("python3", "-c", PYTHON)
        self.assert_whole(samples)
        self.assert_under(samples, "dump", "__libc_start_main")

    def test_go(self):
        samples = self.record(PROGRAMS / "orders")
        self.assert_whole(samples)
        self.assert_under(samples, "encoding/json.Marshal", "main.serve")
        self.assert_under(samples, "runtime.(*mheap).alloc.func1", "runtime.mallocgc")

    def test_go_while_its_stack_grows_and_in_c(self):
        samples = self.record("sh", "-c", f"{PROGRAMS}/growth; {PROGRAMS}/growth; {PROGRAMS}/cgo")
        self.assert_whole(samples)
        self.assert_under(samples, "main.descend", "runtime.goexit")
        self.assertTrue(
            [it for it in samples if {"runtime.copystack", "main.descend"} <= {*functions(it)}]
        )
        self.assert_under(samples, "in_c", "main.callC")
        # Go 1.19 does not use the vDSO of Debian's 6.12, and makes the system call.
        reading = [at for it in samples if "main.readClock" in functions(it) for at in it["frames"]]
        if not [at for at in reading if at["function"] == "syscall:clock_gettime"]:
            self.assertIn("[vdso]", {at["module"] for at in reading})

    def test_signed_returns_leaves_signals_the_vdso_threads_and_fibers(self):
        samples = self.record(PROGRAMS / "hard")
        self.assertEqual(self.done.stdout, "signed 1\n")
        self.assert_whole(samples)
        for inner, outer in [
            ("leaf", "work"),
            ("__kernel_clock_gettime", "work"),
            ("large_frame", "main"),
            ("handler", "interrupted"),
            ("in_thread", "start_thread"),
        ]:
            self.assert_under(samples, inner, outer)
        for function, seconds in ("large_frame", 1), ("handler", 2), ("in_fiber", 1):
            running = [
                it for it in samples if function in functions(it) and it["state"] == "running"
            ]
            self.assertAlmostEqual(weight(running) / 1e9, seconds, delta=0.15 * seconds)

    def test_waits_have_their_reasons_and_wakers(self):
        script = "(sleep 1; echo) | cat; flock lock sleep 2 & sleep 0.5; flock lock true; wait"
        samples = self.record("sh", "-c", script)
        for call, reason, detail, waker in [
            ("read", "pipe", "pipe:", "thread"),
            ("clock_nanosleep", "sleep", "", "timer"),
            ("flock", "lock", f"{self.work}/lock", "thread"),
            ("wait4", "child", "", "thread"),
        ]:
            waits = [it for it in samples if f"syscall:{call}" in functions(it) and "waker" in it]
            longest = max(waits, key=lambda it: it["weight_ns"])
            self.assertEqual((longest["reason"], longest["waker"]["kind"]), (reason, waker))
            self.assertIn(detail, longest.get("detail", ""))

    def test_what_has_not_been_run_here_is_off_with_a_notice(self):
        known, other = (bytes([0xF0, 2, minor, 3, 0, 0, 0, 0]) for minor in (11, 12))
        with open("/usr/bin/python3", "rb") as python:
            (self.work / "python3.12").write_bytes(python.read().replace(known, other))
        (self.work / "python3.12").chmod(0o755)
        script = "import time; time.sleep(3)"
        samples = self.record("env", "PYTHONHOME=/usr", "./python3.12", "-c", script)
        self.assertIn("has not been tested with on arm64", self.done.stderr)
        self.assertNotIn("python", {at["kind"] for it in samples for at in it["frames"]})
        self.assertIn("arm64", self.ctl("report", "--view", "memory"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
