"""What recording adds to an operation of 1 ms, by the program's own clock."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path

from harness import WORKLOADS, Row, interleave, ratios, recording, running

ROUNDS = 15
TRIAL_STEPS = 1_000_000
WAYS: dict[str, tuple[str, list[str]]] = {
    "Sampling alone": ("0", ["--no-marks"]),
    "--span-function": ("0", ["--no-marks", "--span-function", "Compute"]),
    "--span-function at -F 499": ("0", ["--no-marks", "--span-function", "Compute", "-F", "499"]),
    "Marks": ("1", []),
}


def operation_ns(
    work: Path, steps: int, marked: str = "0", flags: list[str] | None = None
) -> float:
    with running([WORKLOADS / "operations", "on-request", marked]) as target:

        def ask() -> float:
            assert target.stdin is not None and target.stdout is not None
            print(steps, file=target.stdin, flush=True)
            return float(target.stdout.readline().split()[1])

        ask()
        with nullcontext() if flags is None else recording(work, target.pid, *flags):
            return sorted(ask() for _ in range(5))[2]


def run(work: Path) -> list[Row]:
    steps = round(TRIAL_STEPS * 1e6 / operation_ns(work, TRIAL_STEPS))
    trial = partial(operation_ns, work, steps)
    alone, *recorded = interleave(ROUNDS, trial, *(partial(trial, *way) for way in WAYS.values()))
    rows = [
        Row(
            f"{name}: added to an operation of 1 ms",
            [100 * (ratio - 1) for ratio in ratios(times, alone)],
            "%",
            at_most=3.5,
        )
        for name, times in zip(WAYS, recorded, strict=True)
    ]
    for name in ["--span-function", "Marks"]:
        empty_us = [operation_ns(work, 1, *WAYS[name]) / 1000 for _ in range(5)]
        rows.append(Row(f"{name}: an empty operation", empty_us, "µs"))
    return rows
