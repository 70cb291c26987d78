"""The budget beside a fixed rate, on 500 threads with 60 KB stacks that wake 20 times a second."""

import json
from pathlib import Path

from harness import CTL, WORKLOADS, Row, measure

SECONDS = 20


def crowd(work: Path, name: str, max_overhead: str, target: float | None) -> list[Row]:
    flags = ["--standalone", "-q", "--max-overhead", max_overhead]
    out = measure(
        [CTL, "record", *flags, "--", WORKLOADS / "timing", "crowd", f"{SECONDS}000"], work
    ).out
    clocks = {"NapLong": 0, "NapShort": 0}
    for line in out.splitlines():
        clocks[line.split()[0]] += int(line.split()[1])
    report = json.loads(measure([CTL, "report", "--view", "functions", "--json"], work).out)
    sampled = {row["name"].partition("(")[0]: row["total_ns"] for row in report["rows"]}
    share = sampled["NapLong"] / (sampled["NapLong"] + sampled["NapShort"])
    error = abs(share - clocks["NapLong"] / sum(clocks.values()))
    return [
        Row(f"{name}: overhead", [100 * report["quality"]["overhead_fraction"]], "%", target),
        Row(f"{name}: error in a function's share", [100 * error], "points", at_most=3),
    ]


def run(work: Path) -> list[Row]:
    return [
        *crowd(work, "Fixed 997 Hz", "100", None),
        *crowd(work, "Budget of 3%", "3", 3),
        *crowd(work, "Budget of 1%", "1", 1),
    ]
