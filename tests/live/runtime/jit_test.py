"""Stacks and names in the code that Node and the JVM generate."""

import shutil
import subprocess
import unittest

from ctl_case import CtlCase
from scenes import PROGRAMS, Recording, functions, weight

# As in a container, its map has another pid in its name, and goes when it ends.
CONTAINED = "unshare --mount --pid --fork --mount-proc sh -c".split()
CONTAINED += ['mount -t tmpfs tmp /tmp && "$@"', "-"]
JAVA_FLAGS = "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
JAVA_FIBONACCI = "int Shop.fibonacci(int)"


class Jit(CtlCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        shutil.copy(PROGRAMS / "shop.js", cls.work)
        subprocess.run(["javac", "-d", cls.work, PROGRAMS / "Shop.java"], check=True)

    def record(self, command):
        return Recording(self, "jit.data", "--", *CONTAINED, *command.split())

    def advice(self, recording):
        return " ".join(recording.ctl("report", "--on-cpu").split())

    def check_node(self, flags):
        recording = self.record(f"node {flags} shop.js")
        self.assertGreaterEqual(recording.whole_fraction(), 0.99)
        computing = recording.within("serve", "fibonacci", state="running")
        self.assertGreater(weight(computing), 100e6)
        frame = computing[-1]["frames"][functions(computing[-1]).index("fibonacci")]
        place = (frame["kind"], frame["file"], frame["line"])
        self.assertEqual(place, ("jit", str(self.work / "shop.js"), 4))
        self.assertTrue(recording.within("serve", "digest", "SHA256_Update"))
        self.assertTrue(recording.within("serve", state="blocked", reason="lock"))

    def test_node_with_a_perf_map(self):
        self.check_node("--perf-basic-prof --interpreted-frames-native-stack")

    def test_node_with_a_jitdump(self):
        self.check_node("--perf-prof --interpreted-frames-native-stack")

    def test_node_without_flags(self):
        recording = self.record("node shop.js")
        self.assertIn("start node with --perf-basic-prof", self.advice(recording))
        self.assertFalse(recording.within("fibonacci"))

    def test_java_is_named_by_the_map_that_it_writes_at_exit(self):
        recording = self.record(f"java {JAVA_FLAGS} Shop")
        self.assertGreaterEqual(recording.whole_fraction(), 0.99)
        self.assertGreater(weight(recording.within(JAVA_FIBONACCI, state="running")), 400e6)
        self.assertNotIn("start java with", self.advice(recording))

    def test_java_without_flags(self):
        recording = self.record("java Shop")
        self.assertIn(f"start java with {JAVA_FLAGS}", self.advice(recording))
        self.assertFalse(recording.within(JAVA_FIBONACCI))

    def test_replaced_code_is_named_as_of_each_sample(self):
        recording = Recording(self, "jit.data", "--", "/usr/bin/python3", PROGRAMS / "compiler.py")
        for caller, other in [("even", "odd"), ("odd", "even")]:
            self.assertGreater(weight(recording.within(caller, f"compiled_{caller}")), 50e6)
            self.assertEqual(recording.within(caller, f"compiled_{other}"), [])

    def test_code_in_a_memfd_is_generated_code(self):
        command = ["/usr/bin/python3", PROGRAMS / "compiler.py", "memfd"]
        recording = Recording(self, "jit.data", "--", *command)
        self.assertGreater(weight(recording.within("even", "compiled_even")), 50e6)


if __name__ == "__main__":
    unittest.main()
