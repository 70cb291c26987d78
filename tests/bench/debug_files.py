"""What large files cost: Debian's ceph-osd with its debug file, and three million unwind rows."""

import json
import os
import time
from pathlib import Path

from harness import CTL, Daemon, Row, children_of, cpu_s, daemon, measure, running

PACKAGES = ["ceph-osd", "ceph-osd-dbg", "librados2"]
WATCHED_S = 70
INDEXING = "has been indexed"


def unpack_ceph(work: Path) -> Path:
    """The packages would start services, so they are only unpacked."""
    root = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "perfd-bench/ceph"
    if not root.exists():
        measure(["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", *PACKAGES], work)
        for package in work.glob("*.deb"):
            measure(["dpkg-deb", "-x", package, work / "ceph"])
        root.parent.mkdir(parents=True, exist_ok=True)
        measure(["mv", work / "ceph", root])
    return root


def memory_mb(service: Daemon) -> float:
    """The sum of each process's peak, which may not have come together."""
    texts = [Path(f"/proc/{pid}/status").read_text() for pid in children_of(service.pid)]
    peaks_kb = sum(int(text.partition("VmHWM:")[2].split()[0]) for text in texts if "VmHWM" in text)
    return max(service.memory_mb(), peaks_kb / 1024)


def watch(service: Daemon) -> tuple[float, float]:
    """Its percent of the CPUs, and its most memory."""
    start_s, peak_mb = cpu_s(service.pid), 0.0
    for _ in range(WATCHED_S):
        time.sleep(1)
        peak_mb = max(peak_mb, memory_mb(service))
    return 100 * (cpu_s(service.pid) - start_s) / WATCHED_S / len(os.sched_getaffinity(0)), peak_mb


def index_mb(state: Path) -> float:
    return sum(path.stat().st_size for path in (state / "names").iterdir()) / 2**20


def finish_index(service: Daemon) -> tuple[float, float]:
    """The seconds of CPU that it takes, and the most memory."""
    start_s, peak_mb, size_mb, still_s = cpu_s(service.pid), 0.0, 0.0, 0
    while size_mb < 1 or still_s < 12:
        time.sleep(1)
        peak_mb = max(peak_mb, memory_mb(service))
        before_mb, size_mb = size_mb, index_mb(service.state)
        still_s = still_s + 1 if size_mb == before_mb else 0
    return cpu_s(service.pid) - start_s, peak_mb


def ceph(work: Path) -> list[Row]:
    root = unpack_ceph(work)
    state = work / "state"
    again = 'while :; do for _ in 1 2 3 4 5; do "$0" --version >/dev/null; done; sleep 2; done'
    libraries = f"LD_LIBRARY_PATH={root}/usr/lib/x86_64-linux-gnu/ceph"
    with running(["env", libraries, "sh", "-c", again, root / "usr/bin/ceph-osd"]) as starter:
        flags = ["--continuous", f"--scope-pid={starter.pid}", f"--debug-dir={root}/usr/lib/debug"]
        with daemon(work, *flags, state=state) as service:
            first_percent, first_mb = watch(service)
        with daemon(work, *flags, "--max-overhead=100", state=state) as service:
            indexing_s, indexing_mb = finish_index(service)
        with daemon(work, *flags, state=state) as service:
            later_percent, later_mb = watch(service)
            report = measure(service.ctl("report", "--since=1m", "--view=lines", "--json")).out
    assert INDEXING not in report and "/src/" in report, report
    return [
        Row("Continuous, ceph-osd starting over and over: CPU", [first_percent], "%", 1),
        Row("The same: memory", [first_mb], "MB", 300),
        Row("Indexing all of ceph-osd", [indexing_s], "s of CPU"),
        Row("The same: memory", [indexing_mb], "MB", 300),
        Row("The index", [index_mb(state)], "MB"),
        Row("After a restart, with the index: CPU", [later_percent], "%", 1),
        Row("The same: memory", [later_mb], "MB", 300),
    ]


def many_rows(work: Path) -> Row:
    """Each push and pop is a row. The program calls all its functions in turn, for 0.3 s."""
    functions, depth = 30_000, 50
    with (work / "rows.s").open("w") as source:
        body = "push %rbx\n.cfi_adjust_cfa_offset 8\n" * depth
        body += "pop %rbx\n.cfi_adjust_cfa_offset -8\n" * depth
        for name in (f"f{number}" for number in range(functions)):
            source.write(f".type {name}, @function\n{name}:\n.cfi_startproc\n{body}ret\n")
            source.write(f".cfi_endproc\n.size {name}, . - {name}\n")
        calls = "".join(f"call f{number}\n" for number in range(functions))
        source.write(f".globl all\nall:\n.cfi_startproc\n{calls}ret\n.cfi_endproc\n")
    (work / "rows.c").write_text(
        "#include <time.h>\nvoid all(void);\n"
        "int main(void) { while (clock() < 0.3 * CLOCKS_PER_SEC) all(); }\n"
    )
    measure(["gcc", "-O2", "-z", "noexecstack", "rows.c", "rows.s", "-o", "rows"], work)
    costs = []
    for _ in range(5):
        costs.append(
            measure([CTL, "record", "--standalone", "-q", "--", "./rows"], work).cpu_s - 0.3
        )
        quality = json.loads(measure([CTL, "report", "--json"], work).out)["quality"]
        assert quality["complete_fraction"] > 0.99, quality
    return Row("`record` of 0.3 s, with three million unwind rows", costs, "s of CPU", 0.5)


def run(work: Path) -> list[Row]:
    return [many_rows(work), *ceph(work)]
