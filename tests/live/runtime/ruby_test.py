"""Ruby's frames, with no flags."""

import os
import re
import subprocess
import unittest

from ctl_case import BUILD
from scenes import PROGRAMS, Recording, ScriptCase, functions, run_group, script_frames, weight

SCENES = "jit größe_λ deep blocks fibers extension long forks reuse gvl waits"
RDOC = """require "rdoc/rdoc"
RDoc::RDoc.new.document(["--quiet", "--op", "doc", *%w[optparse fileutils].map {
  |name| File.join(RbConfig::CONFIG["rubylibdir"], name + ".rb") }])"""


class Debian(ScriptCase):
    """Stripped."""

    kind = "ruby"
    script = PROGRAMS / "shop.rb"
    path = "bin/ruby"
    flags = []

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.ruby = [*cls.program(cls.path), *cls.flags]
        cls.command = [*cls.ruby, cls.script]
        cls.record(SCENES)

    def test_computing_and_waiting_are_on_their_lines(self):
        self.assertEqual(self.scenes.printed("jit"), len(self.flags))
        self.check_halves("halves", "compute", "pause")
        self.check_no_advice()
        self.assertIn("sleeping in pause", self.halves.ctl("report", "--focus", "pause"))

    def test_names_need_not_be_ascii(self):
        self.assert_calls("größe_λ #unicode", "spin")

    def test_deep_recursion_is_whole(self):
        self.assert_calls("deep", *["descend"] * 301, "spin")

    def test_a_block_is_under_the_methods_in_c_that_run_it(self):
        self.assert_calls("blocks #each", "each_slice")
        self.assert_calls("block in blocks #block", "spin")

    def test_a_fiber_has_its_own_frames(self):
        samples = self.scenes.within("block in fibers", state="running")
        self.assertGreater(weight(samples), 50e6)
        self.assert_most(samples, lambda it: self.has_calls(it, ["block in fibers #fiber", "spin"]))

    def test_an_extension_is_between_its_caller_and_its_block(self):
        sample = self.assert_calls("extension #inflate", "inflate", "block in extension #inflated")
        above = sample["frames"][: functions(sample).index("block in extension")]
        self.assertEqual(above[-1]["module"], "zlib.so")

    def test_a_long_method_has_lines(self):
        samples = self.scenes.within("lengthy", "spin")
        self.assert_most(
            samples, lambda it: it["frames"][functions(it).index("lengthy")]["line"] == 402, 1
        )

    def test_a_forked_child_is_followed(self):
        child = self.assert_calls("block in forks", "spin")
        self.assertNotEqual(child["pid"], self.scenes.within("warm_up")[0]["pid"])

    def test_code_in_reused_memory_has_its_own_name(self):
        self.check_reuse("made_")

    def test_a_wait_for_the_gvl_is_woken_by_its_holder(self):
        waits = self.scenes.within("contender", state="blocked")
        self.assertGreater(weight(waits), 300e6)
        self.assert_most(waits, lambda it: (it["detail"], it["waits_for"]) == ("GVL", "lock"), 0.8)
        holder = self.scenes.printed("holder")
        self.assert_most(waits, lambda it: it.get("waker", {}).get("tid") == holder, 0.75)

    def test_other_waits_are_told_apart(self):
        for method, waits_for in [
            ("on_mutex", "lock"),
            ("on_queue", "queue"),
            ("on_thread", "join"),
        ]:
            with self.subTest(method):
                waits = self.scenes.within(method, state="blocked")
                waits = [it for it in waits if "block in on_mutex" not in functions(it)]
                self.assertGreater(weight(waits), 100e6)
                self.assert_most(
                    waits, lambda it: it["waits_for"] == waits_for and it.get("detail") != "GVL"
                )

    def test_rdoc_has_whole_stacks(self):
        self.check_real_program(
            Recording(self, "rdoc.data", "--", *self.ruby, "-e", RDOC), "document"
        )

    def test_a_short_script_has_frames(self):
        self.check_brief("brief")

    def test_a_script_that_was_already_waiting_has_frames(self):
        self.check_hung("hung")

    def test_views(self):
        self.check_views("pause", "sleep(0.05)")


class DebianYjit(Debian):
    flags = ["--yjit"]

    @classmethod
    def setUpClass(cls):
        has_yjit = subprocess.run([*cls.program(cls.path), "--yjit", "-e", "RubyVM::YJIT"])
        if has_yjit.returncode != 0 and "CI" not in os.environ:
            raise unittest.SkipTest("this Ruby was built without YJIT")
        super().setUpClass()

    def test_compiled_code_is_only_the_script(self):
        self.assertFalse([it for it in self.scenes.within("spin") if script_frames(it, "jit")])


class Ruby32(Debian):
    folder = "ruby-3.2"


class Ruby33(Debian):
    folder = "ruby-3.3"


class Ruby33Stripped(Debian):
    folder = "debian-13"
    path = "bin/ruby3.3"


class Ruby33Yjit(DebianYjit):
    folder = "ruby-3.3"


class Ruby34(Debian):
    folder = "ruby-3.4"

    def test_methods_rank_as_in_rbspy(self):
        output = ["--format", "collapsed", "--file", "ranking.txt", "--raw-file", "raw.gz"]
        rbspy = [BUILD / "runtimes/rbspy/bin/rbspy", "record", "--silent", "--rate", "500", *output]
        subprocess.run([*rbspy, "--", *self.command, "ranking"], cwd=self.work, check=True)
        stacks = []
        for line in (self.work / "ranking.txt").read_text().splitlines():
            stacks += [re.findall(r"rank_\d", line)] * int(line.split()[-1])
        self.check_ranking(Recording(self, "ranking.data", "--", *self.command, "ranking"), stacks)


class Ruby34Yjit(DebianYjit):
    folder = "ruby-3.4"


class Ruby40(Debian):
    folder = "ruby-4.0"


class Ruby40Yjit(DebianYjit):
    folder = "ruby-4.0"


if __name__ == "__main__":
    run_group()
