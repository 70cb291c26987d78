"""How soon sampling starts, the daemon's memory, and the cost of leaving it on."""

import json
import time
from pathlib import Path

from harness import CTL, WORKLOADS, Daemon, Row, continuous, cpu_s, daemon, measure, running

BATCHES_WATCHED = 3
BATCH_S = 10
PROGRAMS = {
    "sqlite3": "sqlite3 :memory: 'WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c"
    " LIMIT 5000000) SELECT sum(x) FROM c'",
    "perl": "perl -e '$h{$_} = sqrt for 1 .. 2e6'",
    "python3": "/usr/bin/python3 -c 'sorted(map(str, range(5000000)))'",
    "g++": "echo '#include <regex>' | g++ -std=c++20 -x c++ -c - -o /dev/null",
}


def start_up_s(work: Path) -> float:
    """A command starts only once sampling has, so it can tell the time."""
    begin = time.time()
    return float(measure([CTL, "record", "--standalone", "--", "date", "+%s.%N"], work).out) - begin


def peak_memory_mb(work: Path, script: str) -> float:
    with daemon(work) as service, running(
        service.ctl(
            "record", "-q", "--", "sh", "-c", f"{script} >/dev/null; sleep 2; echo; read _"
        ),
        work,
    ) as client:
        assert client.stdout is not None
        client.stdout.readline()
        return service.memory_mb()


def stated_s(service: Daemon) -> float:
    """The daemon's own figure adds the probes' time, which no process is charged for."""
    status = json.loads(measure(service.ctl("status", "--json")).out)
    return float(status["captures"][0]["cost_ns"]) / 1e9


def watch(work: Path, pid: int) -> tuple[float, float, float]:
    """Cores used, megabytes held and bytes of history a second, once the first batch is out."""
    with continuous(work, pid) as service:
        time.sleep(1.5 * BATCH_S)
        start_s, start_stated_s = cpu_s(service.pid), stated_s(service)
        start_bytes = service.history_bytes()
        seconds = BATCHES_WATCHED * BATCH_S
        time.sleep(seconds)
        used_s = max(cpu_s(service.pid) - start_s, stated_s(service) - start_stated_s)
        grown_bytes = service.history_bytes() - start_bytes
        return used_s / seconds, service.memory_mb(), grown_bytes / seconds


def run(work: Path) -> list[Row]:
    rows = [
        Row(
            "Start of sampling, with a private daemon",
            [start_up_s(work) for _ in range(9)],
            "s",
            0.5,
        )
    ]
    for name, script in PROGRAMS.items():
        rows.append(
            Row(
                f"Daemon, helpers and BPF maps, recording {name}",
                [peak_memory_mb(work, script)],
                "MB",
                100,
            )
        )

    with running(
        ["sh", "-c", '"$0" forever & trap "kill $!" INT; "$0" forever', WORKLOADS / "family"]
    ) as busy:
        cores, memory_mb, _ = watch(work, busy.pid)
    rows.append(Row("Continuous, two busy cores: CPU", [100 * cores / 2], "% of two cores", 0.1))
    rows.append(Row("Continuous, two busy cores: memory in all", [memory_mb], "MB", 40))

    with running([WORKLOADS / "timing", "idle", "10000"]) as idle:
        assert idle.stdout is not None
        idle.stdout.readline()
        cores, _, grown = watch(work, idle.pid)
    rows.append(Row("Continuous, 10,000 idle threads: CPU", [100 * cores], "% of a core", 0.5))
    rows.append(
        Row("Continuous, 10,000 idle threads: history", [grown * 86400 / 2**20], "MB a day", 20)
    )
    return rows
