"""What profiling costs a script at 997 Hz, beside py-spy (if it is on PATH) and NYTProf."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import CTL, Command, Row, interleave, measure, percent_slower, ratios, recording
from harness import running

FIXED_RATE = ("--max-overhead", "100")
PERFD_RECORD: Command = [CTL, "record", "--standalone", "-q", *FIXED_RATE, "--duration", "5s"]
PY_SPY_RECORD = "py-spy record --native --idle --rate 997 -d 5 --format raw -o stacks.txt".split()

# For each number read, each serves that many requests, and prints how many seconds they took.
# A request is many short calls, about ten frames deep.
PYTHON = """import json, sys, time
def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
def serve(): return json.loads(json.dumps({str(n): fibonacci(n) for n in range(16)}))
for line in sys.stdin:
    start = time.monotonic()
    for _ in range(int(line)): serve()
    print(time.monotonic() - start, flush=True)"""
PERL = r"""use v5.36; use Time::HiRes 'time';
sub fibonacci ($n) { $n < 2 ? $n : fibonacci($n - 1) + fibonacci($n - 2) }
sub serve { join(',', map { fibonacci($_) } 0 .. 15) =~ s/(\d+)/<$1>/gr }
$| = 1;
while (my $count = <STDIN>) {
    my $start = time;
    serve() for 1 .. $count;
    say time - $start;
}"""
RUN_PYTHON: Command = ["/usr/bin/python3", "-c", PYTHON]
RUN_PERL: Command = ["/usr/bin/perl", "-e", PERL]


@contextmanager
def serving(
    work: Path, script: Command, requests: int
) -> Iterator[tuple[int, Callable[[], float]]]:
    """The script's pid, and a function that times so many requests."""
    with running(script, work) as target:

        def ask() -> float:
            assert target.stdin is not None and target.stdout is not None
            print(requests, file=target.stdin, flush=True)
            return float(target.stdout.readline())

        ask()
        yield target.pid, ask
        target.terminate()


def slow_down(work: Path, script: Command, requests: int) -> list[float]:
    with serving(work, script, requests) as (pid, seconds):
        return percent_slower(seconds, lambda: recording(work, pid, *FIXED_RATE))


def under_nytprof(work: Path) -> list[float]:
    with serving(work, RUN_PERL, 10) as (_, plain), serving(
        work, ["env", "PERL5OPT=-d:NYTProf", *RUN_PERL], 10
    ) as (_, profiled):
        return [100 * (ratio - 1) for ratio in ratios(*interleave(5, profiled, plain))]


def attached_cpu_s(work: Path, profiler: Command) -> float:
    """Of a profiler that takes a pid, from its start to its end."""
    with running(RUN_PYTHON) as script:
        assert script.stdin is not None and script.stdout is not None
        print(1, 10**9, sep="\n", file=script.stdin, flush=True)
        script.stdout.readline()
        used_s = measure([*profiler, "--pid", str(script.pid)], work).cpu_s
        script.terminate()
        return used_s


def own_cpu(work: Path) -> list[Row]:
    if not shutil.which("py-spy"):
        print("scripts: py-spy is not on PATH, so it is not compared", file=sys.stderr)
        return []
    ours, theirs = interleave(
        3,
        lambda: attached_cpu_s(work, PERFD_RECORD),
        lambda: attached_cpu_s(work, PY_SPY_RECORD),
    )
    return [
        Row("perfd's own CPU for 5 s of a Python script", ours, "s"),
        Row(
            "The same, to `py-spy record --native --idle`",
            ratios(ours, theirs),
            "×",
            at_most=1 / 5,
            chart="Python script, own CPU / py-spy --native --idle",
        ),
    ]


def run(work: Path) -> list[Row]:
    return [
        Row("Python's slow-down at 997 Hz", slow_down(work, RUN_PYTHON, 100), "%", at_most=2),
        Row("Perl's slow-down at 997 Hz", slow_down(work, RUN_PERL, 10), "%", at_most=2),
        Row("Perl's slow-down under NYTProf", under_nytprof(work), "%"),
        *own_cpu(work),
    ]
