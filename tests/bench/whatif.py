"""Compares `perfd-ctl whatif` with really making each change."""

import json
import statistics
import subprocess
import sys
from pathlib import Path

from cases import Case, groups, load, prepared, shell
from harness import CTL, Command, Row, interleave

ROUNDS = 3
POINTS = 5


def elapsed_ns(command: str, file: str, folder: Path) -> float:
    """Both sides are recorded, so that both pay for it."""
    shell(f"record -o {file} -- {command}", folder)
    report: Command = [CTL, "report", file, "--view", "path", "--json"]
    return float(json.loads(subprocess.check_output(report, cwd=folder))["elapsed_ns"])


def error_points(case: Case, work: Path) -> float:
    """Between the predicted and the real gain, each a median. A refusal is 100."""
    folder = prepared(case, work)
    flags = [f"--faster={change}" for change in case["faster"]]
    predictions: list[float] = []

    def before() -> float:
        ns = elapsed_ns(case["command"], "perfd.data", folder)
        answer = subprocess.run([CTL, "whatif", "--json", *flags], cwd=folder, capture_output=True)
        if answer.returncode == 0:
            result = json.loads(answer.stdout)
            predictions.append(100 * (1 - result["predicted_ns"] / result["elapsed_ns"]))
        else:
            print(answer.stderr.decode(), end="", file=sys.stderr)
        return ns

    old, new = interleave(ROUNDS, before, lambda: elapsed_ns(case["changed"], "new.data", folder))
    if len(predictions) <= ROUNDS // 2:
        return 100
    real = 100 * (1 - statistics.median(new) / statistics.median(old))
    predicted = statistics.median(predictions)
    print(f"{case['name']}: predicted {predicted:.1f}%, gained {real:.1f}%", file=sys.stderr)
    return abs(predicted - real)


def run(work: Path) -> list[Row]:
    rows = []
    for group in groups():
        if errors := [error_points(case, work) for case in load(group, "whatif.toml")]:
            name = f"{len(errors)} changes of {group}"
            near = 100 * sum(error <= POINTS for error in errors) / len(errors)
            rows.append(Row(f"{name}: within {POINTS} points", [near], "%", at_least=90))
            rows.append(Row(f"{name}: error", errors, "points"))
    return rows
