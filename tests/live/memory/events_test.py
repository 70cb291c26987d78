"""Sampling by events, beside `perf stat` on the same run."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest

from ctl_case import BUILD, CtlCase, require

require(os.geteuid() == 0, "loading probes needs root")
require(shutil.which("perf"), "needs perf; install linux-perf")

PAGES = BUILD / "tests/workloads/pages"
HARDWARE = ["cycles", "instructions", "cache-misses", "branch-misses"]

tempfile.tempdir = "/var/tmp"  # major faults need a disk


def counts_in(text):
    rows = (line.split(",") for line in text.splitlines())
    return {row[2]: float(row[0]) for row in rows if len(row) > 2 and row[0][:1].isdigit()}


class Events(CtlCase):
    def record(self, events, *command):
        """Gives perf's counts, and the report of the command alone."""
        stat = ["perf", "stat", "-x,", "-o", "counts", "-e", ",".join(events), *command]
        self.ctl("record", "--standalone", "--event", ",".join(events), "--", *stat)
        view = ["--view", "events", "--json", "--process", os.path.basename(command[0])]
        return counts_in((self.work / "counts").read_text()), json.loads(self.ctl("report", *view))

    def assert_agree(self, counts, report):
        ours = {event["name"]: event["count"] for event in report["events"]}
        self.assertEqual(set(ours), set(counts))
        for name, count in counts.items():
            self.assertAlmostEqual(ours[name] / count, 1, delta=0.05, msg=name)

    def test_software_events_are_counted_where_they_happen(self):
        events = ["page-faults", "major-faults", "cpu-migrations", "context-switches"]
        counts, report = self.record(events, PAGES, "events")
        self.assert_agree(counts, report)
        totals = {row["name"]: row["total_events"] for row in report["rows"]}
        for function, event, count in (
            ("leak", "page-faults", 150 * 256),
            ("churn", "page-faults", 50 * 256),
            ("migrate", "cpu-migrations", 1000),
            ("read_mapped", "major-faults", 1024),
        ):
            self.assertAlmostEqual(totals[function][event] / count, 1, delta=0.05, msg=function)
        self.assertGreater(totals["main"]["page-faults"], 0.99 * counts["page-faults"])
        self.assertEqual(sum(row["self_ns"] for row in report["rows"]), report["selected_ns"])
        self.assertRegex(self.ctl("report", "--view", "events"), r"3\d,\d\d\d +leak +pages.c:\d+")

        faults = json.loads(self.ctl("report", "--view", "events", "--json"))["events"][-1]
        self.ctl("export", "--format", "pprof", "-o", "out.pprof")
        top = ["go", "tool", "pprof", "-top", "-sample_index=page-faults", "out.pprof"]
        self.assertIn(f" of {faults['count']} total", self.printed(top))
        again = json.loads(self.ctl("report", "out.pprof", "--view", "events", "--json"))
        self.assertEqual(again["events"][-1], faults)
        self.ctl("export", "--format", "callgrind", "-o", "out.callgrind")
        annotate = ["callgrind_annotate", "--show=pagefaults", "--auto=no", "out.callgrind"]
        self.assertRegex(self.printed(annotate), rf"{faults['count']:,} .*PROGRAM TOTALS")
        profile = json.loads(self.ctl("export", "--format", "speedscope"))["profiles"][-1]
        self.assertEqual(
            (profile["name"], sum(profile["weights"])), ("page-faults", faults["count"])
        )

    def printed(self, command):
        return subprocess.check_output(command, cwd=self.work, text=True)

    # The clock is read as a hardware counter is, though not in a non-maskable interrupt.
    def test_a_counter_is_sampled_with_a_scripts_frames(self):
        script = "def spin():\n    for _ in range(40_000_000): pass\nspin()"
        counts, report = self.record(["cpu-clock"], "/usr/bin/python3", "-c", script)
        self.assert_agree({"cpu-clock": counts["cpu-clock"] * 1e6}, report)
        self.assertEqual(report["lines"][0]["function"], "spin")
        self.assertIn("--view events", re.sub(r"\s+", " ", self.ctl("report")))
        self.ctl("export", "--format", "pprof", "-o", "out.pprof")
        self.assertIn("cpu-clock", self.ctl("report", "out.pprof", "--view", "events"))

    def test_hardware_events_are_counted_or_said_to_be_missing(self):
        trial = ["perf", "stat", "-x,", "-e", "instructions", "true"]
        if counts_in(subprocess.run(trial, capture_output=True, text=True).stderr):
            self.assert_agree(*self.record(HARDWARE, PAGES, "heap"))
            self.assertIn("instructions a cycle", self.ctl("report", "--view", "events"))
            return
        done = self.run_ctl(
            "record", "--standalone", "-q", "-e", "cycles,faults", "--", PAGES, "break"
        )
        self.assertEqual((done.returncode, done.stderr.count("\n")), (0, 1), done.stderr)
        self.assertIn("cannot sample cycles", done.stderr)
        self.assertIn("page-faults", self.ctl("report", "--view", "events"))

    def test_a_heap_profile_of_go_is_read(self):
        source = """package main
import ("os"; "runtime"; "runtime/pprof")
var kept []byte
func keep() { kept = make([]byte, 64<<20) }
func main() { keep(); runtime.GC(); pprof.WriteHeapProfile(os.Stdout) }"""
        (self.work / "heap.go").write_text(source)
        heap = subprocess.check_output(["go", "run", "heap.go"], cwd=self.work)
        (self.work / "heap.pprof").write_bytes(heap)
        self.assertRegex(self.ctl("report", "heap.pprof"), r"64(\.0)? MB .* main\.keep +heap.go:4")
        self.assert_fails("--view events", "report", "heap.pprof", "--view", "tree")

    def test_an_unknown_event_lists_the_known(self):
        self.assert_fails(
            "cache-misses", "record", "--event", "cash", "--pid", str(os.getpid()), status=2
        )


if __name__ == "__main__":
    unittest.main(verbosity=2)
