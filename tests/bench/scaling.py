"""What ten times the threads, processes, libraries or duration costs."""

import json
from collections.abc import Callable
from pathlib import Path

from distinct_files import write_distinct_copies
from harness import CTL, WORKLOADS, Command, Row, measure, ratios

FAMILY = WORKLOADS / "family"


def cost_s(work: Path, workload: Command) -> float:
    """As perfd states it: probes, daemon and helpers, without the fixed cost of loading probes."""
    measure([CTL, "record", "--standalone", "--max-overhead", "100", "--", *workload], work)
    return (
        float(json.loads(measure([CTL, "report", "--json"], work).out)["quality"]["cost_ns"]) / 1e9
    )


def idle_threads(count: int) -> Command:
    return ["sh", "-c", 'timeout 2 "$0" idle "$1"; true', WORKLOADS / "timing", str(count)]


def run(work: Path) -> list[Row]:
    (work / "library.c").write_text("int answer(void) { return 42; }\n")
    measure(["cc", "-g", "-shared", "library.c", "-o", "library.so"], work)
    write_distinct_copies(work / "library.so", [work / f"library{i}.so" for i in range(1000)])
    loads: dict[str, Callable[[int], Command]] = {
        "threads (1,000 to 10,000)": lambda scale: idle_threads(1000 * scale),
        "processes (500 to 5,000)": lambda scale: [FAMILY, "tiny-children", str(500 * scale)],
        "libraries (100 to 1,000)": lambda scale: [FAMILY, "libraries", str(100 * scale)],
        "duration (0.5 s to 5 s)": lambda scale: [FAMILY, "work", str(500 * scale)],
    }
    rows = []
    for name, load in loads.items():
        small, large = zip(*((cost_s(work, load(1)), cost_s(work, load(10))) for _ in range(3)))
        rows.append(Row(f"Cost of ten times the {name}", ratios(large, small), "×", at_most=10))
    return rows
