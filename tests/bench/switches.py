"""CPU added to each context switch of a pinned pipe ping-pong, and delay added to a resume."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from harness import CTL, WORKLOADS, Command, Row, continuous, cpu_s, interleave, measure
from harness import ratios, recording, running

ROUNDS = 21
MATCHES = 15
VOLLEYS = 4_000
FIXED_RATE = ("--max-overhead", "100")  # a budget would shed the very hooks being measured

# Attaches to a pid, and gives its own.
Profiler = Callable[[int], AbstractContextManager[int]]


@contextmanager
def offcputime(pid: int) -> Iterator[int]:
    with running(["/usr/sbin/offcputime", "-p", str(pid)]) as peer:
        time.sleep(1)
        assert peer.poll() is None, "offcputime did not start"
        yield peer.pid


@contextmanager
def continuous_pid(work: Path, pid: int) -> Iterator[int]:
    with continuous(work, pid, *FIXED_RATE) as service:
        yield service.pid


def added_ns(profiler: Profiler) -> float:
    """The players' extra time and all of the profiler's, against matches just before and after."""
    with running([WORKLOADS / "ping_pong", "on-request", str(VOLLEYS)]) as players:

        def match() -> float:
            assert players.stdin is not None and players.stdout is not None
            print(file=players.stdin, flush=True)
            return float(players.stdout.readline().split()[1])

        def typical() -> float:
            return statistics.median(match() for _ in range(MATCHES))

        before = typical()
        with profiler(players.pid) as pid:
            start_s = cpu_s(pid)
            profiled = typical()
            own_ns = (cpu_s(pid) - start_s) * 1e9 / (MATCHES * 2 * VOLLEYS)
        return profiled + own_ns - (before + typical()) / 2


def resume_delay(work: Path, stack_kb: int) -> list[Row]:
    workload: Command = [WORKLOADS / "ping_pong", "hand-over", str(stack_kb)]
    record: Command = [CTL, "record", "--standalone", "-q", "-F", "2000", *FIXED_RATE, "--"]
    medians, tails = [], []
    for _ in range(3):
        plain = measure(workload).out.split()
        profiled = measure([*record, *workload], work).out.split()
        medians.append((int(profiled[1]) - int(plain[1])) / 1000)
        tails.append((int(profiled[3]) - int(plain[3])) / 1000)
    name = f"Delay added to a captured wake-up and resume, {stack_kb} KB stacks"
    return [Row(f"{name}: median", medians, "µs"), Row(f"{name}: 99.9th percentile", tails, "µs")]


def run(work: Path) -> list[Row]:
    peer, record, unlogged, always_on = interleave(
        ROUNDS,
        partial(added_ns, offcputime),
        partial(added_ns, lambda pid: recording(work, pid, "-F", "99", *FIXED_RATE)),
        partial(added_ns, lambda pid: recording(work, pid, "-F", "99", "--no-wakers", *FIXED_RATE)),
        partial(added_ns, partial(continuous_pid, work)),
    )
    return [
        Row("CPU added per switch: `offcputime`", peer, "ns"),
        Row("CPU added per switch: `record -F 99`, with wakers", record, "ns"),
        Row(
            "The same, to `offcputime`'s",
            ratios(record, peer),
            "×",
            at_most=1 / 6,
            chart="Context switch, record / offcputime",
        ),
        Row("CPU added per switch: the same, with neither wakers nor their log", unlogged, "ns"),
        Row("With both, to with neither", ratios(record, unlogged), "×", at_most=1.2),
        Row("CPU added per switch: continuous", always_on, "ns"),
        Row(
            "The same, to `offcputime`'s",
            ratios(always_on, peer),
            "×",
            at_most=1 / 20,
            chart="Context switch, continuous / offcputime",
        ),
        *resume_delay(work, 1),
        *resume_delay(work, 200),
    ]
