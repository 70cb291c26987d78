"""Each machine reads, names and ships the other's recording, and runs its own tarball."""

import json
import os
import subprocess
import tarfile
import unittest
from pathlib import Path

import clickhouse
from ctl_case import BUILD, CtlCase, require

SOURCE = Path(__file__).resolve().parents[3]
FIXTURES = SOURCE / "tests/stacks/fixtures"
X86 = SOURCE / "build/bin/perfd-ctl"
ARM = BUILD / "bin/perfd-ctl"
RECORD = ["record", "--standalone", "-F", "99", "--max-overhead", "100"]

require(os.geteuid() == 0 and X86.exists(), "needs root, and scripts/build")


class Exchange(CtlCase):
    @classmethod
    def run_here(cls, *words):
        return subprocess.check_output(words, cwd=cls.work, text=True)

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        (cls.work / "debug").mkdir()
        for name, tools in ("x86", ""), ("arm", "aarch64-linux-gnu-"):
            flags = ["-O2", "-g", "-DWAIT_US=500000", "-static", "-Wl,--build-id"]
            cls.run_here(f"{tools}gcc", *flags, FIXTURES / "chain.c", "-o", f"debug/{name}")
            cls.run_here(f"{tools}strip", f"debug/{name}", "-o", name)
        cls.run_here(X86, *RECORD, "-o", "x86.data", "--", "./x86")
        with tarfile.open(
            cls.run_here(SOURCE / "packaging/build-tarball", BUILD, ".").strip()
        ) as it:
            it.extractall(cls.work / "root")
        (cls.work / "arm").rename(cls.work / "root/arm")
        ctl = next((cls.work / "root").glob("*/bin/perfd-ctl")).relative_to(cls.work / "root")
        script = f"""{SOURCE}/tests/roots/enter root /{ctl} {" ".join(RECORD)} -o arm.data -- /arm
            {ARM} symbolize x86.data --debug-dir debug -o x86-named.data"""
        shown = ["--show", SOURCE, "--show", BUILD, "--share", cls.work]
        cls.run_here(SOURCE / "tests/guest/run", "--arm64", *shown, "--", "sh", "-ec", script)
        cls.run_here(
            X86, "symbolize", "root/arm.data", "--debug-dir", "debug", "-o", "arm-named.data"
        )
        root = cls.run_here(SOURCE / "scripts/make-root", "arm64").strip()
        cls.readers = {"arm-named.data": [X86], "x86-named.data": ["qemu-aarch64", "-L", root, ARM]}

    def sleep_in(self, *command):
        lines = self.run_here(*command, "--format", "jsonl").splitlines()
        sample = max(map(json.loads, lines), key=lambda it: it["weight_ns"])
        self.assertAlmostEqual(sample["weight_ns"], 0.5e9, delta=0.1e9)
        return [
            (it["function"], it["line"]) for it in sample["frames"] if "chain" in str(it["file"])
        ]

    def test_they_have_no_names_at_first(self):
        for path in "x86.data", "root/arm.data":
            self.assertEqual(self.sleep_in(X86, "export", path), [])

    def test_the_other_machine_names_reads_and_ships_it(self):
        calls = [("main", 33), ("outer", 28), ("middle", 18), ("inlined", 11), ("inner", 7)]
        with clickhouse.cluster(self.work / "fleet", 1) as (server,):
            self.run_here(X86, "fleet", "init", server.url)
            for path, reader in self.readers.items():
                with self.subTest(path):
                    self.assertEqual(self.sleep_in(*reader, "export", path), calls)
                    self.run_here(*reader, "ship", "--clickhouse", server.url, path)
                    fleet = ["--fleet", server.url, "--since", "1h", "--process", path[:3]]
                    self.assertEqual(self.sleep_in(X86, "export", *fleet), calls)


if __name__ == "__main__":
    unittest.main(verbosity=2)
