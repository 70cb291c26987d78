"""Names from perf maps and jitdumps, for generated code that perfd cannot read by itself."""

import shutil
import subprocess
import unittest
from pathlib import Path

from ctl_case import CtlCase
from scenes import CONTAINED, PROGRAMS, Recording, script_frames, weight

JAVA_FLAGS = "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
JAVA_FIBONACCI = "int Shop.fibonacci(int)"


class Jit(CtlCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        shutil.copy(PROGRAMS / "shop.js", cls.work)
        javac = ["javac", "-encoding", "UTF-8", "-d", cls.work, PROGRAMS / "Shop.java"]
        subprocess.run(javac, check=True)
        # A JVM that does not say which version it is.
        home = Path("/usr/lib/jvm/default-java").resolve()
        subprocess.run(["cp", "-rs", home, cls.work / "jdk"], check=True)
        for part in ("bin/java", "lib/libjli.so", "lib/server/libjvm.so"):
            copy = cls.work / "jdk" / part
            copy.unlink()
            copy.write_bytes((home / part).read_bytes().replace(b"_vm_major_", b"_vm_other_"))
            copy.chmod(0o755)

    def record(self, command):
        return Recording(self, "jit.data", "--", *CONTAINED, *command.split())

    def advice(self, recording):
        return " ".join(recording.ctl("report", "--on-cpu").split())

    def check_node(self, flag):
        recording = self.record(f"node {flag} shop.js wasm")
        self.assertGreaterEqual(recording.whole_fraction(), 0.99, recording.cuts())
        counting = [
            sample
            for sample in recording.within("wasm", state="running")
            if any("wasm-function" in str(it["function"]) for it in script_frames(sample, "jit"))
        ]
        self.assertGreater(weight(counting), 100e6)

    def test_node_with_a_perf_map(self):
        self.check_node("--perf-basic-prof")

    def test_node_with_a_jitdump(self):
        self.check_node("--perf-prof")

    def test_node_without_flags(self):
        recording = self.record("node shop.js wasm")
        self.assertIn("start node with --perf-basic-prof", self.advice(recording))

    def test_an_unknown_jvm_is_named_by_the_map_that_it_writes_at_exit(self):
        recording = self.record(f"jdk/bin/java {JAVA_FLAGS} Shop ranking")
        self.assertGreaterEqual(recording.whole_fraction(), 0.99, recording.cuts())
        self.assertGreater(weight(recording.within(JAVA_FIBONACCI, state="running")), 400e6)
        self.assertNotIn("start java with", self.advice(recording))

    def test_an_unknown_jvm_without_flags(self):
        recording = self.record("jdk/bin/java Shop ranking")
        self.assertIn(f"start java with {JAVA_FLAGS}", self.advice(recording))
        self.assertFalse(recording.within(JAVA_FIBONACCI))
        self.assertEqual(recording.errors.count("perfd reads HotSpot 11"), 1, recording.errors)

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
