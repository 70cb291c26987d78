"""Who holds the memory, beside each program's own count. All run at the default settings."""

import json
import os
import re
import shutil
import subprocess
import time
import unittest
from functools import partial

from ctl_case import BUILD, CTL, CtlCase, require

require(os.geteuid() == 0, "loading probes needs root")
require(shutil.which("heaptrack"), "needs heaptrack")
require(shutil.which("xmllint"), "needs xmllint; install libxml2-utils")

PAGES = BUILD / "tests/workloads/pages"
MB = 1 << 20
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

PYTHON = """import sys
kept = []
def leak():
    kept.extend(bytes([i % 256]) * 1000 for i in range(10_000))
def churn():
    return len(b"x" * 50_000_000)
for _ in range(40):
    churn()
    leak()
print("leak", sum(map(sys.getsizeof, kept)))
"""
# Each keeps 200 MB in `keep`. The first pause is for the daemon to learn the runtime.
LANGUAGES = {
    "keep.pl": (["perl"], 'sleep 1; sub keep { push @k, "x" x $_[0] } keep(1 << 20) for 1..200'),
    "keep.rb": (["ruby"], 'sleep 1; K = []; def keep = K << "x" * (1 << 20); 200.times { keep }'),
    "keep.php": (
        ["php", "-d", "memory_limit=-1"],
        '<?php sleep(1); function keep() { return str_repeat("x", 1 << 20); }'
        " for ($i = 0; $i < 200; $i++) $k[] = keep();",
    ),
    "keep.js": (
        ["node"],
        "const k = []; function keep() { k.push(Buffer.alloc(1 << 20, 1)); }"
        " function all() { for (let i = 0; i < 200; i++) keep(); setTimeout(() => k, 300); }"
        " setTimeout(all, 1000);",
    ),
    "Keep.java": (
        ["java", "-Xms1g"],
        "class Keep { static Object keep() { return java.nio.ByteBuffer.allocateDirect(1 << 20); }"
        " public static void main(String[] a) throws Exception { Object[] k = new Object[200];"
        " for (int i = 0; i < 200; i++) k[i] = keep(); Thread.sleep(300); } }",
    ),
    "keep.go": (
        ["./keep"],
        "package main\nvar k [200][]byte\n"
        "func keep(i int) { k[i] = make([]byte, 1<<20); for j := range k[i] { k[i][j] = 1 } }\n"
        "func main() { for i := range k { keep(i) } }",
    ),
}


def held(report, function):
    return sum(row["held_bytes"] for row in report["rows"] if function in row["function"])


class Holders(CtlCase):
    def record(self, *command):
        printed = self.ctl("record", "--standalone", "--", *command)
        return {name: int(count) for name, count in map(str.split, printed.splitlines())}

    def report(self, *words):
        return json.loads(self.ctl("report", "--view", "memory", "--json", *words))

    def assert_held(self, report, counts):
        rows = [(row["name"], row["held_bytes"]) for row in report["rows"][:5]]
        for function, count in counts.items():
            share = held(report, function) / count
            self.assertAlmostEqual(share, 1, delta=0.1, msg=(function, rows, report["quality"]))

    def test_a_leak_is_told_from_churn(self):
        (self.work / "leaky.py").write_text(PYTHON)
        for decoy, *command in (
            ("churn", PAGES, "heap"),
            ("Summarize", BUILD / "tests/workloads/containers"),
            ("churn", "/usr/bin/python3", "leaky.py"),
        ):
            with self.subTest(command):
                counts = self.record(*command)
                report = self.report()
                self.assert_held(report, counts)
                self.assertIn(next(iter(counts)), report["rows"][0]["function"])
                self.assertLess(held(report, decoy), 55 * MB)
                churned = max(report["rows"], key=lambda row: row["churned_bytes"])
                self.assertIn(decoy, churned["function"])
                self.assertGreater(churned["churned_bytes"], 1300 * MB)
                self.assertAlmostEqual(held(report, "") / report["peak_rss_bytes"], 1, delta=0.02)
        self.assertRegex(self.ctl("report"), r"Memory: grew by 4\d\d MB; `leak\S*` \(leaky.py:4\)")
        self.assertIn(
            "garbage collector", re.sub(r"\s+", " ", self.ctl("report", "--view", "memory"))
        )

    def test_the_leading_function_is_heaptracks(self):
        items = (f'<item id="{i}"><a/><b/><c/><d/></item>' for i in range(150_000))
        (self.work / "big.xml").write_text(f"<all>{''.join(items)}</all>")
        command = ["xmllint", "--noout", "big.xml"]
        run = partial(subprocess.check_output, cwd=self.work, text=True, stderr=subprocess.DEVNULL)
        run(["heaptrack", "-o", "traced", *command])
        peaks = run(["heaptrack_print", *self.work.glob("traced.*")])
        megabytes, function = re.search(r"([\d.]+)M peak memory consumed .*\n(.*)", peaks).groups()
        self.record(*command)
        leader = self.report()["rows"][0]["held_in"][0]
        self.assertEqual(leader["function"], function)
        self.assertAlmostEqual(leader["held_bytes"] / float(megabytes) / 1e6, 1, delta=0.2)
        self.assertIn(f"in {function} (", self.ctl("report", "--view", "memory"))

    def test_pages_are_followed(self):
        for scene in "unmapped advised break remapped forked huge other late".split():
            with self.subTest(scene):
                counts = self.record(PAGES, scene)
                report = self.report()
                self.assert_held(report, counts)
                # The late leak's first moments are shared with the churn that ran just before.
                most = (20 if scene == "late" else 10) * MB
                self.assertLess(held(report, "churn") + held(report, "rewrite"), most)
                if scene == "forked":
                    self.assert_held(report, {"[shared with a parent]": 150 * MB})
                if scene == "other":
                    self.assert_held(report, {"populate": 160 * MB})

    def test_growth_is_steady_and_can_be_cut_short(self):
        self.record(PAGES, "steady")
        report = self.report()
        length_ns = report["end_ns"] - report["begin_ns"]
        growing = {row["function"]: row["growth_bytes_per_second"] for row in report["rows"]}
        self.assertEqual({name for name, rate in growing.items() if rate}, {"leak"})
        self.assertAlmostEqual(growing["leak"] * length_ns / 1e9 / (200 * MB), 1, delta=0.25)
        half = f"+{length_ns // 2000}us"
        early = self.report("--until", half)
        level = early["memory"][-1]["rss_bytes"]
        self.assertAlmostEqual(held(early, "leak"), level, delta=10 * MB)
        self.assertLess(level, 150 * MB)
        self.assert_held(self.report("--since", half), {"leak": 200 * MB})
        self.assert_held(self.report("--until", "+1h"), {"leak": 200 * MB})

    def test_earlier_memory_is_one_row(self):
        with subprocess.Popen([PAGES, "earlier", "await", "steady"], **PIPES) as program:
            program.stdout.readline()
            record = [CTL, "record", "--standalone", "--pid", str(program.pid)]
            with subprocess.Popen(record, cwd=self.work, stderr=subprocess.PIPE) as recorder:
                recorder.stderr.readline()
                program.communicate("\n")
                recorder.communicate()
        self.assert_held(self.report(), {"leak": 200 * MB, "[before the capture]": 150 * MB})

    def test_history_has_what_was_held_before_the_time_asked_for(self):
        socket = ["--socket", self.work / "perfd.sock"]
        with subprocess.Popen([PAGES, "await", "steady", "await"], **PIPES) as program:
            scope = ["--continuous", "--scope-pid", str(program.pid), "--log-level", "error"]
            flags = [*socket, "--state-dir", self.work / "kept", *scope]
            with subprocess.Popen([BUILD / "bin/perfd", *flags]) as daemon:
                try:
                    while self.run_ctl(*socket, "status").returncode != 0:
                        time.sleep(0.1)
                    print(file=program.stdin, flush=True)
                    while not program.stdout.readline().startswith("leak"):
                        pass
                    self.report(*socket, "--since", "1m")
                    time.sleep(1.5)
                    report = self.report(*socket, "--since", "1s")
                finally:
                    daemon.terminate()
            program.communicate()
        self.assert_held(report, {"leak": 200 * MB})

    def test_every_language_has_its_frames(self):
        for name, (command, source) in LANGUAGES.items():
            with self.subTest(name):
                (self.work / name).write_text(source)
                if name.endswith(".go"):  # the first build of its library takes more memory than it
                    subprocess.run(["go", "build", name], cwd=self.work, check=True)
                self.record(*command, name)
                report = self.report("--focus", r"(^|[.:#])keep\b")
                rows = [row for row in report["rows"] if not row["function"].startswith("[")]
                self.assertAlmostEqual(held({"rows": rows}, "") / (200 * MB), 1, delta=0.1)
                self.assertTrue(rows[0]["file"].endswith(name), rows[0])

    def test_memory_can_be_left_out(self):
        self.ctl("record", "--standalone", "--no-memory", "--", PAGES, "unmapped")
        self.assertEqual({row["held_bytes"] for row in self.report()["rows"]}, {None})
        self.assertIn("What ran while it grew", self.ctl("report", "--view", "memory"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
