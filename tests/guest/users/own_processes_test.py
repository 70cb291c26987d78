"""Two users who are not in the daemon's group, on a machine where own-processes is set.

Emulation is too slow for their budget, so their recordings have times but few stacks.
"""

import json
import os
import shutil
import subprocess
import time
import unittest

from ctl_case import BUILD, CTL, CtlCase
from guest_case import awaited, functions, samples_in, weight

ROOT, ALICE, BOB = 0, 4001, 4002
HIDES = """import ctypes, time
time.sleep(2)
ctypes.CDLL(None).prctl(4, 0)  # PR_SET_DUMPABLE
def hidden(): time.sleep(8)
hidden()"""


class OwnProcesses(CtlCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.work.chmod(0o1777)
        flags = [
            "--continuous",
            "--own-processes",
            "--wakers",
            "--max-overhead=100",
            "--socket=sock",
        ]
        cls.start(ROOT, BUILD / "bin/perfd", *flags, "--state-dir=state")
        for name in ("alices", "bobs", "setuid"):
            shutil.copy("/bin/sleep", cls.work / name)
        (cls.work / "setuid").chmod(0o4755)
        awaited(lambda: cls.ask(ROOT, "status").returncode == 0)
        cls.alices, cls.bobs = cls.start(ALICE, "./alices", "1h"), cls.start(BOB, "./bobs", "1h")

    @classmethod
    def popen(cls, user, *words, **options):
        ids = {"user": user, "group": user, "extra_groups": []}
        return subprocess.Popen(words, cwd=cls.work, text=True, **ids, **options)

    @classmethod
    def start(cls, user, *words):
        process = cls.enterClassContext(cls.popen(user, *words))
        cls.addClassCleanup(process.terminate)
        return process

    @classmethod
    def ask(cls, user, command, *words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = cls.popen(user, CTL, command, "--socket=sock", *words, **pipes)
        out, errors = process.communicate()
        return subprocess.CompletedProcess(words, process.returncode, out, errors)

    def answer(self, user, *words):
        done = self.ask(user, *words)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def record(self, user, *words):
        path = f"{user}.data"
        self.answer(user, "record", "-F", "19", "-o", path, *words)
        return samples_in(self.ctl("export", "--format", "jsonl", path))

    def history(self, user):
        return samples_in(self.answer(user, "export", "--format", "jsonl", "--since", "1h"))

    def assert_refused(self, user, cause, *words):
        done = self.ask(user, *words)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn(cause, done.stderr)

    def test_all_processes_are_only_ones_own(self):
        for user, own in (ALICE, "alices"), (BOB, "bobs"):
            samples = self.record(user, "--all", "-d", "2s")
            self.assertEqual({it["process"] for it in samples}, {own, "perfd-ctl"})
            self.assertGreater(weight(it for it in samples if it["process"] == own), 1.9e9)

    def test_history_is_only_ones_own(self):
        self.assertLessEqual({"alices", "bobs"}, {it["process"] for it in self.history(ROOT)})
        samples = self.history(BOB)
        self.assertEqual({it["labels"]["uid_gid"] for it in samples}, {f"{BOB}:{BOB}"})
        self.assertIn("bobs", {it["process"] for it in samples})

    def test_anothers_pid_is_refused(self):
        for pid in self.bobs.pid, 1:
            self.assert_refused(
                ALICE, "no process of yours", "record", "--pid", str(pid), "-o", "x"
            )

    def test_another_user_is_not_named_as_a_waker(self):
        os.mkfifo(self.work / "fifo")
        (self.work / "fifo").chmod(0o666)
        with self.popen(BOB, "sh", "-c", "exec >fifo; sleep 3; echo") as writer:
            recorded = self.record(ALICE, "--", "cat", "fifo")

        def waker(samples):
            reads = [
                it for it in samples if it["process"] == "cat" and "pipe_read" in functions(it)
            ]
            return max(reads, key=lambda it: it["time_ns"] * ("waker" in it))["waker"]

        self.assertEqual(waker(self.history(ROOT))["pid"], writer.pid)
        hidden = {"kind": "out-of-scope", "pid": None, "tid": None, "thread": None, "frames": []}
        self.assertEqual(waker(self.history(ALICE)), hidden)
        self.assertFalse([it for it in recorded if it.get("waker", {}).get("pid") == writer.pid])

    def test_a_process_that_becomes_setuid_leaves(self):
        samples = self.record(ALICE, "--", "sh", "-c", "./alices 2; exec ./setuid 4")
        self.assertGreater(weight(it for it in samples if it["process"] == "alices"), 1.9e9)
        for seen in samples, self.history(ALICE):
            # It has its new name in the last moments of its exec.
            self.assertLess(weight(it for it in seen if it["process"] == "setuid"), 1e9)
            self.assertNotIn("setuid", {at["module"] for it in seen for at in it["frames"]})
        self.assertGreater(
            weight(it for it in self.history(ROOT) if it["process"] == "setuid"), 3e9
        )

    def test_a_process_that_forbids_tracing_leaves(self):
        samples = self.record(ALICE, "--", "python3", "-c", HIDES)
        self.assertGreater(weight(samples), 1e9)
        self.assertLess(weight(it for it in samples if it["state"] == "blocked"), 6e9)
        self.assertFalse([it for it in samples if "hidden" in functions(it)])

    def test_what_would_cost_others_is_refused(self):
        for flag in "--max-overhead=4", "--event=page-faults", "--count-calls=f", "--isolated-cpus":
            self.assert_refused(BOB, "only for root", "record", "-o", "x", flag, "--", "true")

    def test_each_has_one_recording_and_sees_only_that(self):
        def recorders(user):
            return {
                it["uid"] for it in json.loads(self.answer(user, "status", "--json"))["captures"]
            }

        words = ["record", "--socket=sock", "-q", "-F19", "-o", "long", f"--pid={self.bobs.pid}"]
        with self.popen(BOB, CTL, *words) as recorder:
            try:
                awaited(lambda: recorders(BOB) == {BOB})
                self.assert_refused(BOB, "under way", "record", "-o", "x", "--", "true")
                self.assertEqual((recorders(ALICE), recorders(ROOT)), (set(), {ROOT, BOB}))
                time.sleep(1)
                self.assertTrue(self.record(ALICE, "--pid", str(self.alices.pid), "-d", "1s"))
            finally:
                recorder.terminate()


if __name__ == "__main__":
    unittest.main(verbosity=2)
