"""Python's frames."""

import os
import platform
import struct
import subprocess
import sys
from pathlib import Path

from ctl_case import CtlCase
from scenes import PROGRAMS, Recording, ScriptCase, functions, run_group, weight

SCENES = "generators coroutines callbacks größe_λ deep too_deep forks reuse gil names"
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


class Debian(ScriptCase):
    """Stripped, with the interpreter linked in."""

    kind = "python"
    script = PROGRAMS / "shop.py"
    callback = "callbacks.<locals>.compare"
    hosts_of_sub_interpreters = ["on_main_thread", "on_another_thread"]

    @classmethod
    def interpreter(cls):
        return cls.program("bin/python3")[0]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.command = [cls.interpreter(), "-B", cls.script]
        cls.record(SCENES)

    def test_computing_and_waiting_are_on_their_lines(self):
        self.check_halves("halves", "Shop.compute", "Shop.wait")

    def test_a_generator_is_under_what_resumed_it(self):
        self.assert_calls("<module> #scene", "generators #resume", "numbers #generator")

    def test_a_coroutine_is_under_what_awaits_it(self):
        sample = self.assert_calls("serve #await", "fetch #coroutine", "spin")
        self.assertIn("coroutines", functions(sample))

    def test_a_callback_is_under_the_c_that_made_it(self):
        order = ["callbacks", "ffi_call", "qsort_r", self.callback]
        if platform.machine() == "aarch64":
            order.remove("ffi_call")  # it ends in a tail call there
        sample = self.assert_calls("callbacks #qsort", f"{order[-1]} #compare", "spin")
        self.assertEqual([name for name in functions(sample) if name in order], order)

    def test_names_need_not_be_ascii(self):
        self.assert_calls("größe_λ #unicode", "spin")

    def test_deep_recursion_is_whole(self):
        self.assert_calls("deep", *["descend"] * 301, "spin")

    def test_deeper_recursion_says_that_it_is_cut(self):
        spinning = self.scenes.within("descend", "spin")
        deeper = [sample for sample in spinning if "deep" not in functions(sample)]
        self.assert_most(deeper, lambda it: it.get("cut") == "too-deep", 1)

    def test_a_forked_child_is_followed(self):
        child = self.assert_calls("forks", "in_child", "spin")
        self.assertNotEqual(child["pid"], self.scenes.within("warm_up")[0]["pid"])

    def test_code_in_reused_memory_has_its_own_name(self):
        self.check_reuse("made_")

    def test_a_wait_for_the_gil_is_woken_by_its_holder(self):
        waits = self.scenes.within("contender", state="blocked", reason="lock", detail="GIL")
        self.assertGreater(weight(waits), 10e6)
        self.assert_most(waits, lambda it: self.has_calls(it, ["contender #contend"]), 0.75)
        holder = self.scenes.printed("holder")
        self.assert_most(waits, lambda it: it.get("waker", {}).get("tid") == holder, 0.75)
        self.assertTrue([it for it in waits if "waker" in it and "spin" in functions(it["waker"])])

    def test_threads_have_their_python_names(self):
        names = {sample["thread"] for sample in self.scenes.within("named", "spin")}
        self.assertEqual(names, {"a name of more than 15 bytes", "größe λ", "with a dict"})

    def test_another_lock_is_not_the_gil(self):
        joins = self.scenes.within("gil", state="blocked", reason="lock")
        self.assert_most(joins, lambda it: it["detail"].startswith("0x"), 0.5)

    def test_native_shows_the_interpreter(self):
        self.check_native("numbers", "_PyEval_EvalFrameDefault")

    def test_a_script_that_lives_200_ms_has_frames(self):
        self.check_brief("brief")

    def test_a_script_that_was_already_waiting_has_frames(self):
        self.check_hung("hung")

    def test_a_sub_interpreter_is_under_the_script_that_runs_it(self):
        script = [self.interpreter(), "-B", PROGRAMS / "sub_interpreter.py"]
        recording = Recording(self, "sub.data", "--", *script)
        for host in self.hosts_of_sub_interpreters:
            running = recording.within(host, state="running")
            self.assertGreater(weight(running), 200e6)
            self.assert_most(
                running, lambda it: self.has_calls(it, [host, "<module>", "guest"]), 0.9
            )


class Shared(Debian):
    @classmethod
    def interpreter(cls):
        source = PROGRAMS / "shared_python.c"
        library = "-l" + os.readlink("/usr/bin/python3")
        subprocess.run(["cc", source, library, "-o", cls.work / "embedded"], check=True)
        return cls.work / "embedded"

    def test_views(self):
        self.check_views("Shop.wait", "time.sleep(0.05)")

    def test_exports(self):
        self.check_exports("Shop.wait")


class Launchers(CtlCase):
    def check_has_frames(self, *command):
        recording = Recording(self, "launched.data", "--", *command)
        self.assertGreater(weight(recording.within("brief", state="running")), 50e6)

    def test_a_brief_script_has_frames_under_a_shell(self):
        self.check_has_frames("sh", "-c", f"true;/usr/bin/python3 -B {PROGRAMS}/shop.py brief")

    def test_a_brief_script_has_frames_when_it_is_the_command(self):
        script = self.work / "launched"
        script.write_text("#!/usr/bin/python3\n" + (PROGRAMS / "shop.py").read_text())
        script.chmod(0o755)
        self.check_has_frames(script, "brief")


class UnknownVersion(CtlCase):
    def test_it_has_native_frames_and_one_warning(self):
        known, unknown = (struct.pack("<Q", it) for it in (sys.hexversion, 0x036300F0))
        python = self.work / "python3.99"
        python.write_bytes(Path(sys.executable).read_bytes().replace(known, unknown))
        python.chmod(0o755)
        command = ["env", "PYTHONHOME=/usr", python, PROGRAMS / "shop.py", "generators", "forks"]
        recording = Recording(self, "unknown.data", "--", *command)
        self.assertEqual(recording.errors.count("is Python 3.99"), 1, recording.errors)
        self.assertGreater(weight(recording.within("_PyEval_EvalFrameDefault")), 200e6)
        kinds = {frame["kind"] for sample in recording.samples for frame in sample["frames"]}
        self.assertEqual(kinds, {"native", "kernel"})


class Python39(Debian):
    folder = "python-3.9"
    # It has no record on the C stack, from which perfd could tell more.
    callback = "compare"
    hosts_of_sub_interpreters = ["on_main_thread"]


class Python310(Debian):
    folder = "python-3.10"


class Python312(Debian):
    folder = "python-3.12"


class Python313(Debian):
    folder = "python-3.13"

    def test_what_its_own_jit_compiled_is_the_script(self):
        command = ["env", "PYTHON_JIT=1", self.interpreter(), "-c", COMPILED]
        recording = Recording(self, "jit.data", "--", *command)
        self.assertEqual(recording.printed("compiled"), 1)
        running = recording.within("hot", state="running")
        self.assertGreater(weight(running), 200e6)
        self.assert_most(running, lambda it: it["complete"])
        self.assertFalse([it for it in running if "jit" in (at["kind"] for at in it["frames"])])


class Python314(Python313):
    folder = "python-3.14"


class Python315(Python313):
    folder = "python-3.15"


class Python313FreeThreaded(Debian):
    folder = "python-3.13t"

    def test_a_wait_for_the_gil_is_woken_by_its_holder(self):
        self.assertTrue(self.scenes.within("contender"))
        self.assertFalse(self.scenes.within(detail="GIL"))
        self.assert_calls("named", "spin")  # each thread may have its own copy of the bytecode
        self.assert_most(
            self.scenes.within("named", "spin"), lambda it: self.has_calls(it, ["named #named"])
        )


class Python314FreeThreaded(Python313FreeThreaded):
    folder = "python-3.14t"


if __name__ == "__main__":
    run_group()
