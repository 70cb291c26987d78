"""Each runtime in namespaces of its own, and in a daemon's history."""

import json
import subprocess
import time
import unittest

from ctl_case import BUILD, CtlCase
from scenes import CONTAINED, PROGRAMS, Recording, functions, weight

COMMANDS = {
    "Shop.pause": ["java", "Shop"],
    "halves": ["node", PROGRAMS / "shop.js"],
    "pause": ["ruby", PROGRAMS / "shop.rb"],
    "Shop::pause": ["php", PROGRAMS / "shop.php"],
}
KINDS = dict(zip(COMMANDS, ["java", "javascript", "ruby", "php"]))


class Contained(CtlCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        javac = ["javac", "-encoding", "UTF-8", "-d", cls.work, PROGRAMS / "Shop.java"]
        subprocess.run(javac, check=True)

    def check_waits(self, samples, function, least_ns):
        def has_it(sample):
            frames = ((it["function"], it["kind"]) for it in sample["frames"])
            return (function, KINDS[function]) in frames

        self.assertGreater(weight(filter(has_it, samples)), least_ns, function)

    def test_in_a_container(self):
        for function, command in COMMANDS.items():
            recording = Recording(self, "in.data", "--", *CONTAINED, *command, "warm_up", "halves")
            self.check_waits(recording.samples, function, 280e6)

    def test_in_history(self):
        socket = ["--socket", self.work / "perfd.sock"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
        with subprocess.Popen(["sh"], cwd=self.work, text=True, **pipes) as shell:
            scope = ["--continuous", "--scope-pid", str(shell.pid), "--max-overhead", "100"]
            flags = [*socket, "--state-dir", self.work / "kept", *scope]
            with subprocess.Popen([BUILD / "bin/perfd", *flags]) as daemon:
                try:
                    while daemon.poll() is None and self.run_ctl(*socket, "status").returncode != 0:
                        time.sleep(0.05)
                    for program, script in COMMANDS.values():
                        print(f"{program} '{script}' warm_up {'halves ' * 4}&", file=shell.stdin)
                    shell.communicate("wait\n")
                    lines = self.ctl(*socket, "export", "--since", "5m", "--format", "jsonl")
                finally:
                    daemon.terminate()
        samples = [json.loads(line) for line in lines.splitlines()]
        for function in COMMANDS:
            self.check_waits(samples, function, 500e6)
        self.assertTrue(
            [it for it in samples if it["thread"] == "main" and "Shop.spin" in functions(it)]
        )


if __name__ == "__main__":
    unittest.main()
