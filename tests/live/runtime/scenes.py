"""Records the programs in programs/, and asks where their time went."""

import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from ctl_case import BUILD, CTL, CtlCase, require

require(os.geteuid() == 0, "loading probes needs root")

PROGRAMS = Path(__file__).resolve().parent / "programs"
RECORD = ["record", "--standalone", "--max-overhead", "100"]
# As in a container: it has another pid, and a /tmp that goes when it ends.
CONTAINED = "unshare --mount --pid --fork --mount-proc sh -c".split()
CONTAINED += ['mount -t tmpfs tmp /tmp && "$@"', "-"]
EMULATED = "PERFD_GUEST" in os.environ
# A compiler keeps both emulated CPUs busy, which leaves too little for 999 stacks a second.
COMPILER_RATE = ["-F", "99"] if EMULATED else []
TURN_NS = 100e6  # of CPU time, that a scene spends in `spin`

tempfile.tempdir = "/var/tmp"  # some programs get a /tmp of their own


def group_of(folder):
    rows = (line.split() for line in (PROGRAMS.parent / "versions.txt").read_text().splitlines())
    return next((row[1] for row in rows if row[0] == folder), "live")


def run_group():
    """Runs those classes of the main script whose runtime is of the group that is its argument."""
    cases = {
        name: case
        for name, case in vars(sys.modules["__main__"]).items()
        if isinstance(case, type) and issubclass(case, CtlCase) and case.__module__ == "__main__"
    }
    group = sys.argv[1] if len(sys.argv) > 1 else "live"
    names = [name for name, case in cases.items() if group_of(getattr(case, "folder", "")) == group]
    if not names:  # then the arguments name tests
        unittest.main(verbosity=2)
    for folder in (getattr(cases[name], "folder", None) for name in names):
        installed = not folder or (BUILD / f"runtimes/{folder}.installed").exists()
        require(installed, f"needs {folder}; run scripts/install-runtimes {group}")
    unittest.main(argv=[sys.argv[0], *names], verbosity=2)


def script_frames(sample, kind):
    return [frame for frame in sample["frames"] if frame["kind"] == kind]


def functions(sample):
    return [frame["function"] for frame in sample["frames"]]


def weight(samples):
    return sum(sample["weight_ns"] for sample in samples)


class Recording:
    flags = RECORD

    def __init__(self, case, name, *arguments):
        self.case, self.path = case, case.work / name
        done = case.run_ctl(*self.flags, "-o", self.path, *arguments)
        assert done.returncode == 0, done.stderr
        self.out, self.errors = done.stdout, done.stderr
        self.samples = self.export()

    def ctl(self, command, *words):
        return self.case.ctl(command, self.path, *words)

    def export(self, *words):
        lines = self.ctl("export", "--format", "jsonl", *words).splitlines()
        return [json.loads(line) for line in lines]

    def printed(self, name):
        """From the program's line `NAME NUMBER`."""
        return int(re.search(rf"^{name} (\d+)$", self.out, re.M)[1])

    def within(self, *names, **fields):
        """The samples that have all of these functions and fields."""
        return [
            sample
            for sample in self.samples
            if set(names) <= set(functions(sample)) and fields.items() <= sample.items()
        ]

    def whole_fraction(self):
        stacks = [sample for sample in self.samples if sample.get("cut") != "unsampled"]
        return sum(sample["complete"] for sample in stacks) / len(stacks)

    def cuts(self):
        return Counter(sample["cut"] for sample in self.samples if "cut" in sample)


class ScriptCase(CtlCase):
    """A subclass sets `kind`, `script` and `command`, and calls `record`."""

    folder = None  # in build/runtimes, unless the runtime is this machine's

    @classmethod
    def program(cls, path):
        """The words that run it. Another Debian's sees that release's /usr, as in a container."""
        root = (BUILD / "runtimes" / cls.folder).resolve() if cls.folder else Path("/usr")
        if not root.name.startswith("debian-"):
            return [root / path]
        swap = 'mount --bind "$0" /usr && exec "$@"'
        return ["unshare", "--mount", "sh", "-c", swap, root / "usr", root / "usr" / path]

    @classmethod
    def file(cls):
        return str(cls.script)

    @classmethod
    def record(cls, scenes):
        command = ["--", *cls.command, "warm_up"]
        cls.scenes = Recording(cls, "scenes.data", *command, *scenes.split())
        cls.halves = Recording(cls, "halves.data", *command, "halves")

    def line(self, tag):
        lines = self.script.read_text().splitlines()
        return next(at for at, line in enumerate(lines, 1) if line.endswith(f" @{tag}"))

    def assert_most(self, samples, wanted, fraction=0.95):
        self.assertTrue(samples)
        others = [sample for sample in samples if not wanted(sample)]
        self.assertLessEqual(weight(others), (1 - fraction) * weight(samples), others[:1])

    def has_calls(self, sample, calls):
        """Each is `FUNCTION` or `FUNCTION #TAG`. No other script frame may come between them."""
        frames = script_frames(sample, self.kind)

        def fits(frame, call):
            name, _, tag = call.partition(" #")
            return frame["function"] == name and (
                not tag or (frame["file"], frame["line"]) == (self.file(), self.line(tag))
            )

        starts = range(len(frames) - len(calls) + 1)
        return any(all(map(fits, frames[start:], calls)) for start in starts)

    def assert_calls(self, *calls):
        """One turn of running time has the first and last of these, and nearly all of it each."""
        ends = [call.partition(" #")[0] for call in (calls[0], calls[-1])]
        samples = self.scenes.within(*ends, state="running")
        self.assertGreater(weight(samples), TURN_NS / 2)
        self.assert_most(samples, lambda it: it["complete"] and self.has_calls(it, calls))
        return max(samples, key=lambda it: (self.has_calls(it, calls), it["weight_ns"]))

    def check_halves(self, halves, compute, wait):
        computing, waiting = self.halves.within(compute), self.halves.within(wait)
        clocks = [self.halves.printed(name) for name in ("compute", "wait")]
        for samples, clock_ns in zip((computing, waiting), clocks):
            self.assertAlmostEqual(weight(samples), clock_ns, delta=0.03 * sum(clocks))
        calls = [f"{halves} #call_compute", f"{compute} #compute"]
        self.assert_most(computing, lambda it: it["state"] != "blocked")
        self.assert_most(computing, lambda it: self.has_calls(it, calls))
        calls = [f"{halves} #call_wait", f"{wait} #wait"]
        self.assert_most(waiting, lambda it: self.has_calls(it, calls))
        self.assertGreater(weight(self.halves.within(wait, state="blocked")), 0.9 * 300e6)

    def check_brief(self, brief):
        recording = Recording(self, "brief.data", "--", *self.command, "brief")
        self.assertGreater(weight(recording.within(brief, state="running")), 50e6)

    def check_reuse(self, prefix):
        if "addresses" in self.scenes.out:
            self.assertLess(self.scenes.printed("addresses"), 50, "the memory was not reused")
        blocked = self.scenes.within(state="blocked")
        names = [name for it in blocked for name in functions(it) if str(name).startswith(prefix)]
        self.assertEqual(names, sorted(names))
        self.assertGreater(len(set(names)), 90)

    def check_true_or_absent(self, recording, pattern):
        """`even` and `odd` call functions that have such a number, and are soon freed."""
        for parity, caller in enumerate(("even", "odd")):
            names = [
                frame["function"]
                for sample in recording.samples
                for above, frame in itertools.pairwise(script_frames(sample, self.kind))
                if str(above["function"]).endswith(caller)
            ]
            numbers = [int(it[1]) for name in names if (it := re.search(pattern, str(name)))]
            self.assertEqual({number % 2 for number in numbers}, {parity})
            # An emulated daemon falls behind, and then has to leave more names out.
            self.assertGreater(len(set(numbers)), 4 if EMULATED else 20)

    def check_real_program(self, recording, function):
        running = recording.within(state="running")
        scripted = [sample for sample in running if script_frames(sample, self.kind)]
        self.assertGreaterEqual(recording.whole_fraction(), 0.99, recording.cuts())
        self.assertGreater(weight(recording.within(function)), weight(scripted) / 4)
        self.assert_most(scripted, lambda it: it["complete"], 0.98)
        named = [all(at["function"] for at in script_frames(it, self.kind)) for it in scripted]
        self.assertGreater(sum(named), 0.97 * len(named))

    def check_ranking(self, recording, theirs, prefix=""):
        """`theirs` has the names on each of another profiler's stacks."""
        names = [f"{prefix}rank_{rank}" for rank in (3, 1, 4, 2)]
        ours = sorted(names, key=lambda name: weight(recording.within(name, state="running")))
        counts = {name: sum(name in stack for stack in theirs) for name in names}
        self.assertGreater(min(counts.values()), 0)
        self.assertEqual(ours, sorted(names, key=counts.get))

    def check_no_advice(self):
        self.assertNotRegex(
            self.halves.ctl("report"), "dbgsym|perf-basic-prof|PreserveFramePointer"
        )

    def check_hung(self, hung):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([*self.command, "hung"], **pipes) as script:
            script.stdout.readline()
            recording = Recording(self, "hung.data", "--pid", str(script.pid), "-d", "200ms")
        blocked = recording.within(state="blocked", reason="pipe")
        self.assert_most(blocked, lambda it: self.has_calls(it, [f"{hung} #hung"]), 1)

    def check_native(self, function, loop):
        """The interpreter's loop is hidden, or with --native comes right above what it runs."""
        self.assertFalse(self.scenes.within(function, loop))
        stacks = self.scenes.export("--native", "--focus", f"^{function}$")

        def hosted(sample):
            above = sample["frames"][: functions(sample).index(function)]
            native = [it for it in above if it["kind"] == "native" and not it["inlined"]]
            return native[-1]["function"] == loop

        self.assert_most(stacks, hosted)

    def check_views(self, wait, source_line):
        for view in "summary mine functions lines tree waits".split():
            with self.subTest(view):
                self.assertIn(wait, self.halves.ctl("report", "--view", view, "--focus", wait))
        self.assertIn(source_line, self.halves.ctl("report", "--view", "source", "--focus", wait))
        self.assertIn("halves", self.halves.ctl("report", "--view", "callers", wait))
        self.assertIn(wait, self.halves.ctl("stacks", "--focus", wait))
        self.assertIn(wait, self.halves.ctl("diff", self.halves.path, "--json"))

    def check_exports(self, wait):
        for format in "folded callgrind dot speedscope html".split():
            with self.subTest(format):
                self.assertIn(wait, self.halves.ctl("export", "--format", format, "--focus", wait))
        pprof = subprocess.check_output([CTL, "export", self.halves.path, "--format", "pprof"])
        (self.work / "halves.pprof").write_bytes(pprof)
        lines = self.ctl("report", "halves.pprof", "--view", "lines", "--json")
        self.assertIn(f"{self.script.name}:{self.line('wait')}", lines)
