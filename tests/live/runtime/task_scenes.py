"""What the tests of goroutines and of asyncio's tasks share. They run at the default settings."""

import collections
import json
import os
import re
import subprocess
import time
from unittest import mock

from ctl_case import BUILD
from scenes import EMULATED, CONTAINED, Recording, ScriptCase, weight

WAITS = "wait_1ms wait_2ms wait_30ms wait_70ms wait_long wait_longer".split()


def names(sample):
    return [str(frame["function"]).removeprefix("main.") for frame in sample["frames"]]


def within(samples, name):
    return [sample for sample in samples if name in names(sample)]


class TaskRecording(Recording):
    flags = ["record", "--standalone"]

    def export(self, *words):
        return super().export("--tasks", *words)


class TaskCase(ScriptCase):
    """A subclass sets `script` and `command`."""

    more_waits = {}

    def run_scenes(self, *scenes):
        return TaskRecording(self, "tasks.data", "--", *self.command, *scenes)

    def line_in(self, sample, name):
        return sample["frames"][names(sample).index(name)]["line"]

    def test_each_wait_is_as_long_as_the_programs_clock_says(self):
        # One recording's sampling error in the shortest wait is up to 4.5%. Adding up more of them
        # shrinks that, and leaves any bias.
        seen, clocks = dict.fromkeys(WAITS, 0), dict.fromkeys(WAITS, 0)
        for _ in range(3):
            recording = self.run_scenes("idle", "waits")
            for name in WAITS:
                seen[name] += weight(within(recording.samples, name))
                clocks[name] += recording.printed(name)
            if all(abs(seen[name] / clocks[name] - 1) < 0.05 for name in WAITS):
                break
        for name in WAITS:
            with self.subTest(name):
                self.assertAlmostEqual(seen[name] / clocks[name], 1, delta=0.1)
        # The call that makes a coroutine runs in its frame for a moment.
        idlers = [it for it in within(recording.samples, "idler") if "idle" not in names(it)]
        self.assertEqual(len({sample["task"]["id"] for sample in idlers} - {0}), 2000)
        # The long pair runs twice if its timers are a little early, as uvloop's can be.
        longest_ns = max(sum(map(recording.printed, WAITS[i : i + 2])) for i in (0, 2, 4))
        self.assertAlmostEqual(weight(idlers) / 2000e9, 0.3 + longest_ns / 1e9, delta=0.3)
        self.assertGreater(recording.whole_fraction(), 0.99, recording.cuts())

        others = ("--state", "blocked", "--ignore", r"^(main\.)?idle$")  # than their maker
        waits = recording.ctl("report", "--tasks", "--view", "functions", *others)
        self.assertNotIn("idler", waits)
        kinds = recording.ctl("report", "--view", "tasks", "--idle")
        self.assertRegex(kinds, rf"idler .*{self.script.name}:{self.line('idle')}")
        self.assertFalse([it for it in Recording.export(recording) if "task" in it])

    def test_running_has_its_stack_and_its_share(self):
        recording = self.run_scenes("halves")
        whole = recording.printed("compute") + recording.printed("pause")
        for name, states in ("compute", {"running", "runnable"}), (
            "pause",
            {"blocked", "runnable"},
        ):
            samples = within(recording.samples, name)
            self.assertAlmostEqual(weight(samples), recording.printed(name), delta=0.05 * whole)
            self.assert_most(samples, lambda it: it["state"] in states)
            self.assert_most(samples, lambda it: self.line_in(it, name) == self.line(name))
        for view in "summary mine path functions tree waits locks threads timeline tasks".split():
            report = json.loads(recording.ctl("report", "--tasks", "--view", view, "--json"))
            self.assertTrue(report["verdict"]["text"], view)
            self.assertTrue(recording.ctl("report", "--tasks", "--view", view), view)
        for kind in "folded callgrind dot speedscope html".split():
            self.assertIn("pause", recording.ctl("export", "--tasks", "--format", kind), kind)
        self.assertIn("pause", recording.ctl("stacks", "--tasks"))

    def test_waits_are_told_apart_in_a_container(self):
        recording = TaskRecording(self, "kinds.data", "--", *CONTAINED, *self.command, "kinds")
        peer = rf"^127\.0\.0\.1:{recording.printed('port')}$"
        expected = {
            "on_lock": ("lock", "held-up", "^0x"),
            "on_empty": ("queue", "for-work", "^$"),
            "on_full": ("queue", "held-up", "^0x"),
            "on_socket": ("network", "held-up", peer),
            "on_client": ("network", "for-work", r"^127\.0\.0\.1:"),
            "on_sleep": ("sleep", "pause", "^$"),
            "on_timer": ("sleep", "for-work", "^$"),
            **self.more_waits,
        }
        for name, (waits_for, kind, detail) in expected.items():
            with self.subTest(name):
                sample = max(within(recording.samples, name), key=lambda it: it["weight_ns"])
                self.assertEqual((sample["waits_for"], sample["wait_kind"]), (waits_for, kind))
                self.assertRegex(sample.get("detail", ""), detail or peer)
                self.assertEqual(self.line_in(sample, name), self.line(name))
        self.assertIn("join", {it.get("waits_for") for it in within(recording.samples, "on_group")})

    def test_a_stack_that_changes_is_never_mixed(self):
        recording = self.run_scenes("churn")
        blocked = [it for it in recording.samples if {"sleep", "time.Sleep"} & set(names(it))]
        depths = collections.Counter(
            (names(it).count("even"), "odd" in names(it)) for it in blocked
        )
        self.assertLessEqual(set(depths), {(10, False), (0, True), (0, False)})
        self.assertGreater(min(depths[10, False], depths[0, True]), 30)


class SlowTaskCase(TaskCase):
    """And the tests that take longer, and do not depend on the version."""

    def test_a_crowd_is_sampled(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        count = 5000 if EMULATED else 20000  # the shares hold only if the program keeps up
        with mock.patch.dict(os.environ, TASKS=str(count)):
            with subprocess.Popen([*self.command, "many", "stay"], **pipes) as program:
                program.stdout.readline()
                recording = TaskRecording(
                    self, "many.data", "--pid", str(program.pid), "-d", "3.6s"
                )
                program.communicate()
        self.assertAlmostEqual(weight(recording.samples) / 3.6e9, count, delta=count / 20)
        for name, share in ("idler", 0.6), ("in_first", 0.3), ("in_second", 0.1):
            seen = weight(within(recording.samples, name)) / weight(recording.samples)
            self.assertAlmostEqual(seen, share, delta=0.03, msg=name)

    def test_a_stall_can_be_read_from_history(self):
        socket = ["--socket", self.work / "perfd.sock"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([*self.command, "stall", "stay"], text=True, **pipes) as program:
            scope = ["--continuous", "--scope-pid", str(program.pid)]
            scope += ["--max-overhead=100"] if EMULATED else []  # or it sheds nearly all sampling
            flags = [*socket, "--state-dir", self.work / "kept", *scope]
            with subprocess.Popen([BUILD / "bin/perfd", *flags]) as daemon:
                try:
                    stalled_ns = int(program.stdout.readline().split()[1])
                    program.stdout.readline()
                    time.sleep(1)
                    since = f"{(time.time_ns() - stalled_ns) // 10**6 + 500}ms"
                    report = json.loads(self.ctl(*socket, "report", "--since", since, "--json"))
                finally:
                    daemon.terminate()
            program.communicate()
        first_sentence = re.split(r"\. ", report["verdict"]["text"])[0]
        self.assertRegex(
            first_sentence, rf"hold \({self.script.name}:{self.line('hold')}\).*on_lock"
        )

    def test_tasks_can_be_left_out(self):
        recording = TaskRecording(self, "none.data", "--no-tasks", "--", *self.command, "kinds")
        self.assertFalse([sample for sample in recording.samples if "task" in sample])
        self.assertIn(
            "--tasks finds none", self.run_ctl("report", recording.path, "--tasks").stderr
        )
