"""CPU added to each context switch of a pinned pipe ping-pong, and delay added to a resume."""

import time
from pathlib import Path

from harness import CTL, WORKLOADS, Command, Row, cpu_s, measure, running
from slices import BLOCKS, Load, Profiler, Tally, compare, perfd, run_slice, steady_load

ROUNDS = 300
FIXED_RATE = ("--max-overhead", "100")


def added_ns(profiled: Tally, without: Tally) -> float:
    """The players' extra time, and all of the profiler's. On the players' CPU that counts twice."""
    spent_s = profiled.seconds + profiled.profiler_cpu_s
    return 1e9 * (spent_s / profiled.count - 1 / without.rate)


def offcputime_ns(load: Load) -> float:
    """It cannot be paused, so this is against slices just before and after."""
    profiled, without = Tally(), Tally()
    run_slice(load, Profiler(), without)
    with running(["/usr/sbin/offcputime", "-p", str(load.pid)]) as peer:
        time.sleep(0.7)
        assert peer.poll() is None, "offcputime did not start"
        start_s = cpu_s(peer.pid)
        for _ in range(4):
            run_slice(load, Profiler(), profiled)
        profiled.profiler_cpu_s = cpu_s(peer.pid) - start_s
    run_slice(load, Profiler(), without)
    return added_ns(profiled, without)


def perfd_ns(work: Path, load: Load, mode: str, *flags: str) -> list[float]:
    with perfd(work, load.pid, mode, *flags) as profiler:
        return [added_ns(*block) for block in compare(load, {mode: profiler}, ROUNDS)[mode]]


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
    with steady_load(work, 0, "ping-pong") as load:
        peer = Row(
            "CPU added per switch: `offcputime`",
            [offcputime_ns(load) for _ in range(BLOCKS)],
            "ns",
            by_mean=True,
        )
        control = [added_ns(*block) for block in compare(load, {"": Profiler()}, ROUNDS)[""]]
        logged = perfd_ns(work, load, "record", "--frequency", "99", *FIXED_RATE)
        record = perfd_ns(work, load, "record")
        always_on = perfd_ns(work, load, "continuous")

    def rows(name: str, values: list[float], target: float | None, chart: str) -> list[Row]:
        to_peer = [value / peer.figure for value in values]
        label = f"Context switch, {chart} / offcputime"
        return [
            Row(f"CPU added per switch: {name}", values, "ns", by_mean=True),
            Row("The same, to `offcputime`'s", to_peer, "×", target, chart=label, by_mean=True),
        ]

    return [
        peer,
        Row("CPU added per switch: control", control, "ns", by_mean=True),
        *rows("`record -F 99`, with the budget off", logged, 1 / 8, "record of every switch"),
        *rows("`record`", record, None, "record"),
        *rows("continuous", always_on, 1 / 50, "continuous"),
        *resume_delay(work, 1),
        *resume_delay(work, 200),
    ]
