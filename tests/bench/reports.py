"""Text views of a million samples, beside `go tool pprof -top` on the same profile."""

from pathlib import Path

from harness import BUILD, CTL, Command, Row, interleave, measure, ratios

SAMPLES = 1_000_000
VIEWS = "summary mine functions lines modules tree waits threads timeline source".split()


def run(work: Path) -> list[Row]:
    small, large, pprof = work / "small.data", work / "large.data", work / "small.pb.gz"
    for samples, path in (SAMPLES, small), (10 * SAMPLES, large):
        measure([BUILD / "tests/bin/synthetic_recording", str(samples), path])
    measure([CTL, "export", small, "--format", "pprof", "-o", pprof])

    commands: list[Command] = [[CTL, "report", small, "--view", view] for view in VIEWS]
    commands.append([CTL, "report", small, "--view", "callers", "Step1"])
    commands.append([CTL, "report", small, "--category", "a=Part1", "--category", "b=Part2"])
    commands.append([CTL, "stacks", small])
    rounds = [[measure(command) for command in commands] for _ in range(2)]

    def functions_s(source: Path) -> float:
        return measure([CTL, "report", source, "--view", "functions"]).cpu_s

    ours, ours_from_pprof, tenfold, theirs = interleave(
        2,
        lambda: functions_s(small),
        lambda: functions_s(pprof),
        lambda: functions_s(large),
        lambda: measure(["go", "tool", "pprof", "-top", pprof]).cpu_s,
    )
    operations = work / "operations.data"
    measure([BUILD / "tests/bin/synthetic_operations", "9000000", operations])
    diagnosed = [measure([CTL, "diagnose", operations]) for _ in range(2)]
    assert all("commit is waiting for the disk" in usage.out for usage in diagnosed)

    slowest = [max(usage.cpu_s for usage in usages) for usages in rounds]
    largest = [max(usage.peak_mb for usage in usages) for usages in rounds]
    return [
        Row("Slowest text view of a million samples", slowest, "s", at_most=1),
        Row("Largest text view of a million samples", largest, "MB", at_most=150),
        Row(
            "CPU of a table of functions, to `go tool pprof -top`'s",
            ratios(ours, theirs),
            "×",
            at_most=1 / 2,
            chart="Table of a million samples / go tool pprof -top",
        ),
        Row("The same, both reading pprof", ratios(ours_from_pprof, theirs), "×", at_most=1 / 2),
        Row("Report's CPU for ten times the samples", ratios(tenfold, ours), "×", at_most=10),
        Row("`diagnose` of nine million operations", [usage.cpu_s for usage in diagnosed], "s"),
        Row("Its memory", [usage.peak_mb for usage in diagnosed], "MB", at_most=200),
    ]
