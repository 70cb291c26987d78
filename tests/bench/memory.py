"""What following memory costs. Whether its answer is heaptrack's is a live test."""

import re
import statistics
import time
from functools import partial
from pathlib import Path

from footprint import watch
from harness import (
    CTL,
    WORKLOADS,
    Row,
    interleave,
    measure,
    percent_slower,
    ratios,
    recording,
    running,
)

OBJECTS = """import json, time
start = time.monotonic()
for _ in range(20):
    kept = json.loads(json.dumps([{"id": i, "tags": [str(i)] * 3} for i in range(30_000)]))
print("seconds", time.monotonic() - start)"""


def only_faults(work: Path) -> list[Row]:
    with running([WORKLOADS / "pages", "on-request"]) as target:

        def seconds() -> float:
            assert target.stdin is not None and target.stdout is not None
            print(file=target.stdin, flush=True)
            return float(target.stdout.readline())

        def mean_s(length_s: float) -> float:
            times, end = [], time.monotonic() + length_s
            while time.monotonic() < end:
                times.append(seconds())
            return statistics.mean(times)

        # The probe comes and goes, so the quickest run would be one without it.
        paced, control = [], []
        for _ in range(12):
            before = mean_s(3)
            with recording(work, target.pid):
                inside = mean_s(10)
            after = mean_s(3)
            paced.append(100 * (2 * inside / (before + after) - 1))
            control.append(100 * (after / before - 1))
        capture = partial(recording, work, target.pid, "--max-overhead", "100")
        attached = percent_slower(seconds, capture)
        without = percent_slower(seconds, partial(capture, "--no-memory"))
    with running([WORKLOADS / "pages", "churning"]) as target:
        cores, _, grown = watch(work, target.pid)
    return [
        Row("A program that only faults: slowed over a recording of 10 s", paced, "%", at_most=3),
        Row("The same, after that recording beside before it", control, "%"),
        Row("The same, while the probe is attached", attached, "%", at_most=3),
        Row("The same, with --no-memory", without, "%"),
        Row("The same, continuous: CPU", [100 * cores / 2], "% of two cores", at_most=1),
        Row("The same, continuous: history", [grown * 86400 / 2**20], "MB a day"),
    ]


def allocations(work: Path) -> list[Row]:
    def seconds(*profiler: str | Path) -> float:
        command = ["env", "PYTHONMALLOC=malloc", *profiler, "/usr/bin/python3", "-c", OBJECTS]
        return float(re.findall(r"^seconds (\S+)", measure(command, work).out, re.M)[0])

    plain, ours, theirs = interleave(
        7,
        seconds,
        partial(seconds, CTL, "record", "--standalone", "--"),
        partial(seconds, "heaptrack", "-o", work / "timed"),
    )
    added = [(a - base) / (b - base) for base, a, b in zip(plain, ours, theirs)]
    return [
        Row("Many allocations: the time under heaptrack", ratios(theirs, plain), "×"),
        Row("What perfd adds, to what heaptrack adds", added, "×", at_most=0.1),
    ]


def run(work: Path) -> list[Row]:
    return only_faults(work) + allocations(work)
