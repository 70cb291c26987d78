"""JavaScript's frames, with no flags."""

import json
import os
import subprocess

from scenes import COMPILER_RATE, PROGRAMS, Recording, ScriptCase, functions, run_group, weight

SCENES = "größe_λ deep inlining hashing addon worker"


class System(ScriptCase):
    kind = "javascript"
    script = PROGRAMS / "shop.js"
    # Each keeps all code in one tier.
    tiers = {"interpreted": ["--jitless"], "baseline": ["--always-sparkplug", "--no-opt"]}

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        os.environ["ADDON"] = addon = str(cls.work / "addon.node")
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", PROGRAMS / "addon.c", "-o", addon], check=True
        )
        cls.node = cls.program("bin/node")
        cls.command = [*cls.node, cls.script]
        cls.record(SCENES)

    def run_scene(self, scene, *flags):
        """Another follows it, since Node frees its code as it exits."""
        command = [*self.node, *flags, self.script, scene, "linger"]
        return Recording(self, "scene.data", "--", *command)

    def test_computing_and_waiting_are_on_their_lines(self):
        self.check_halves("halves", "compute", "pause")
        self.check_no_advice()

    def test_every_tier_has_lines(self):
        calls = ["halves #call_compute", "compute #compute", "spin", "fibonacci #fibonacci"]
        for tier, flags in self.tiers.items():
            with self.subTest(tier):
                running = self.run_scene("halves", *flags).within("fibonacci", state="running")
                self.assertGreater(weight(running), 200e6)
                self.assert_most(running, lambda it: self.has_calls(it, calls))

    def test_names_need_not_be_ascii(self):
        self.assert_calls("größe_λ #unicode", "spin")

    def test_a_modules_url_is_given_as_a_path(self):
        module = self.work / "my shöp 100%.mjs"
        module.write_text(
            "function nap() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300); }"
            "\nnap();\nsetTimeout(() => {}, 200);\n"
        )
        samples = Recording(self, "module.data", "--", *self.node, module).within("nap")
        files = {at["file"] for it in samples for at in it["frames"] if at["function"] == "nap"}
        self.assertEqual(files, {str(module)})

    def test_deep_recursion_is_whole(self):
        self.assert_calls("deep", *["descend"] * 301, "spin")

    def test_inlined_functions_are_frames(self):
        samples = self.scenes.within("inlining", "fibonacci", state="running")
        calls = ["outer #outer", "middle #middle", "inner #inner", "fibonacci"]
        self.assertGreater(weight(samples), 50e6)
        self.assert_most(samples, lambda it: self.has_calls(it, calls))
        inlined = [
            it
            for it in samples
            if any(at["inlined"] and at["function"] == "middle" for at in it["frames"])
        ]
        self.assertGreater(weight(inlined), weight(samples) / 2)

    def test_a_library_without_frame_pointers_is_under_its_caller(self):
        self.assert_calls("hashing", "digest #digest")
        hashing = [it for it in self.scenes.samples if "SHA256_Update" in functions(it)]
        self.assert_most(hashing, lambda it: self.has_calls(it, ["digest #digest"]))

    def test_an_addon_is_between_its_caller_and_its_callback(self):
        order = ["addon", "through_c", "calledBack"]
        sample = self.assert_calls("addon #addon", "calledBack #called_back", "spin")
        self.assertEqual([name for name in functions(sample) if name in order], order)

    def test_a_worker_has_frames(self):
        sample = self.assert_calls("inWorker #worker", "spin")
        self.assertNotEqual(sample["tid"], sample["pid"])

    def test_the_collector_is_a_cause(self):
        recording = self.run_scene("garbage")
        rows = json.loads(recording.ctl("report", "--view", "path", "--json"))["rows"]
        self.assertIn("garbage collection", " ".join(row["name"] for row in rows[:3]))
        collecting = recording.export("--focus", "Heap::CollectGarbage", "--on-cpu")
        self.assert_most(collecting, lambda it: "garbage" in functions(it), 0.7)

    def test_a_name_is_true_or_absent_while_code_is_moved_and_freed(self):
        recording = self.run_scene("churn", "--expose-gc", "--compact-on-every-full-gc")
        self.check_true_or_absent(recording, r"made_(\d+)")

    def test_functions_rank_as_in_its_own_profiler(self):
        recording = self.run_scene("ranking", "--cpu-prof", "--cpu-prof-name=ranking.json")
        profile = json.loads((self.work / "ranking.json").read_text())
        stacks = {profile["nodes"][0]["id"]: []}
        for node in profile["nodes"]:  # a parent comes before its children
            stacks[node["id"]].append(node["callFrame"]["functionName"])
            stacks.update({child: list(stacks[node["id"]]) for child in node.get("children", [])})
        self.check_ranking(recording, [stacks[node] for node in profile["samples"]])

    def test_tsc_has_whole_stacks(self):
        (self.work / "shop.ts").write_text("export const prices = new Map<string, number>();")
        tsc = ["/usr/share/nodejs/typescript/lib/tsc.js", "--target", "es2020", "shop.ts"]
        recording = Recording(self, "tsc.data", *COMPILER_RATE, "--", *self.node, *tsc)
        self.check_real_program(recording, "executeCommandLine")

    def test_a_short_script_has_frames(self):
        self.check_brief("brief")

    def test_a_script_that_was_already_waiting_has_frames(self):
        self.check_hung("hung")

    def test_views(self):
        self.check_views("pause", "Atomics.wait")

    def test_exports(self):
        self.check_exports("pause")


class Node18(System):
    folder = "debian-12"


class Node20(System):
    folder = "node-20"


class Node22(System):
    folder = "node-22"


class Node24(System):
    folder = "node-24"
    tiers = {**System.tiers, "baseline": [*System.tiers["baseline"], "--no-maglev"]}

    def test_the_middle_tier_has_its_callers_lines(self):
        running = self.run_scene("inlining", "--no-turbofan").within("inlining", "fibonacci")
        calls = ["outer #outer", "middle #middle", "inner #inner", "fibonacci"]
        self.assertGreater(weight(running), 50e6)
        self.assert_most(running, lambda it: self.has_calls(it, calls), 0.9)


if __name__ == "__main__":
    run_group()
