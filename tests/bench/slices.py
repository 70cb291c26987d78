"""Compares a steady load's throughput with and without profilers, in many short slices.

The machine's speed changes for seconds at a time, so each round gives every profiler one slice, in
a random order, beside a slice with none. A slice lasts until the profiler has done its work.
"""

import mmap
import os
import random
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, WORKLOADS, Command, children_of, cpu_s, running, wait_until

SLICE_S = 0.05
BLOCKS = 20


class Profiler:
    """This one is none at all."""

    def turn(self, on: bool) -> bool:
        """True if it had work to finish first."""
        return False

    def cpu_s(self) -> float:
        return 0


class Controlled(Profiler):
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process

    def turn(self, on: bool) -> bool:
        assert self.process.stdin is not None and self.process.stdout is not None
        print("enable" if on else "disable", file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert "ack" in answer
        return "late" in answer

    def cpu_s(self) -> float:
        return cpu_s(self.process.pid)


@contextmanager
def controlled(command: Command, warm_up_s: float) -> Iterator[Profiler]:
    """Off, after it has had time to read the target's files."""
    with running(command) as process:
        profiler = Controlled(process)
        profiler.turn(True)
        time.sleep(warm_up_s)
        profiler.turn(False)
        yield profiler


@contextmanager
def perfd(work: Path, pid: int, mode: str, *flags: str) -> Iterator[Profiler]:
    """Flags are the daemon's, and for the mode `record` they follow its defaults."""
    defaults = ["--frequency", "997", "--max-overhead", "3", "--wakers"] * (mode == "record")
    program: Command = [BUILD / "tests/bin/sliced_capture", mode, BUILD / "bin/perfd-object"]
    scope: Command = [work / f"{mode}.data", "--scope-pid", str(pid)]
    with controlled([*program, *scope, *defaults, *flags], 4 if defaults else 12) as profiler:
        yield profiler


@contextmanager
def perf(work: Path, pid: int, hertz: int) -> Iterator[Profiler]:
    pids = ",".join(map(str, [pid, *children_of(pid)]))
    flags: Command = ["-q", "-g", "-F", str(hertz), "-p", pids, "-o", work / f"perf{hertz}.data"]
    with controlled(["perf", "record", "--no-buildid", "--control", "fd:0,1", *flags], 1) as peer:
        yield peer


@dataclass(frozen=True)
class Load:
    pid: int
    counter: mmap.mmap

    def count(self) -> int:
        return int.from_bytes(self.counter[:8], "little")


@contextmanager
def steady_load(work: Path, cpu: int, *arguments: str | Path) -> Iterator[Load]:
    path = work / "counter"
    path.write_bytes(bytes(8))
    command: Command = ["taskset", "-c", str(cpu), WORKLOADS / "steady_load", path, *arguments]
    with path.open("rb") as file, running(command) as process:
        load = Load(process.pid, mmap.mmap(file.fileno(), 8, prot=mmap.PROT_READ))
        wait_until(lambda: load.count() > 1000)
        yield load


@dataclass
class Tally:
    count: int = 0
    seconds: float = 0
    profiler_cpu_s: float = 0

    @property
    def rate(self) -> float:
        return self.count / self.seconds


def run_slice(load: Load, profiler: Profiler, tally: Tally) -> None:
    profiler.turn(True)
    count, start = load.count(), time.monotonic()
    time.sleep(SLICE_S)
    end_count, end = load.count(), time.monotonic()
    if profiler.turn(False):
        end_count, end = load.count(), time.monotonic()
    tally.count += end_count - count
    tally.seconds += end - start


def compare(
    load: Load, profilers: Mapping[str, Profiler], rounds: int
) -> dict[str, list[tuple[Tally, Tally]]]:
    """For each profiler, and each block of rounds: its slices, and those with none."""
    results: dict[str, list[tuple[Tally, Tally]]] = {name: [] for name in profilers}
    shuffler = random.Random(os.getpid())
    for _ in range(BLOCKS):
        without = Tally()
        tallies = {name: Tally(profiler_cpu_s=-each.cpu_s()) for name, each in profilers.items()}
        turns = [(Profiler(), without), *((profilers[name], tallies[name]) for name in profilers)]
        for _ in range(rounds // BLOCKS):
            for profiler, tally in shuffler.sample(turns, len(turns)):
                run_slice(load, profiler, tally)
        for name, tally in tallies.items():
            tally.profiler_cpu_s += profilers[name].cpu_s()
            results[name].append((tally, without))
    return results


def percent_lost(blocks: Sequence[tuple[Tally, Tally]]) -> list[float]:
    return [100 * (1 - profiled.rate / without.rate) for profiled, without in blocks]
