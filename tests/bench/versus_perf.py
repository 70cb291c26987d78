"""From recording to a report with lines and inlined frames, beside perf with DWARF stacks."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from harness import BUILD, CTL, ROOT, WORKLOADS, Command, Row, cpu_s, interleave, measure, ratios

ROUNDS = 3
PERFD_RECORD: Command = [CTL, "record", "--standalone", "-q", "--max-overhead", "100", "--"]
PERF_RECORD = "perf record -q --no-buildid-cache -e cpu-clock -F 997 --call-graph".split()
PERF_REPORT = "perf report --stdio -i".split()
# perf starts addr2line for its lines, and may not finish. Stopping it only flatters perf.
PERF_PATIENCE_S = 40


def report_cpu_s(work: Path, report: Command) -> float:
    """With its children's, which perf does not wait for."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        report, cwd=work, stdout=quiet, stderr=quiet, start_new_session=True
    ) as reader:
        used_s, deadline = 0.0, time.monotonic() + PERF_PATIENCE_S
        while time.monotonic() < deadline and reader.poll() is None:
            with suppress(OSError):  # a child has just ended
                used_s = max(used_s, cpu_s(reader.pid))
            time.sleep(0.005)
        # perf dies of SIGPIPE if an addr2line does.
        assert reader.returncode in (None, 0, -signal.SIGPIPE), (report, reader.returncode)
        with suppress(ProcessLookupError):
            os.killpg(reader.pid, signal.SIGKILL)
        return used_s


def recording_cpu_s(work: Path, record: Command, workload: Command) -> float:
    """All CPU time but the workload's own, which it reports from inside the recording."""
    timed = ["bash", "-c", 'TIMEFORMAT="%3U %3S"; { time "$@" >/dev/null; } 2>workload.time', "-"]
    all_s = measure([*record, *timed, *workload], work).cpu_s
    return all_s - sum(map(float, (work / "workload.time").read_text().split()[-2:]))


def end_to_end(work: Path, name: str, workload: Command) -> list[Row]:
    recorded = partial(recording_cpu_s, work, workload=workload)
    with_lines = [*PERF_REPORT, "dwarf.data", "--inline", "-s", "srcline", "-g", "caller,srcline"]
    ours, frame_pointers, dwarf = interleave(
        ROUNDS,
        lambda: recorded(PERFD_RECORD) + measure([CTL, "report", "--view", "lines"], work).cpu_s,
        lambda: recorded([*PERF_RECORD, "fp", "-o", "fp.data"])
        + measure([*PERF_REPORT, "fp.data"], work).cpu_s,
        lambda: recorded([*PERF_RECORD, "dwarf", "-o", "dwarf.data"])
        + report_cpu_s(work, with_lines),
    )
    report, perf_report = interleave(
        ROUNDS,
        lambda: measure([CTL, "report"], work).cpu_s,
        lambda: measure([*PERF_REPORT, "dwarf.data", "--no-inline"], work).cpu_s,
    )
    return [
        Row(f"{name}: perfd's CPU, from recording to report", ours, "s"),
        Row("perf's, with DWARF stacks and lines", dwarf, "s"),
        Row(
            "perfd's, to perf's with DWARF stacks and lines",
            ratios(ours, dwarf),
            "×",
            1 / 20,
            chart=f"{name}, in all / perf with DWARF and lines",
        ),
        Row(
            "perfd's, to perf's with frame pointers and no lines",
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
