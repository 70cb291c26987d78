"""asyncio's tasks, in every CPython and with uvloop."""

import task_scenes
from scenes import PROGRAMS, run_group
from task_scenes import names, within


class Asyncio:
    script = PROGRAMS / "tasks.py"
    loop = []
    has_groups = True
    more_waits = {
        "on_bare_socket": ("network", "held-up", None),
        "on_executor": ("queue", "held-up", "^$"),
    }

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.command = [*cls.program("bin/python3"), cls.script, *cls.loop]

    def test_a_task_is_under_the_one_that_awaits_it(self):
        recording = self.run_scenes("awaiters", "kinds")
        ways = ["by_generator", "by_task", "by_wait_for", "by_wait"] + [
            "by_group"
        ] * self.has_groups
        for way in ways:
            with self.subTest(way):
                samples = within(within(recording.samples, "leaf"), way)
                sample = max(samples, key=lambda it: it["weight_ns"])
                calls = ["main", "awaiters", way, *["rows"] * (way == "by_generator"), "leaf"]
                self.assertEqual([it for it in names(sample) if it in calls], calls)
                for name in calls[1:]:
                    self.assertEqual(self.line_in(sample, name), self.line(name), name)
                self.assertRegex(sample["task"]["name"], rf"^Task-{sample['task']['id']}$")
        self.assertEqual(within(recording.samples, "on_lock")[-1]["task"]["name"], "größe")


class Debian(Asyncio, task_scenes.SlowTaskCase):
    pass


class Uvloop(Asyncio, task_scenes.TaskCase):
    loop = ["uvloop"]


class Python39(Asyncio, task_scenes.TaskCase):
    folder = "python-3.9"
    has_groups = False


class Python310(Asyncio, task_scenes.TaskCase):
    folder = "python-3.10"
    has_groups = False


class Python312(Asyncio, task_scenes.TaskCase):
    folder = "python-3.12"


class Python313(Asyncio, task_scenes.TaskCase):
    folder = "python-3.13"


class Python313FreeThreaded(Asyncio, task_scenes.TaskCase):
    folder = "python-3.13t"


class Python314(Asyncio, task_scenes.TaskCase):
    folder = "python-3.14"


class Python314FreeThreaded(Asyncio, task_scenes.TaskCase):
    folder = "python-3.14t"


class Python314Uvloop(Uvloop):
    folder = "python-3.14"


class Python315(Asyncio, task_scenes.TaskCase):
    folder = "python-3.15"


if __name__ == "__main__":
    run_group()
