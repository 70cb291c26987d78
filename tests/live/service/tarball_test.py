"""The tarball, in a root that has nothing else."""

import os
import subprocess
import tarfile
import unittest
from pathlib import Path

from ctl_case import BUILD, CtlCase, require

require(os.geteuid() == 0, "loading probes needs root")

SOURCE = Path(__file__).resolve().parents[3]
NAP = "#include <unistd.h>\nint main(void) { return usleep(300000) != 0; }"


class Tarball(CtlCase):
    def test_it_records_and_names_with_no_shell_and_no_libraries(self):
        packed = subprocess.check_output([SOURCE / "packaging/build-tarball", BUILD, self.work])
        root = self.work / "root"
        with tarfile.open(packed.decode().strip()) as tarball:
            tarball.extractall(root)
        ctl = "/" + str(next(root.glob("*/bin/perfd-ctl")).relative_to(root))
        compiler = ["cc", "-g", "-static", "-x", "c", "-", "-o", root / "nap"]
        subprocess.run(compiler, input=NAP, text=True, check=True)

        def inside(*words):
            command = [SOURCE / "tests/roots/enter", root, ctl, *words]
            return subprocess.check_output(command, text=True)

        self.assertNotIn("cannot capture", inside("status", "--standalone"))
        inside("record", "--", "/nap")
        self.assertRegex(inside("report"), r"sleeping in main")
        self.assertIn("<stdin>:2", inside("report", "--view", "mine"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
