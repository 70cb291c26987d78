"""Real programs with a planted cause, at the default settings. `scripts/bench` scores them all."""

import json
import os
import sys
import tempfile
import unittest
from pathlib import Path

from ctl_case import require

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))
import cases  # noqa: E402
import harness  # noqa: E402
import verdicts  # noqa: E402

# Those whose cause no load on the machine can change.
STEADY = (
    "pipeline hook consumer gil nginx row_lock deadlock background clocked polling outside idle"
    " spawn_loop go_back_end go_held_mutex go_writer go_consumer go_leak go_idle asyncio_back_end"
    " asyncio_lock asyncio_consumer asyncio_blocking asyncio_leak asyncio_job node_blocking"
)


class Answers(unittest.TestCase):
    def setUp(self):
        work = tempfile.TemporaryDirectory(dir="/var/tmp")
        self.addCleanup(work.cleanup)
        self.work = Path(work.name)

    def ctl(self, folder, *arguments):
        return harness.measure([harness.CTL, *arguments], folder).out

    def samples(self, folder):
        lines = self.ctl(folder, "export", "--format", "jsonl").splitlines()
        return [json.loads(line) for line in lines]

    def test_the_first_sentence_names_the_cause(self):
        by_name = {case["name"]: case for case in cases.load("tuning")}
        for name in STEADY.split():
            with self.subTest(name):
                case = by_name[name]
                folder = cases.prepared(case, self.work)
                cases.shell(case["record"], folder)
                score = verdicts.score(case, folder)
                self.assertTrue(score.right)
                self.assertLessEqual(score.lines, 40)

    def test_the_path_is_as_long_as_the_programs_own_clock_says(self):
        script = "echo $EPOCHREALTIME; sleep 1 | cat; sleep 1 & wait; echo $EPOCHREALTIME"
        start, end = cases.shell(f"LC_ALL=C record -- bash -c '{script}'", self.work).split()
        path = json.loads(self.ctl(self.work, "report", "--view", "path", "--json"))
        self.assertTrue(path["exact"])
        self.assertEqual(sum(row["self_ns"] for row in path["rows"]), path["elapsed_ns"])
        self.assertAlmostEqual(path["elapsed_ns"] / 1e9, float(end) - float(start), delta=0.05)
        self.assertEqual(path["rows"][0]["command"], "sleep 1")
        self.assertAlmostEqual(path["rows"][0]["self_ns"] / 1e9, 2, delta=0.02)

    def test_whatif_tells_a_sleep_on_the_path_from_one_off_it(self):
        cases.shell("record -- bash -c 'sleep 0.6 & sleep 1.0 & wait'", self.work)
        for change, gain_s in (("sleep 0.6=50", 0), ("sleep 1.0=20", 0.2), ("sleep 1.0=90", 0.4)):
            result = json.loads(self.ctl(self.work, "whatif", "--json", "--faster", change))
            gained_ns = result["elapsed_ns"] - result["predicted_ns"]
            self.assertAlmostEqual(gained_ns / 1e9, gain_s, delta=0.05, msg=change)

    def test_arguments_are_kept_unless_refused(self):
        command = "sh -c 'sleep 0.1; true' 'top secret'"
        cases.shell(f"record -- {command}", self.work)
        self.assertLessEqual(
            {command, "sleep 0.1"}, {s["command"] for s in self.samples(self.work)}
        )
        cases.shell(f"record --no-arguments -- {command}", self.work)
        self.assertEqual({sample["command"] for sample in self.samples(self.work)}, {None})
        self.assertEqual(json.loads(self.ctl(self.work, "report", "--json"))["target"], "sh")

    def test_history_keeps_arguments_only_by_its_setting(self):
        for flags, command in (((), None), (("--arguments",), "sleep 600")):
            with harness.running(["sleep", "600"]) as sleeper:
                with harness.continuous(self.work, sleeper.pid, *flags) as daemon:
                    report = daemon.ctl("report", "--since", "1m", "--view", "processes", "--json")
                    harness.wait_until(lambda: json.loads(harness.measure(report).out)["rows"])
                    row = json.loads(harness.measure(report).out)["rows"][0]
            self.assertEqual(row["command"], command)

    def test_an_operations_work_on_another_thread_is_blamed(self):
        build = "g++ -std=c++20 -O1 -g -pthread handoff.cc -o handoff"
        folder = cases.prepared({"group": "tuning", "build": build}, self.work)
        cases.shell("record --span-function Serve -- ./handoff", folder)
        finding = json.loads(self.ctl(folder, "diagnose", "--json"))["findings"][0]
        self.assertEqual((finding["function"], finding["resource"]), ("AwaitQuota()", "sleep"))
        self.assertEqual(finding["handed_over_by"], "Serve(int)")
        path = json.loads(self.ctl(folder, "report", "--slow", "--view", "path", "--json"))
        self.assertEqual(path["rows"][0]["function"], "AwaitQuota()")


if __name__ == "__main__":
    require(os.geteuid() == 0, "loading probes needs root")
    unittest.main()
