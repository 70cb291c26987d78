"""What benchmarks share. Each other module here has `run(work: Path) -> list[Row]`."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
PERFD = BUILD / "bin/perfd"
CTL = BUILD / "bin/perfd-ctl"
WORKLOADS = BUILD / "tests/workloads"

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Row:
    """One measure: a value from each round. The target, if any, bounds their median."""

    name: str
    values: Sequence[float]
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.values)


@dataclass(frozen=True)
class Usage:
    """The cost of a command and of all the descendants that it waited for."""

    wall_s: float
    cpu_s: float
    peak_mb: float
    out: str


def measure(command: Command, cwd: Path | None = None) -> Usage:
    """Runs a command that must succeed."""
    start = time.monotonic()
    with open(os.memfd_create("errors"), "w+") as errors, subprocess.Popen(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=errors, text=True, errors="replace"
    ) as child:
        assert child.stdout is not None
        out = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            errors.seek(0)
            raise RuntimeError(f"{command} exited with {child.returncode}: {errors.read()}")
    wall_s = time.monotonic() - start
    return Usage(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, out)


def interleave(rounds: int, *trials: Callable[[], float]) -> list[list[float]]:
    """Each trial's results. The order rotates, so that drift in the machine favours none."""
    results: list[list[float]] = [[] for _ in trials]
    for turn in range(rounds):
        for step in range(len(trials)):
            which = (turn + step) % len(trials)
            results[which].append(trials[which]())
    return results


def ratios(ours: Sequence[float], theirs: Sequence[float]) -> list[float]:
    return [a / b for a, b in zip(ours, theirs, strict=True)]
