"""What profiling costs a script at 997 Hz, beside py-spy (if it is on PATH) and NYTProf."""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from harness import CTL, Command, Row, interleave, measure, ratios, wait_until

ROUNDS = 11
PERFD_RECORD: Command = [CTL, "record", "--standalone", "-q", "--max-overhead", "100", "--"]
PY_SPY_RECORD = "py-spy record --native --idle --rate 997 --format raw -o stacks.txt --pid".split()

# Each makes many short calls about ten frames deep, and prints how many seconds they took.
PYTHON = """import json, sys, time
def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
def serve(): return json.loads(json.dumps({str(n): fibonacci(n) for n in range(16)}))
start = time.monotonic()
for _ in range(int(sys.argv[1])): serve()
print(time.monotonic() - start)"""
PERL = r"""use v5.36; use Time::HiRes 'time';
sub fibonacci ($n) { $n < 2 ? $n : fibonacci($n - 1) + fibonacci($n - 2) }
sub serve { join(',', map { fibonacci($_) } 0 .. 15) =~ s/(\d+)/<$1>/gr }
my $start = time;
serve() for 1 .. 500;
say time - $start;"""
RUN_PYTHON: Command = ["/usr/bin/python3", "-c", PYTHON, "5000"]
RUN_PERL: Command = ["/usr/bin/perl", "-e", PERL]


def seconds(work: Path, *command: str | Path) -> float:
    return float(measure(command, work).out)


def percent_slower(profiled: list[float], alone: list[float]) -> list[float]:
    return [100 * (ratio - 1) for ratio in ratios(profiled, alone)]


def slow_downs(work: Path) -> list[Row]:
    timed = partial(seconds, work)
    python, python_ours, perl, perl_ours = interleave(
        ROUNDS,
        lambda: timed(*RUN_PYTHON),
        lambda: timed(*PERFD_RECORD, *RUN_PYTHON),
        lambda: timed(*RUN_PERL),
        lambda: timed(*PERFD_RECORD, *RUN_PERL),
    )
    plain, nytprof = interleave(
        3, lambda: timed(*RUN_PERL), lambda: timed("env", "PERL5OPT=-d:NYTProf", *RUN_PERL)
    )
    return [
        Row("Python's slow-down at 997 Hz", percent_slower(python_ours, python), "%", at_most=2),
        Row("Perl's slow-down at 997 Hz", percent_slower(perl_ours, perl), "%", at_most=2),
        Row("Perl's slow-down under NYTProf", percent_slower(nytprof, plain), "%"),
    ]


def attached_cpu_s(work: Path, profiler: Command) -> float:
    """Of a profiler that takes a pid, from its start until the script's end."""
    with subprocess.Popen([*RUN_PYTHON[:-1], "25000"], stdout=subprocess.DEVNULL) as script:
        wait_until(lambda: "_json" in Path(f"/proc/{script.pid}/maps").read_text())
        return measure([*profiler, str(script.pid)], work).cpu_s


def own_cpu(work: Path) -> list[Row]:
    if not shutil.which("py-spy"):
        print("scripts: py-spy is not on PATH, so it is not compared", file=sys.stderr)
        return []
    ours, theirs = interleave(
        3,
        lambda: attached_cpu_s(work, [*PERFD_RECORD[:-1], "--pid"]),
        lambda: attached_cpu_s(work, PY_SPY_RECORD),
    )
    return [
        Row("perfd's own CPU for a Python script", ours, "s"),
        Row(
            "The same, to `py-spy record --native --idle`",
            ratios(ours, theirs),
            "×",
            at_most=1 / 5,
            chart="Python script, own CPU / py-spy --native --idle",
        ),
    ]


def run(work: Path) -> list[Row]:
    return slow_downs(work) + own_cpu(work)
