"""Twenty minutes of continuous capture over 100,000 short processes of 1,000 distinct binaries."""

import time
from pathlib import Path

from distinct_files import write_distinct_copies
from harness import WORKLOADS, Row, continuous, measure, running

MINUTES = 20
PROCESSES = 100_000
BINARIES = 1000


def run(work: Path) -> list[Row]:
    write_distinct_copies(WORKLOADS / "family", [work / f"program{i}" for i in range(BINARIES)])
    readings: list[tuple[float, int]] = []
    with running(["sh"], work) as shell, continuous(work, shell.pid) as service:
        start = time.monotonic()
        for number in range(PROCESSES):
            print(f"./program{number % BINARIES} work 1", file=shell.stdin, flush=True)
            time.sleep(max(0, start + 60 * MINUTES * number / PROCESSES - time.monotonic()))
            if number % (PROCESSES // 100) == 0:
                readings.append((service.memory_mb(), service.open_files()))
        assert "program" in measure(service.ctl("report", "--since", "1m")).out
        history_mb = service.history_bytes() / 2**20

    rows = [Row("History written", [history_mb], "MB")]
    for column, (name, unit) in enumerate((("Memory in all", "MB"), ("Open files", "files"))):
        middle, end = (max(r[column] for r in readings[at : at + 25]) for at in (25, 75))
        rows.append(Row(f"{name}: peak of the last quarter", [end], unit))
        rows.append(Row("The same, to the second quarter's", [end / middle], "×", at_most=1.1))
    return rows
