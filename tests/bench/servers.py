"""Throughput that redis and PostgreSQL lose to a capture of the server.

One daemon takes too long to start for the machine's speed to hold still, so each round is a short
run with no capture, one with, and one without again.
"""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from harness import Command, Row, continuous, measure, recording, running, wait_until

ROUNDS = 9
POSTGRES = Path("/usr/lib/postgresql/15/bin")

# The server's pid, and a function that loads it and gives the rate.
Server = tuple[int, Callable[[], float]]


def rate(command: Command, pattern: str) -> float:
    return float(re.findall(pattern, measure(command).out)[-1])


@contextmanager
def redis(work: Path) -> Iterator[Server]:
    socket = work / "redis.sock"
    flags: Command = ["--port", "0", "--unixsocket", socket, "--save", "", "--logfile", "redis.log"]
    with running(["redis-server", *flags], work) as server:
        wait_until(socket.exists)
        load: Command = ["redis-benchmark", "-s", socket, "-t", "get", "-n", "150000", "-q"]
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
    with running([*as_owner, POSTGRES / "postgres", *flags], data) as server:
        client: Command = ["-h", data, "-U", "postgres"]
        wait_until(lambda: subprocess.call([POSTGRES / "pg_isready", "-q", *client]) == 0)
        measure([POSTGRES / "pgbench", *client, "-i"])
        load: Command = [POSTGRES / "pgbench", *client, "-S", "-c", "4", "-t", "8000"]
        yield server.pid, lambda: rate(load, r"tps = ([\d.]+)")


def lost_percent(load: Callable[[], float], capture: AbstractContextManager[object]) -> float:
    before = load()
    with capture:
        during = load()
    return 100 * (1 - 2 * during / (before + load()))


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
