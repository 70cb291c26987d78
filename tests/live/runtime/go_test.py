"""Goroutines, in Debian's Go and conda-forge's."""

import os
import re
import subprocess

import task_scenes
from ctl_case import BUILD
from scenes import PROGRAMS, run_group, weight
from task_scenes import TaskRecording, within

CACHE = {**os.environ, "GOCACHE": str(BUILD / "go-cache")}


class Goroutines:
    script = PROGRAMS / "tasks.go"
    build_flags = []
    more_waits = {
        "on_reading": ("lock", "held-up", "^0x"),
        "on_select": ("queue", "held-up", "^0x"),
        "on_http": ("network", "held-up", None),
    }

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.go = [*cls.program("bin/go")]
        cls.command = [cls.build("tasks", *cls.build_flags)]

    @classmethod
    def build(cls, name, *flags):
        command = [*cls.go, "build", *flags, "-o", cls.work / name, cls.script]
        subprocess.run(command, check=True, env={**CACHE, "CGO_ENABLED": "0"})
        return cls.work / name

    def test_labels_are_kept_and_select(self):
        recording = self.run_scenes("labels")
        samples = within(recording.samples, "pause")
        self.assert_most(
            samples, lambda it: it["labels"] == {"route": "/cart", "tenant": "größe"}, 1
        )
        self.assertEqual(within(recording.export("--label", "route=/cart"), "pause"), samples)
        self.assertFalse(recording.export("--label", "route=/other"))

    def test_stripped_and_position_independent_programs_are_read(self):
        for flags in ["-ldflags=-s -w"], ["-buildmode=pie", "-ldflags=-s -w"]:
            with self.subTest(flags):
                recording = TaskRecording(
                    self, "go.data", "--", self.build("other", *flags), "kinds"
                )
                sample = within(recording.samples, "on_socket")[-1]
                self.assertEqual(sample["detail"], f"127.0.0.1:{recording.printed('port')}")
                self.assertEqual(sample["task"]["name"], "main.on_socket")
                self.assertEqual(sample["task"]["created_at"]["function"], "main.kinds")


class Debian(Goroutines, task_scenes.SlowTaskCase):
    def test_shares_agree_with_gos_own_profiles(self):
        recording = self.run_scenes("profiled")
        ours = [weight(within(recording.samples, name)) for name in ("take", "give")]
        for profile in "goroutine", "block":
            pprof = [*self.go, "tool", "pprof", "-top", "-cum", self.work / f"{profile}.pprof"]
            table = subprocess.check_output(pprof, text=True, env=CACHE)
            theirs = [
                float(re.search(rf"([\d.]+)% +main\.{it}\b", table)[1]) for it in ("take", "give")
            ]
            self.assertAlmostEqual(ours[0] / sum(ours), theirs[0] / sum(theirs), delta=0.03)

    def test_a_global_mutex_has_its_name(self):
        sample = within(self.run_scenes("kinds").samples, "on_lock")[-1]
        self.assertEqual(sample["variable"], "main.accounts")


class Go121(Goroutines, task_scenes.TaskCase):
    folder = "go-1.21"


class Go123(Goroutines, task_scenes.TaskCase):
    folder = "go-1.23"


class Go124(Goroutines, task_scenes.TaskCase):
    folder = "go-1.24"


class Go126(Goroutines, task_scenes.TaskCase):
    folder = "go-1.26"


if __name__ == "__main__":
    run_group()
