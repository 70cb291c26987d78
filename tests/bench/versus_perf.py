"""From recording to a report with lines and inlined frames, beside perf with DWARF stacks."""

import json
import resource
import subprocess
from functools import partial
from pathlib import Path

from harness import BUILD, CTL, ROOT, WORKLOADS, Command, Row, interleave, measure, ratios

ROUNDS = 3
PERFD_RECORD: Command = [CTL, "record", "--standalone", "-q", "--max-overhead", "100", "--"]
PERF_RECORD = "perf record -q --no-buildid-cache -e cpu-clock -F 997 --call-graph".split()
PERF_REPORT = "perf report --stdio -i".split()
# perf starts addr2line for its lines, and may not finish. Stopping it only flatters perf.
PERF_PATIENCE_S = "60"


def profiler_cpu_s(work: Path, record: Command, report: Command, workload: Command) -> float:
    """All CPU time but the workload's own, which it reports from inside the recording."""
    timed = ["bash", "-c", 'TIMEFORMAT="%3U %3S"; { time "$@" >/dev/null; } 2>workload.time', "-"]
    recording_s = measure([*record, *timed, *workload], work).cpu_s
    own_s = sum(map(float, (work / "workload.time").read_text().split()[-2:]))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        ["timeout", "-s", "INT", PERF_PATIENCE_S, *report], cwd=work, capture_output=True
    )
    assert done.returncode in (0, 124), done.stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    report_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return recording_s - own_s + report_s


def end_to_end(work: Path, name: str, workload: Command) -> list[Row]:
    cost = partial(profiler_cpu_s, work, workload=workload)
    with_lines = [*PERF_REPORT, "dwarf.data", "--inline", "-s", "srcline", "-g", "caller,srcline"]
    ours, frame_pointers, dwarf = interleave(
        ROUNDS,
        lambda: cost(PERFD_RECORD, [CTL, "report", "--view", "lines"]),
        lambda: cost([*PERF_RECORD, "fp", "-o", "fp.data"], [*PERF_REPORT, "fp.data"]),
        lambda: cost([*PERF_RECORD, "dwarf", "-o", "dwarf.data"], with_lines),
    )
    report, perf_report = interleave(
        ROUNDS,
        lambda: measure([CTL, "report"], work).cpu_s,
        lambda: measure([*PERF_REPORT, "dwarf.data", "--no-inline"], work).cpu_s,
    )
    return [
        Row(f"{name}: perfd's CPU, from recording to report", ours, "s"),
        Row(
            "The same, to perf's with DWARF stacks and lines",
            ratios(ours, dwarf),
            "×",
            1 / 20,
            chart=f"{name}, in all / perf with DWARF and lines",
        ),
        Row(
            "The same, to perf's with frame pointers and no lines",
            ratios(ours, frame_pointers),
            "×",
            chart=f"{name}, in all / perf with frame pointers, no lines",
        ),
        Row(
            "`report` alone, to `perf report --no-inline`",
            ratios(report, perf_report),
            "×",
            1 / 10,
            chart=f"{name}, report / perf report --no-inline",
        ),
    ]


def bytes_per_sample(work: Path) -> Row:
    measure([*PERFD_RECORD, WORKLOADS / "timing", "mix", "1000"], work)
    samples = json.loads(measure([CTL, "report", "--json"], work).out)["quality"]["samples"]
    size = (work / "perfd.data").stat().st_size
    return Row("Recording size, steady workload", [size / samples], "bytes a sample", at_most=16)


def large_program(work: Path) -> Command:
    """perfd-ctl itself, built with -O2 -g, turning a recording into JSON over and over."""
    build = BUILD.with_name("build-symbols")
    measure(["cmake", "--preset", "symbols"], ROOT)
    measure(["cmake", "--build", build, "--target", "perfd-ctl"])
    (work / "perfd.data").rename(work / "input.data")
    return [build / "bin/perfd-ctl", "export", "--format", "jsonl", *["input.data"] * 10]


def run(work: Path) -> list[Row]:
    (work / "source.cc").write_text(
        '#include <regex>\nbool f() { return std::regex_match("a", std::regex("a")); }\n'
    )
    return [
        *end_to_end(work, "g++ -c", ["g++", "-O0", "-c", "source.cc"]),
        bytes_per_sample(work),
        *end_to_end(work, "Large C++ program", large_program(work)),
    ]
