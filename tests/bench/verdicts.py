"""Scores the first screen's verdict on programs with a planted cause, quiet machine and busy."""

import json
import re
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from cases import Case, busy_machine, groups, load, prepared, shell
from harness import CTL, Row, measure


@dataclass(frozen=True)
class Score:
    right: bool
    confident: bool
    path_error: float | None  # of a job's path, against the recording's own length
    lines: int  # of the first screen


def is_right(case: Case, verdict: dict[str, str]) -> bool:
    first_sentence = re.split(r"\. ", verdict["text"])[0]
    return (
        verdict["kind"] in case["kinds"]
        and all(re.search(pattern, first_sentence) for pattern in case["first_sentence"])
        and all(re.search(pattern, verdict["text"]) for pattern in case.get("later", []))
    )


def score(case: Case, folder: Path) -> Score:
    report = json.loads(measure([CTL, "report", "--view", "path", "--json"], folder).out)
    verdict = report["verdict"]
    right = is_right(case, verdict)
    print(f"{'right' if right else 'WRONG'}  {case['name']}: {verdict}", file=sys.stderr)
    path_ns = sum(row["self_ns"] for row in report["rows"])
    error = abs(path_ns / (report["end_ns"] - report["begin_ns"]) - 1)
    lines = measure([CTL, "report"], folder).out.count("\n")
    return Score(
        right, verdict["kind"] != "unclear", error if verdict["kind"] == "path" else None, lines
    )


def rows_of(name: str, scores: list[Score]) -> list[Row]:
    def percent(count: int) -> list[float]:
        return [100 * count / len(scores)]

    wrong = sum(one.confident and not one.right for one in scores)
    errors = [one.path_error for one in scores if one.path_error is not None]
    return [
        Row(f"{name}: right", percent(sum(one.right for one in scores)), "%", at_least=90),
        Row(f"{name}: confidently wrong", percent(wrong), "%", at_most=3),
        Row(
            f"{name}: a path's sum, off by at most", [100 * max(errors, default=0)], "%", at_most=1
        ),
        Row(
            f"{name}: the longest first screen",
            [max(one.lines for one in scores)],
            "lines",
            at_most=40,
        ),
    ]


def run(work: Path) -> list[Row]:
    rows = []
    for group in groups():
        cases = load(group)
        for machine in ("quiet", "busy"):
            scores = []
            for case in cases:
                folder = prepared(case, work)
                with busy_machine() if machine == "busy" else nullcontext():
                    shell(case["record"], folder)
                scores.append(score(case, folder))
            if scores:
                rows += rows_of(f"{len(scores)} cases of {group}, {machine}", scores)
    return rows
