"""What benchmarks share. Each other module here has `run(work: Path) -> list[Row]`."""

import math
import os
import re
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
PERFD = BUILD / "bin/perfd"
CTL = BUILD / "bin/perfd-ctl"
WORKLOADS = BUILD / "tests/workloads"

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Row:
    """One measure: a value from each round. The target, if any, bounds their median or mean."""

    name: str
    values: Sequence[float]
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    chart: str = ""  # its label there, if it is our cost over a peer's
    by_mean: bool = False  # a median would hide a cost that comes only now and then

    @property
    def figure(self) -> float:
        return statistics.fmean(self.values) if self.by_mean else statistics.median(self.values)

    @property
    def margin(self) -> float:
        """Half of the figure's 95% interval. For a median, that is a box plot's notch."""
        low, high = self.quartiles
        spread = 2.1 * statistics.stdev(self.values) if self.by_mean else 1.58 * (high - low)
        return spread / math.sqrt(len(self.values))

    @property
    def quartiles(self) -> tuple[float, float]:
        if len(self.values) == 1:
            return self.values[0], self.values[0]
        low, _, high = statistics.quantiles(self.values, n=4, method="inclusive")
        return low, high


@dataclass(frozen=True)
class Usage:
    """The cost of a command and of all the descendants that it waited for."""

    wall_s: float
    cpu_s: float
    peak_mb: float
    out: str


def measure(command: Command, cwd: Path | None = None) -> Usage:
    """Runs a command that must succeed."""
    start = time.monotonic()
    with open(os.memfd_create("errors"), "w+") as errors, subprocess.Popen(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=errors, text=True, errors="replace"
    ) as child:
        assert child.stdout is not None
        out = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            errors.seek(0)
            raise RuntimeError(f"{command} exited with {child.returncode}: {errors.read()}")
    wall_s = time.monotonic() - start
    return Usage(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, out)


def interleave(rounds: int, *trials: Callable[[], float]) -> list[list[float]]:
    """Each trial's results. The order rotates, so that drift in the machine favours none."""
    results: list[list[float]] = [[] for _ in trials]
    for turn in range(rounds):
        for step in range(len(trials)):
            which = (turn + step) % len(trials)
            results[which].append(trials[which]())
    return results


def ratios(ours: Sequence[float], theirs: Sequence[float]) -> list[float]:
    return [a / b for a, b in zip(ours, theirs, strict=True)]


def percent_slower(
    seconds: Callable[[], float], capture: Callable[[], AbstractContextManager[object]]
) -> list[float]:
    """What a capture adds to a short piece of work, in each of five rounds.

    A core that is shared runs at one speed or another for seconds at a time, so a round goes in and
    out of the capture several times, and compares the quickest runs inside and outside.
    """
    results = []
    for _ in range(5):
        outside, inside = [], []
        for _ in range(5):
            outside += [seconds() for _ in range(10)]
            with capture():
                inside += [seconds() for _ in range(10)]
        results.append(100 * (min(inside) / min(outside) - 1))
    return results


def children_of(pid: int) -> list[int]:
    lists = (path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [int(child) for text in lists for child in text.split()]


def cpu_s(pid: int) -> float:
    """Of a running process and its children, living or reaped."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    reaped_s = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    own_s = time.clock_gettime(~pid << 3 | 2)  # the clock id of clock_getcpuclockid
    return own_s + reaped_s + sum(cpu_s(child) for child in children_of(pid))


@contextmanager
def running(command: Command, cwd: Path | None = None) -> Iterator["subprocess.Popen[str]"]:
    """A command in the background, which is interrupted and waited for at the end."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=cwd, stdin=pipe, stdout=pipe, text=True, start_new_session=True
    ) as child:
        try:
            yield child
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGINT)
            child.communicate()


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {condition}")
        time.sleep(0.02)


@dataclass(frozen=True)
class Daemon:
    pid: int
    socket: Path
    state: Path

    def ctl(self, *arguments: str | Path) -> Command:
        return [CTL, "--socket", self.socket, *arguments]

    def _processes(self) -> list[Path]:
        return [Path(f"/proc/{pid}") for pid in (self.pid, *children_of(self.pid))]

    def open_files(self) -> int:
        return sum(len(os.listdir(process / "fd")) for process in self._processes())

    def memory_mb(self) -> float:
        """Proportional resident memory with the helpers', and the BPF maps and programs besides."""

        def total(paths: Iterable[Path], field: str) -> int:
            text = "".join(path.read_text() for path in paths)
            return sum(map(int, re.findall(rf"^{field}:\s+(\d+)", text, re.M)))

        resident_kb = total((process / "smaps_rollup" for process in self._processes()), "Pss")
        descriptors = Path(f"/proc/{self.pid}/fd").iterdir()
        of_bpf = [fd for fd in descriptors if "bpf-" in os.path.realpath(fd)]
        locked = total((fd.parent.parent / "fdinfo" / fd.name for fd in of_bpf), "memlock")
        return resident_kb / 2**10 + locked / 2**20

    def history_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.state.rglob("*") if path.is_file())


@contextmanager
def daemon(work: Path, *flags: str, state: Path | None = None) -> Iterator[Daemon]:
    """A daemon that is answering, and so has begun any continuous capture."""
    state = state or Path(tempfile.mkdtemp(dir=work))
    socket = state.with_suffix(".sock")
    paths: Command = ["--socket", socket, "--state-dir", state, "--log-file", work / "perfd.log"]
    with running([PERFD, *paths, *flags]) as process:
        started = Daemon(process.pid, socket, state)
        wait_until(
            lambda: subprocess.run(started.ctl("status"), capture_output=True).returncode == 0
        )
        yield started


def continuous(work: Path, pid: int, *flags: str) -> AbstractContextManager[Daemon]:
    return daemon(work, "--continuous", "--scope-pid", str(pid), *flags)


@contextmanager
def recording(work: Path, pid: int, *flags: str) -> Iterator[int]:
    """Records into work/perfd.data. Gives the client's pid, once the first batch has been named."""
    data = work / "perfd.data"
    data.unlink(missing_ok=True)
    command: Command = [CTL, "record", "--standalone", "-q", "-o", data, "--pid", str(pid), *flags]
    with running(command) as client:
        wait_until(lambda: data.exists() and data.stat().st_size > 0)
        yield client.pid
