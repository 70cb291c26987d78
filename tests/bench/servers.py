"""Throughput that redis and PostgreSQL lose to a capture of the server.

The machine's speed drifts, so each round is a few short loads with no capture, a few with, and a
few without again. Server and client have a CPU each, which the profiler must share.
"""

import re
import shutil
import statistics
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from harness import Command, Row, continuous, measure, recording, running, wait_until

ROUNDS = 21
LOADS = 5
AS_SERVER, AS_CLIENT = ["taskset", "-c", "0"], ["taskset", "-c", "1"]
POSTGRES = Path("/usr/lib/postgresql/15/bin")

# The server's pid, and a function that loads it and gives the rate.
Server = tuple[int, Callable[[], float]]


def rate(command: Command, pattern: str) -> float:
    return float(re.findall(pattern, measure([*AS_CLIENT, *command]).out)[-1])


@contextmanager
def redis(work: Path) -> Iterator[Server]:
    socket = work / "redis.sock"
    flags: Command = ["--port", "0", "--unixsocket", socket, "--save", "", "--logfile", "redis.log"]
    with running([*AS_SERVER, "redis-server", *flags], work) as server:
        wait_until(socket.exists)
        load: Command = ["redis-benchmark", "-s", socket, "-t", "get", "-n", "25000", "-q"]
        yield server.pid, lambda: rate(load, r"([\d.]+) requests per second")


@contextmanager
def postgres(work: Path) -> Iterator[Server]:
    data = work / "postgres"
    data.mkdir()
    work.chmod(0o755)
    shutil.chown(data, "postgres")
    as_owner = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
    measure([*as_owner, POSTGRES / "initdb", "--no-sync", data], data)
    flags: Command = ["-D", data, "-k", data, "-h", "", "--log_min_messages=panic"]
    with running([*AS_SERVER, *as_owner, POSTGRES / "postgres", *flags], data) as server:
        client: Command = ["-h", data, "-U", "postgres"]
        wait_until(lambda: subprocess.call([POSTGRES / "pg_isready", "-q", *client]) == 0)
        pgbench: Command = [POSTGRES / "pgbench", *client, "postgres"]
        measure([*pgbench, "-i"])
        load: Command = [*pgbench, "-S", "-c", "4", "-t", "1000"]
        yield server.pid, lambda: rate(load, r"tps = ([\d.]+)")


def lost_percent(load: Callable[[], float], capture: AbstractContextManager[object]) -> float:
    def typical() -> float:
        return statistics.median(load() for _ in range(LOADS))

    before = typical()
    with capture:
        during = typical()
    return 100 * (1 - 2 * during / (before + typical()))


def run(work: Path) -> list[Row]:
    rows = []
    for name, server in (("redis", redis), ("PostgreSQL", postgres)):
        with server(work) as (pid, load):
            load()
            always_on, record = [], []
            for _ in range(ROUNDS):
                always_on.append(lost_percent(load, continuous(work, pid)))
                record.append(lost_percent(load, recording(work, pid)))
        rows.append(Row(f"Throughput lost by {name}: continuous", always_on, "%", at_most=0.5))
        rows.append(Row(f"Throughput lost by {name}: `record`", record, "%", at_most=3))
    return rows
