"""Java's frames, with no flags."""

import json
import re
import subprocess

from scenes import (
    COMPILER_RATE,
    PROGRAMS,
    Recording,
    ScriptCase,
    functions,
    run_group,
    script_frames,
    weight,
)

SCENES = "unicode deep inlining jni locks linger"
POM = """<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><version>1</version>
<artifactId>{}</artifactId><packaging>pom</packaging><modules>{}</modules></project>"""
# JFR drops over half of its samples. At its usual 10 ms, too few are left to rank by.
JFR_SETTINGS = """<configuration version="2.0"><event name="jdk.ExecutionSample">
<setting name="enabled">true</setting><setting name="period">1 ms</setting></event></configuration>
"""


class Debian(ScriptCase):
    kind = "java"
    script = PROGRAMS / "Shop.java"

    @classmethod
    def file(cls):
        return "Shop.java"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.home = cls.program("lib/jvm" if cls.folder else "lib/jvm/default-java")[0]
        cls.javac = [cls.home / "bin/javac", "-encoding", "UTF-8", "-d", cls.work, cls.script]
        subprocess.run(cls.javac, check=True)
        library = cls.work / "libthrough.so"
        headers = [f"-I{cls.home}/include", f"-I{cls.home}/include/linux"]
        source = PROGRAMS / "through_c.c"
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", *headers, source, "-o", library], check=True
        )
        cls.command = [cls.home / "bin/java", f"-Dlibrary={library}", "-cp", cls.work, "Shop"]
        cls.record(SCENES)

    def run_scene(self, scene, *flags):
        return Recording(
            self, "scene.data", "--", self.command[0], *flags, *self.command[1:], scene
        )

    def test_computing_and_waiting_are_on_their_lines(self):
        self.check_halves("Shop.halves", "Shop.compute", "Shop.pause")
        self.check_no_advice()

    def test_names_need_not_be_ascii(self):
        self.assert_calls("Shop.größe_λ #unicode", "Shop.spin")

    def test_deep_recursion_is_whole(self):
        self.assert_calls("Shop.deep", *["Shop.descend"] * 301, "Shop.spin")

    def test_inlined_methods_are_frames(self):
        calls = ["Shop.outer #outer", "Shop.middle #middle", "Shop.inner #inner", "Shop.fibonacci"]
        self.assert_calls(*calls)
        samples = self.scenes.within("Shop.middle", "Shop.fibonacci")
        self.assert_most(
            samples, lambda it: it["frames"][functions(it).index("Shop.middle")]["inlined"], 0.5
        )

    def test_jni_is_followed_in_both_directions(self):
        order = ["Shop.jni", "Shop.throughC", "Java_Shop_throughC", "Shop.calledBack"]
        sample = self.assert_calls("Shop.jni #jni", order[1], "Shop.calledBack #called_back")
        self.assertEqual([name for name in functions(sample) if name in order], order)

    def test_threads_have_their_java_names(self):
        names = {sample["thread"] for sample in self.scenes.within("Shop.holdLock")}
        self.assertEqual(names, {"contender with a long name", "contender λ"})
        self.assert_most(self.scenes.within("Shop.deep"), lambda it: it["thread"] == "main", 1)

    def test_a_contended_lock_is_a_lock_with_its_holder(self):
        for method in ("Shop.holdMonitor", "Shop.holdLock"):
            with self.subTest(method):
                waits = self.scenes.within(method, state="blocked")
                self.assertGreater(weight(waits), 40e6)
                self.assert_most(waits, lambda it: it["waits_for"] == "lock", 0.9)
                wakers = [it["waker"] for it in waits if "frames" in it.get("waker", {})]
                self.assertTrue([waker for waker in wakers if method in functions(waker)])
        joins = self.scenes.within("Shop.contend", "java.lang.Thread.join", state="blocked")
        self.assert_most(joins, lambda it: it["waits_for"] == "join")

    def test_the_collector_is_in_the_verdict(self):
        for collector in ("G1", "Parallel", "Serial"):
            with self.subTest(collector):
                recording = self.run_scene("garbage", f"-XX:+Use{collector}GC", "-Xmx400m")
                paused_ns = weight(recording.within("Shop.garbage", waits_for="gc"))
                self.assertAlmostEqual(paused_ns / recording.printed("collecting"), 1, delta=0.25)
                verdict = json.loads(recording.ctl("report", "--json"))["verdict"]["text"]
                self.assertIn("went to garbage collection", verdict)

    def test_a_name_is_true_or_absent_while_classes_are_unloaded(self):
        recording = self.run_scene("unloading")
        self.assertGreater(recording.printed("unloaded"), 50)
        self.check_true_or_absent(recording, r"Made_(\d+)")

    def test_blocked_stacks_agree_with_jstack(self):
        with subprocess.Popen([*self.command, "parked"], stdout=subprocess.PIPE) as java:
            try:
                java.stdout.readline()
                recording = Recording(self, "parked.data", "--pid", str(java.pid), "-d", "200ms")
                dump = subprocess.check_output([self.home / "bin/jstack", str(java.pid)], text=True)
            finally:
                java.kill()
        waits = {"on monitor": "lock", "on lock": "lock", "on queue": "queue"}
        for thread in (*waits, "asleep", "main", "Finalizer"):
            block = next(it for it in dump.split("\n\n") if it.startswith(f'"{thread}"'))
            theirs = [
                (re.sub(r"/0x\w+|/\d+", "", name), int(line or 0))
                for name, line in re.findall(r"\tat (\S+?)\(.*?(?::(\d+))?\)", block)
            ]
            sample = max(recording.within(thread=thread), key=lambda it: it["weight_ns"])
            ours = [(it["function"], it["line"] or 0) for it in script_frames(sample, "java")]
            self.assertEqual(ours[::-1], theirs)
            self.assertEqual(sample["waits_for"], waits.get(thread, sample["waits_for"]))

    def test_methods_rank_as_in_jfr(self):
        events, settings = self.work / "ranking.jfr", self.work / "ranking.jfc"
        settings.write_text(JFR_SETTINGS)
        recording = self.run_scene(
            "ranking", f"-XX:StartFlightRecording=filename={events},settings={settings}"
        )
        reader = [
            self.home / "bin/jfr",
            "print",
            "--stack-depth",
            "64",
            "--events",
            "ExecutionSample",
            events,
        ]
        stacks = subprocess.check_output(reader, text=True).split("jdk.ExecutionSample")
        self.check_ranking(recording, stacks, "Shop.")

    def test_javac_has_whole_stacks(self):
        recording = Recording(self, "javac.data", *COMPILER_RATE, "--", *self.javac)
        self.check_real_program(recording, "com.sun.tools.javac.main.Main.compile")
        # JDK 25 has about ten samples there. One may come as the program ends, and be unreadable.
        barrier = "BarrierSetNMethod::nmethod_stub_entry_barrier(unsigned char**)"
        in_barrier = recording.within(barrier)
        self.assertLessEqual(sum(not sample["complete"] for sample in in_barrier), 2)

    def test_maven_has_whole_stacks(self):
        parts = [f"part{number}" for number in range(100)]
        for part in parts:
            (self.work / part).mkdir()
            (self.work / part / "pom.xml").write_text(POM.format(part, ""))
        modules = "".join(f"<module>{part}</module>" for part in parts)
        (self.work / "pom.xml").write_text(POM.format("all", modules))
        maven = ["mvn", "--offline", "--quiet", f"-Dmaven.repo.local={self.work}/none", "validate"]
        recording = Recording(self, "maven.data", "--", "env", f"JAVA_HOME={self.home}", *maven)
        self.check_real_program(recording, "org.apache.maven.cli.MavenCli.doMain")

    def test_a_short_program_has_frames(self):
        self.check_brief("Shop.brief")

    def test_a_program_that_was_already_waiting_has_frames(self):
        self.check_hung("Shop.hung")

    def test_exports(self):
        self.check_exports("Shop.pause")


class Java11(Debian):
    folder = "java-11"


class Java21(Debian):
    folder = "java-21"

    def test_a_remounted_virtual_thread_says_that_frames_are_missing(self):
        running = self.run_scene("virtual").within("Shop.remounted", "Shop.fibonacci")
        self.assertGreater(weight(running), 50e6)
        self.assert_most(running, lambda it: it.get("cut") == "in-heap")


class Java25(Java21):
    folder = "java-25"


if __name__ == "__main__":
    run_group()
