"""Throughput that redis, PostgreSQL and nginx lose to a capture of the server, and to perf.

The server has one CPU and a client that never sleeps has another, so on two CPUs none is spare.
"""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Command, Row, measure, running, wait_until
from slices import Profiler, compare, percent_lost, perf, perfd, steady_load

AS_SERVER = ["taskset", "-c", "0"]
CLIENT_CPU = 1
POSTGRES = Path("/usr/lib/postgresql/15/bin")
ROUNDS = 600
PEER_ROUNDS = 300
TARGETS = {"continuous": 0.5, "`record`": 3.0}

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {{}}
http {{
  access_log off; keepalive_requests 2000000000;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen unix:{socket}; root .; }}
}}
"""

# Its pid, protocol and socket.
Server = tuple[int, str, Path]


@contextmanager
def redis(work: Path) -> Iterator[Server]:
    socket = work / "redis.sock"
    flags: Command = ["--port", "0", "--unixsocket", socket, "--save", "", "--logfile", "redis.log"]
    with running([*AS_SERVER, "redis-server", *flags], work) as server:
        wait_until(socket.exists)
        yield server.pid, "redis", socket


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
        measure([POSTGRES / "pgbench", *client, "postgres", "-i"])
        yield server.pid, "postgres", data / ".s.PGSQL.5432"


@contextmanager
def nginx(work: Path) -> Iterator[Server]:
    socket = work / "nginx.sock"
    (work / "nginx.conf").write_text(NGINX.format(socket=socket))
    (work / "page").write_text(f"<html>{'x' * 600}</html>")
    flags: Command = ["-p", work, "-c", "nginx.conf", "-e", "stderr"]
    with running([*AS_SERVER, "/usr/sbin/nginx", *flags], work) as server:
        wait_until(socket.exists)
        yield server.pid, "http", socket


def losses(work: Path, server: Server) -> dict[str, list[float]]:
    """perf costs a little at each switch even while it is off, so it has rounds of its own."""
    pid, protocol, socket = server
    with steady_load(work, CLIENT_CPU, protocol, socket) as load:
        with perfd(work, pid, "continuous") as always_on, perfd(work, pid, "record") as record:
            ours = {"control": Profiler(), "continuous": always_on, "`record`": record}
            blocks = compare(load, ours, ROUNDS)
        with perf(work, pid, 19) as slow, perf(work, pid, 997) as quick:
            peers = {"`perf record -g -F 19`": slow, "`perf record -g -F 997`": quick}
            blocks |= compare(load, peers, PEER_ROUNDS)
    return {way: percent_lost(of_way) for way, of_way in blocks.items()}


def run(work: Path) -> list[Row]:
    rows = []
    for name, start in (("redis", redis), ("PostgreSQL", postgres), ("nginx", nginx)):
        with start(work) as server:
            for way, lost in losses(work, server).items():
                title = f"Throughput lost by {name}: {way}"
                rows.append(Row(title, lost, "%", TARGETS.get(way), by_mean=True))
    return rows
