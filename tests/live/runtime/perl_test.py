"""Perl's frames."""

import os
import subprocess

from scenes import PROGRAMS, ScriptCase, functions, run_group, weight

SCENES = "begin closures gotos xs callbacks sorts evals opcodes forks threads reuse ranking"
RANKING = """my $subs = Devel::NYTProf::Data->new({ quiet => 1 })->subname_subinfo_map;
say for sort { $subs->{$b}->excl_time <=> $subs->{$a}->excl_time } grep /::rank_/, keys %$subs"""


class Perl(ScriptCase):
    kind = "perl"
    script = PROGRAMS / "shop.pl"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.command = [*cls.program("bin/perl"), cls.script]
        cls.record(SCENES)

    def by_line(self, name, tag):
        return f"main::{name}@{self.line(tag)} #{tag}"

    def test_computing_and_waiting_are_on_their_lines(self):
        self.check_halves("main::halves", "Shop::compute", "Shop::wait")

    def test_a_begin_block_is_named_by_its_line(self):
        self.assert_calls(self.by_line("BEGIN", "begin"), "main::spin")

    def test_closures_are_told_apart_and_under_their_true_caller(self):
        self.assert_calls("main::closures #call_closure", self.by_line("__ANON__", "closure"))
        self.assert_calls("main::closures #call_other", self.by_line("__ANON__", "other"))
        self.assert_calls("main::closures #call_lexical", "lexical #lexical")

    def test_goto_is_under_the_original_caller(self):
        self.assert_calls("(main) #scene", "main::gotos #goto", "main::landing #landing")

    def test_an_xs_sub_is_above_its_native_frames(self):
        self.assert_calls("main::xs #md5", "Digest::MD5::md5")
        samples = self.scenes.within("Digest::MD5::md5", state="running")

        def next_module(sample):
            return sample["frames"][functions(sample).index("Digest::MD5::md5") + 1]["module"]

        self.assert_most(samples, lambda it: next_module(it) == "MD5.so")

    def test_a_callback_is_under_the_xs_sub_that_made_it(self):
        block = self.by_line("__ANON__", "first")
        self.assert_calls("main::callbacks #first", "List::Util::first", block, "main::spin")

    def test_a_sort_sub_is_under_the_sort(self):
        self.assert_calls("main::sorts #sort", "CORE:sort", "main::by_size #by_size")

    def test_only_a_string_eval_is_a_frame(self):
        self.assert_calls("main::evals #eval", "(eval)", "main::spin")

    def test_slow_operations_are_frames(self):
        self.assert_calls("main::opcodes #match", "CORE:match")
        self.assert_calls("main::opcodes #subst", "CORE:subst")
        reads = self.scenes.within("CORE:readline", "syscall:read", reason="pipe")
        self.assert_most(reads, lambda it: self.has_calls(it, ["main::opcodes #readline"]), 1)

    def test_children_and_threads_are_followed(self):
        main = self.scenes.within("main::gotos")[0]
        child = self.assert_calls("main::forks #fork", "main::in_child", "main::spin")
        self.assertNotEqual(child["pid"], main["pid"])
        thread = self.assert_calls("main::in_thread #thread", "main::spin")
        self.assertNotEqual(thread["tid"], main["tid"])

    def test_code_in_reused_memory_has_its_own_name(self):
        self.check_reuse("main::made_")

    def test_subs_rank_as_in_nytprof(self):
        environment = {**os.environ, "NYTPROF": "stmts=0:clock=2"}  # the process's CPU time
        profiled = ["/usr/bin/perl", "-d:NYTProf", self.script, "ranking"]
        subprocess.run(profiled, cwd=self.work, env=environment, check=True)
        reader = ["/usr/bin/perl", "-MDevel::NYTProf::Data", "-E", RANKING]
        theirs = subprocess.check_output(reader, cwd=self.work, text=True).split()
        ours = sorted(
            (f"main::rank_{rank}" for rank in (3, 1, 4, 2)),
            key=lambda sub: -weight(self.scenes.within(sub, state="running")),
        )
        self.assertEqual(ours, theirs)

    def test_native_shows_the_interpreter(self):
        self.check_native("main::landing", "Perl_runops_standard")

    def test_a_script_that_lives_200_ms_has_frames(self):
        self.check_brief("main::brief")

    def test_a_script_that_was_already_waiting_has_frames(self):
        self.check_hung("main::hung")

    def test_views(self):
        self.check_views("Shop::wait", "select undef, undef, undef, 0.05")

    def test_exports(self):
        self.check_exports("Shop::wait")


class Perl532(Perl):
    folder = "perl-5.32"


class Perl540(Perl):
    folder = "debian-13"


class Perl544(Perl540):
    folder = "perl-5.44"


if __name__ == "__main__":
    run_group()
