"""Scores `perfd-ctl diff` on pairs of real recordings, with and without a planted regression."""

import itertools
import json
import os
import shlex
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cases import CASES, Case, groups, load, prepared, shell
from harness import CTL, Row, measure

PLANTED_SHARE = 0.2
# Whether each run has the regression. They alternate, so that drift in the machine favours neither.
RUNS = (False, True, False, True, False, True, False, False)


@dataclass
class Scores:
    found: list[bool] = field(default_factory=list)
    alarms: list[bool] = field(default_factory=list)
    slowdowns: list[float] = field(default_factory=list)  # of elapsed time, in percent
    drifts: list[float] = field(default_factory=list)  # the same, between unchanged runs


def recordings(case: Case, work: Path) -> list[Path]:
    """One for each of RUNS."""
    kept = Path(os.environ.get("RECORDINGS", work)).resolve() / case["group"] / case["name"]
    paths = [kept / f"{run}.data" for run in range(len(RUNS))]
    if all(path.exists() for path in paths):
        return paths
    kept.mkdir(parents=True, exist_ok=True)
    folder = prepared({**case, "build": ""}, work)
    shutil.copytree(CASES / "plant", folder, dirs_exist_ok=True)
    shell(case.get("build", ""), folder)
    for path, planted in zip(paths, RUNS):
        setting = f"PLANT={PLANTED_SHARE}" if planted else ""
        shell(f"{setting} record -o {shlex.quote(str(path))} -- {case['command']}", folder)
    return paths


def diff(before: Path, after: Path) -> dict[str, Any]:
    result: dict[str, Any] = json.loads(measure([CTL, "diff", "--json", before, after]).out)
    return result


def marked(result: dict[str, Any]) -> dict[str, int]:
    return {row["name"]: row["change_ns"] for row in result["rows"] if row["significant"]}


def growth_percent(result: dict[str, Any]) -> float:
    return float(100 * (result["after_elapsed_ns"] / result["before_elapsed_ns"] - 1))


def score(case: Case, work: Path, scores: Scores) -> None:
    runs = list(zip(recordings(case, work), RUNS))
    unchanged = [path for path, planted in runs if not planted]
    slower = [path for path, planted in runs if planted]
    for before, after in itertools.combinations(unchanged, 2):
        result = diff(before, after)
        marks = marked(result)
        scores.drifts.append(abs(growth_percent(result)))
        scores.alarms.append(bool(marks))
        if marks:
            print(f"ALARM   {case['name']} {before.name} {after.name}: {marks}", file=sys.stderr)
    for before, after in itertools.product(unchanged, slower):
        result = diff(before, after)
        marks = marked(result)
        scores.found.append(any(case["grown"] in name and ns > 0 for name, ns in marks.items()))
        scores.slowdowns.append(growth_percent(result))
        if not scores.found[-1]:
            print(f"MISSED  {case['name']} {before.name} {after.name}: {marks}", file=sys.stderr)


def percent(outcomes: list[bool]) -> list[float]:
    return [100 * sum(outcomes) / len(outcomes)]


def run(work: Path) -> list[Row]:
    rows = []
    for group, paced in itertools.product(groups(), (False, True)):
        scores = Scores()
        for case in load(group, "diff.toml"):
            if case.get("paced", False) == paced:
                score(case, work, scores)
        if not scores.found:
            continue
        kind = f"{group} ({'paced' if paced else 'fixed work'})"
        planted = f"{len(scores.found)} pairs of {kind} with a regression"
        unchanged = f"{len(scores.alarms)} pairs of {kind} without"
        rows += [
            Row(f"{planted}: found", percent(scores.found), "%", at_least=95),
            Row(f"{planted}: elapsed time grew by", scores.slowdowns, "%"),
            Row(f"{unchanged}: elapsed time differed by", scores.drifts, "%"),
            Row(f"{unchanged}: false alarms", percent(scores.alarms), "%", at_most=2),
        ]
    return rows
