"""How true a minute of history is, while the scheduler's hooks work part-time."""

import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import WORKLOADS, Command, Row, continuous, measure, running

RUNS = 8
MINUTE_NS = 60e9


def errors(work: Path, cpu: int) -> tuple[list[float], float, float]:
    """Of each wait's share, in points; and of the threads' sum and the stall, in percent."""
    script: Command = [
        "sh",
        "-c",
        'read _; "$0" steadily 60000; echo; read _',
        WORKLOADS / "chatter",
    ]
    own = Path(tempfile.mkdtemp(dir=work))
    with running(["taskset", "-c", str(cpu), *script]) as parent:
        assert parent.stdin is not None and parent.stdout is not None
        with continuous(own, parent.pid) as service:
            print(file=parent.stdin, flush=True)
            lines = (line.split() for line in iter(parent.stdout.readline, "\n"))
            clocks = {name: int(value) for name, value in lines}
            functions, threads = (
                json.loads(measure(service.ctl("report", "--since=5m", "--json", view)).out)
                for view in ("--view=functions", "--view=threads")
            )
    assert functions["quality"]["part_time_ns"] > 0.9 * MINUTE_NS
    sampled = {row["name"].partition("(")[0]: row["total_ns"] for row in functions["rows"]}
    elapsed = {f"elapsed:{row['tid']}": row["elapsed_ns"] for row in threads["rows"]}
    waits = [name for name in clocks if name not in elapsed and name != "Stall"]
    return (
        [100 * abs(sampled[name] - clocks[name]) / MINUTE_NS for name in waits],
        max(100 * abs(elapsed[name] / clocks[name] - 1) for name in clocks if name in elapsed),
        100 * abs(sampled["Stall"] / clocks["Stall"] - 1),
    )


def run(work: Path) -> list[Row]:
    cpus = sorted(os.sched_getaffinity(0))[:RUNS]
    runs: list[tuple[list[float], float, float]] = []
    with ThreadPoolExecutor(len(cpus)) as pool:
        while len(runs) < RUNS:
            runs += pool.map(lambda cpu: errors(work, cpu), cpus)
    shares = [error for of_run, _, _ in runs for error in of_run]
    within = sum(error <= 2 for error in shares) / len(shares)
    return [
        Row("The error in a wait's share", shares, "points", 2),
        Row("The worst of those", [max(shares)], "points", 2),
        Row("Those within 2 points", [100 * within], "%"),
        Row("The worst error in a thread's total", [max(each[1] for each in runs)], "%", 1),
        Row("The worst error in a stall of 1 s", [max(each[2] for each in runs)], "%"),
    ]
