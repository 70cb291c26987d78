"""Throughput that redis and PostgreSQL lose to a capture of the server.

Server and client have a CPU each, which the profiler must share.
"""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from harness import Command, Row, continuous, measure, percent_slower, recording, running
from harness import wait_until

AS_SERVER, AS_CLIENT = ["taskset", "-c", "0"], ["taskset", "-c", "1"]
POSTGRES = Path("/usr/lib/postgresql/15/bin")

# The server's pid, and a function that loads it and gives the seconds a request.
Server = tuple[int, Callable[[], float]]

# Each attaches to a pid, and has a target in percent.
CAPTURES: dict[str, tuple[Callable[[Path, int], AbstractContextManager[object]], float]] = {
    "continuous": (continuous, 0.5),
    "`record`": (recording, 3),
    "`record -F 99`": (lambda work, pid: recording(work, pid, "-F", "99"), 3),
}


def period_s(command: Command, pattern: str) -> float:
    return 1 / float(re.findall(pattern, measure([*AS_CLIENT, *command]).out)[-1])


@contextmanager
def redis(work: Path) -> Iterator[Server]:
    socket = work / "redis.sock"
    flags: Command = ["--port", "0", "--unixsocket", socket, "--save", "", "--logfile", "redis.log"]
    with running([*AS_SERVER, "redis-server", *flags], work) as server:
        wait_until(socket.exists)
        load: Command = ["redis-benchmark", "-s", socket, "-t", "get", "-n", "10000", "-q"]
        yield server.pid, lambda: period_s(load, r"([\d.]+) requests per second")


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
        load: Command = [*pgbench, "-S", "-c", "4", "-t", "400"]
        yield server.pid, lambda: period_s(load, r"tps = ([\d.]+)")


def run(work: Path) -> list[Row]:
    rows = []
    for name, server in (("redis", redis), ("PostgreSQL", postgres)):
        with server(work) as (pid, load):
            for way, (capture, target) in CAPTURES.items():
                slower = percent_slower(load, partial(capture, work, pid))
                lost = [100 * percent / (100 + percent) for percent in slower]
                rows.append(Row(f"Throughput lost by {name}: {way}", lost, "%", target))
    return rows
