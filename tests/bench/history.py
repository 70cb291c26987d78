"""Queries of a full history: seven days and 1 GB of a made-up machine, from a real daemon."""

import json
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import BUILD, Daemon, Row, Usage, cpu_s, daemon, measure

WEEK_MINUTES = 7 * 24 * 60
PROCESSES = ["server", "service3", "daemon7", "cc1plus", "backup"]
ROUNDS = 3


@contextmanager
def serving(work: Path, minutes: int) -> Iterator[Daemon]:
    """A daemon with this much history, once it has built all the roll-ups."""
    state = work / f"state-{minutes}"
    (state / "history").mkdir(parents=True)
    measure([BUILD / "tests/bin/synthetic_history", str(minutes), state / "history"])
    with daemon(work, "--retain", "8d", "--max-disk", "2G", state=state) as started:
        wait_for_roll_ups(started)
        yield started


def history_status(started: Daemon) -> dict[str, int]:
    status: dict[str, int] = json.loads(measure(started.ctl("status", "--json")).out)["history"]
    return status


def wait_for_roll_ups(started: Daemon) -> None:
    used_s = -1.0
    while history_status(started)["segments_without_roll_up"] or cpu_s(started.pid) > used_s + 0.1:
        used_s = cpu_s(started.pid)
        time.sleep(2)


def worst(started: Daemon, *queries: list[str]) -> tuple[list[float], list[float]]:
    """The seconds of the slowest report in each round, and the megabytes of the largest."""
    rounds: list[list[Usage]] = [
        [measure(started.ctl("report", *query)) for query in queries] for _ in range(ROUNDS)
    ]
    return (
        [max(usage.wall_s for usage in usages) for usages in rounds],
        [max(usage.peak_mb for usage in usages) for usages in rounds],
    )


def refusal_s(started: Daemon) -> float:
    start = time.monotonic()
    command = started.ctl("report", "--since", "8d", "--view", "timeline")
    refused = subprocess.run(command, capture_output=True, text=True, check=False)
    assert refused.returncode == 1 and "--since" in refused.stderr, refused.stderr
    return time.monotonic() - start


def worst_error_points(started: Daemon) -> float:
    """How far roll-ups put any function's share of one program's week from the exact one."""

    def shares(*flags: str) -> dict[str, float]:
        query = ["--since", "8d", "--process", "server", "--view", "functions", "--json"]
        report = json.loads(measure(started.ctl("report", *query, *flags)).out)
        return {row["name"]: row["total_ns"] / report["selected_ns"] for row in report["rows"]}

    quick, exact = shares(), shares("--exact")
    return 100 * max(abs(share - quick.get(name, 0)) for name, share in exact.items())


def daemon_peak_mb(started: Daemon) -> float:
    status = Path(f"/proc/{started.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


def run(work: Path) -> list[Row]:
    week = ["--since", "8d"]
    with serving(work, WEEK_MINUTES // 10) as started:
        _, tenth_mb = worst(started, week)
    with serving(work, WEEK_MINUTES) as started:
        building_s = cpu_s(started.pid)
        status = history_status(started)
        segment_bytes = status["size_bytes"] - status["roll_up_bytes"]
        one_s, one_mb = worst(started, *([*week, "--process", name] for name in PROCESSES))
        ages = range(20, WEEK_MINUTES, 1999)
        ten_s, ten_mb = worst(
            started, *(["--since", f"{age}m", "--until", f"{age - 10}m"] for age in ages)
        )
        week_s, week_mb = worst(started, week)
        _, other_mb = worst(started, *(["--since", age] for age in ("1h", "2h", "6h", "1d", "3d")))
        largest_mb = [max(sizes) for sizes in zip(one_mb, ten_mb, week_mb, other_mb, strict=True)]
        growth = [all_mb / part_mb for all_mb, part_mb in zip(week_mb, tenth_mb, strict=True)]
        saved = measure(started.ctl("record", *week, "-o", work / "week.data"))
        return [
            Row("History of seven days", [segment_bytes / 1e6], "MB", at_least=1000),
            Row("Its roll-ups", [100 * status["roll_up_bytes"] / segment_bytes], "%"),
            Row("CPU to build them all", [building_s], "s"),
            Row("Daemon's peak memory meanwhile", [daemon_peak_mb(started)], "MB"),
            Row("One process's week, the slowest of five", one_s, "s", at_most=1),
            Row("Ten minutes of everything, the slowest of six", ten_s, "s", at_most=1),
            Row("The whole week", week_s, "s", at_most=3),
            Row("Largest report, from ten minutes to the week", largest_mb, "MB", at_most=200),
            Row("Memory for ten times the history", growth, "×", at_most=2),
            Row("Refusal of the week's timeline", [refusal_s(started)], "s"),
            Row("Worst error in a function's share", [worst_error_points(started)], "points"),
            Row(
                "Memory to save the week with `record --since`", [saved.peak_mb], "MB", at_most=200
            ),
        ]
