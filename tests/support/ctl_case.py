"""What the tests that drive perfd-ctl from Python share. CTest sets PERFD_BUILD_DIR."""

import collections
import json
import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

BUILD = Path(os.environ.get("PERFD_BUILD_DIR", Path(__file__).parents[2] / "build")).resolve()
CTL = BUILD / "bin/perfd-ctl"

Word = str | Path


def require(condition: object, reason: str) -> None:
    """Skips a whole test program. In CI, where all must run, fails it instead."""
    if not condition:
        print(reason)
        sys.exit(1 if "CI" in os.environ else 77)


def minutes_ago(minutes: int) -> int:
    """The start of that minute, in Unix seconds."""
    return (int(time.time()) // 60 - minutes) * 60


class CtlCase(unittest.TestCase):
    work: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.work = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        os.environ.update(XDG_STATE_HOME=str(cls.work / "state"), no_proxy="*")

    @classmethod
    def run_ctl(cls, *words: Word) -> "subprocess.CompletedProcess[str]":
        return subprocess.run([CTL, *words], cwd=cls.work, capture_output=True, text=True)

    @classmethod
    def ctl(cls, *words: Word) -> str:
        """The output of a command that must succeed."""
        result = cls.run_ctl(*words)
        assert result.returncode == 0, f"{words}: {result.stderr}"
        return result.stdout

    @classmethod
    def recording(cls, name: str, text: str, start_seconds: int, *kind: str) -> Path:
        """See text_recording.h for the text."""
        command: list[Word] = [BUILD / "tests/bin/write_recording", str(start_seconds), *kind]
        (cls.work / name).write_bytes(subprocess.check_output(command, input=text.encode()))
        return cls.work / name

    def assert_fails(self, remedy: str, *words: Word, status: int = 1) -> str:
        """It must say so in one line."""
        result = self.run_ctl(*words)
        self.assertEqual((result.returncode, result.stderr.count("\n")), (status, 1), result.stderr)
        self.assertIn(remedy, result.stderr)
        return result.stderr

    def totals(self, *source: Word) -> collections.Counter[object]:
        """Nanoseconds by all that the fleet keeps of a sample."""
        totals: collections.Counter[object] = collections.Counter()
        for line in self.ctl("export", "--format", "jsonl", *source).split("\n")[:-1]:
            sample = json.loads(line)
            fields = ["function", "file", "line", "module", "kind", "inlined"]
            frames = tuple(tuple(frame[field] for field in fields) for frame in sample["frames"])
            key = tuple(
                sample.get(field) for field in ["host", "process", "state", "reason", "cut"]
            )
            totals[key + frames] += sample["weight_ns"]
        return totals
