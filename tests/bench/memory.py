"""What following memory costs, and how its answer compares with heaptrack's."""

import collections
import json
import re
import statistics
import time
from functools import partial
from pathlib import Path

from harness import CTL, WORKLOADS, Command, Row, interleave, measure, recording, running

# A table in memory with an index, which is many small allocations.
SQL = """create table t as with recursive n(i) as (select 1 union all select i + 1 from n limit 1500000)
select i, hex(randomblob(40)) as text from n; create index by_text on t(text);"""
OBJECTS = """import json, time
start = time.monotonic()
for _ in range(20):
    kept = json.loads(json.dumps([{"id": i, "tags": [str(i)] * 3} for i in range(30_000)]))
print("seconds", time.monotonic() - start)"""
BURST_S = 10


def only_faults(work: Path) -> list[Row]:
    """Two copies take turns, and only one is recorded. The hook costs both, so a third is timed too."""
    with running([WORKLOADS / "pages", "on-request"]) as target:

        def seconds(length_s: float) -> float:
            assert target.stdin is not None and target.stdout is not None
            times, end = [], time.monotonic() + length_s
            while time.monotonic() < end:
                print(file=target.stdin, flush=True)
                times.append(float(target.stdout.readline()))
            return statistics.mean(times)

        at_first, later, without = [], [], []
        for _ in range(6):
            before = seconds(1.5)
            with recording(work, target.pid):
                first = seconds(1.5)
            at_first.append(100 * (2 * first / (before + seconds(1.5)) - 1))
            with recording(work, target.pid):
                seconds(BURST_S)
                paced = seconds(3)
            after = seconds(3)
            with recording(work, target.pid, "--no-memory"):
                without.append(100 * (seconds(3) / after - 1))
            later.append(100 * (paced / after - 1))
    return [
        Row("A program that only faults: slowed at first", at_first, "%", at_most=3),
        Row("The same, once the burst is spent", later, "%", at_most=3),
        Row("The same, with --no-memory", without, "%"),
    ]


def allocations(work: Path) -> list[Row]:
    def seconds(*profiler: str | Path) -> float:
        command: Command = [
            "env",
            "PYTHONMALLOC=malloc",
            *profiler,
            "/usr/bin/python3",
            "-c",
            OBJECTS,
        ]
        return float(re.findall(r"^seconds (\S+)", measure(command, work).out, re.M)[0])

    plain, ours, theirs = interleave(
        7,
        seconds,
        partial(seconds, CTL, "record", "--standalone", "--"),
        partial(seconds, "heaptrack", "-o", work / "timed"),
    )
    added = [(a - base) / (b - base) for base, a, b in zip(plain, ours, theirs)]
    return [
        Row("Many allocations: heaptrack's time", [b / a for a, b in zip(plain, theirs)], "×"),
        Row("What perfd adds, to what heaptrack adds", added, "×", at_most=0.1),
    ]


def leaders(work: Path, name: str, command: Command) -> Row:
    """Their leading function is malloc's caller. Ours must have it on the stack of its leader."""
    measure(["heaptrack", "-o", work / name, *command], work)
    flags = ["--flamegraph-cost-type", "peak", "-F", "peak.txt"]
    measure(["heaptrack_print", *flags, next(work.glob(f"{name}.*"))], work)
    measure([CTL, "record", "--standalone", "--", *command], work)
    report = json.loads(measure([CTL, "report", "--view", "memory", "--json"], work).out)
    ours = report["rows"][0]["function"]
    peaks: collections.Counter[bool] = collections.Counter()
    for line in (work / "peak.txt").read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        peaks[ours in stack] += int(count)
    return Row(f"{name}: heaptrack's peak under `{ours}`", [100 * peaks[True] / peaks.total()], "%")


def run(work: Path) -> list[Row]:
    return [
        *only_faults(work),
        *allocations(work),
        leaders(work, "sqlite3", ["sqlite3", ":memory:", SQL]),
    ]
