"""What recording adds to an operation of 1 ms, by the program's own clock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness import WORKLOADS, Row, percent_slower, recording, running

TRIAL_STEPS = 1_000_000
WAYS: dict[str, tuple[str, list[str]]] = {
    "Sampling alone": ("0", ["--no-marks"]),
    "--span-function": ("0", ["--no-marks", "--span-function", "Compute"]),
    "Marks": ("1", []),
}


@contextmanager
def operations(marked: str) -> Iterator[tuple[int, Callable[[int], float]]]:
    """The workload's pid, and a function that times an operation of so many steps."""
    with running([WORKLOADS / "operations", "on-request", marked]) as target:

        def ask(steps: int) -> float:
            assert target.stdin is not None and target.stdout is not None
            print(steps, file=target.stdin, flush=True)
            return float(target.stdout.readline().split()[1])

        yield target.pid, ask


def run(work: Path) -> list[Row]:
    rows = []
    for name, (marked, flags) in WAYS.items():
        with operations(marked) as (pid, operation_ns):
            steps = round(TRIAL_STEPS * 1e6 / min(operation_ns(TRIAL_STEPS) for _ in range(5)))
            capture = partial(recording, work, pid, *flags)
            added = percent_slower(partial(operation_ns, steps), capture)
            with capture():
                empty_us = [operation_ns(1) / 1000 for _ in range(5)]
        rows.append(Row(f"{name}: added to an operation of 1 ms", added, "%", at_most=3.5))
        rows.append(Row(f"{name}: an empty operation", empty_us, "µs"))
    return rows
