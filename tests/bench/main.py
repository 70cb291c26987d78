"""Runs the named benchmarks, or all that take under a few minutes, and prints a Markdown table."""

import argparse
import dataclasses
import importlib
import json
import operator
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from chart import svg
from harness import Row

ONLY_BY_NAME = {"soak"}


def benchmarks() -> list[str]:
    modules = sorted(Path(__file__).parent.glob("*.py"))
    return [
        path.stem for path in modules if "\ndef run(" in path.read_text() and path.stem != "main"
    ]


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def verdict(row: Row, meets: Callable[[float], bool]) -> str:
    """Unresolved if the target is inside the figure's 95% interval."""
    if meets(row.figure - row.margin) != meets(row.figure + row.margin):
        return "unresolved"
    return "met" if meets(row.figure) else "MISSED"


def table_line(benchmark: str, row: Row) -> str:
    spread = " to ".join(map(figure, row.quartiles)) if len(row.values) > 1 else ""
    if row.by_mean:
        spread = f"± {figure(row.margin)}"
    target = ""
    if row.at_most is not None:
        target = f"≤ {figure(row.at_most)}: {verdict(row, partial(operator.ge, row.at_most))}"
    if row.at_least is not None:
        target = f"≥ {figure(row.at_least)}: {verdict(row, partial(operator.le, row.at_least))}"
    return f"| {benchmark} | {row.name} | {figure(row.figure)} {row.unit} | {spread} | {target} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(benchmarks()))
    parser.add_argument(
        "--json",
        type=Path,
        metavar="FILE",
        help="also keep every round's values here, beside earlier benchmarks'",
    )
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw those results as SVG")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(benchmarks()):
        parser.error(f"no benchmark '{name}'; choose from {', '.join(benchmarks())}")

    print("| Benchmark | Measure | Median or mean | Quartiles or interval | Target |")
    print("|---|---|---|---|---|")
    kept = arguments.json and arguments.json.exists()
    results: dict[str, list[dict[str, Any]]] = (
        json.loads(arguments.json.read_text()) if kept else {}
    )
    for name in arguments.names or [name for name in benchmarks() if name not in ONLY_BY_NAME]:
        with tempfile.TemporaryDirectory(prefix="perfd-bench-", dir="/var/tmp") as work:
            rows: list[Row] = importlib.import_module(name).run(Path(work))
        for row in rows:
            print(table_line(name, row), flush=True)
        results[name] = [dataclasses.asdict(row) for row in rows]
        if arguments.json:
            arguments.json.write_text(json.dumps(results, indent=1))
    if arguments.chart:
        arguments.chart.write_text(svg([Row(**row) for rows in results.values() for row in rows]))


if __name__ == "__main__":
    main()
