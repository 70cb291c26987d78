"""The tests of Python's frames, in the interpreters that scripts/install-pythons adds."""

import unittest

import python_test
from ctl_case import BUILD, require
from scenes import Recording, weight

COMPILED = """
import time
def hot():
    end = time.thread_time() + 0.5
    while time.thread_time() < end:
        total = 0
        for number in range(20000):
            total += number * number
hot()
ranges = [line.split() for line in open("/proc/self/maps")]
print("compiled", int(any(len(it) == 5 and "x" in it[1] for it in ranges)))
"""


class Python310(python_test.Debian):
    version = "3.10"

    @classmethod
    def interpreter(cls):
        return BUILD / "pythons" / cls.version / "bin/python"


class Python312(Python310):
    version = "3.12"


class Python313(Python310):
    version = "3.13"

    def test_what_its_own_jit_compiled_is_the_script(self):
        command = ["env", "PYTHON_JIT=1", self.interpreter(), "-c", COMPILED]
        recording = Recording(self, "jit.data", "--", *command)
        self.assertEqual(recording.printed("compiled"), 1)
        running = recording.within("hot", state="running")
        self.assertGreater(weight(running), 200e6)
        self.assert_most(running, lambda it: it["complete"])
        self.assertFalse([it for it in running if "jit" in (at["kind"] for at in it["frames"])])


class Python314(Python313):
    version = "3.14"


if __name__ == "__main__":
    for case in (Python310, Python312, Python313, Python314):
        reason = f"needs Python {case.version}; run scripts/install-pythons"
        require(case.interpreter().exists(), reason)
    unittest.main(verbosity=2)
