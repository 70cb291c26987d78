"""Plants faults whose function and resource are known, and scores `perfd-ctl diagnose` on them.

A fault counts as found if the findings are exactly its causes: one too many is a miss too.
"""

import json
import random
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import CTL, WORKLOADS, Command, Row, measure, recording, running, wait_until

RECORD: Command = [CTL, "record", "--standalone", "-q"]
REQUESTS = 200
# What each stage of tests/workloads/spans/faults.cc waits for when its fault strikes.
RESOURCES = {
    "cpu": "Compress Deduplicate Import FindOrders",
    "runqueue": "Render",
    "disk": "Journal LoadThumbnail SaveItems",
    "network": "CallBackend FetchSession",
    "lock": "UpdateCache AppendLog",
    "sleep": "Retry PollStatus ReadStock",
    "memory": "GrowBuffer",
    "pipe": "Filter",
    "poll": "AwaitReplica",
    "child": "RunHook",
}
RESOURCE_OF = {stage: name for name, stages in RESOURCES.items() for stage in stages.split()}


@dataclass(frozen=True)
class Case:
    name: str
    record: Callable[[Path], object]  # leaves perfd.data in the folder
    causes: frozenset[tuple[str, str]] = frozenset()


@contextmanager
def redis(work: Path) -> Iterator[tuple[int, Callable[[str], None]]]:
    """A server with 200,000 keys: its pid, and a way to run a command."""
    flags = ["--port", "0", "--unixsocket", "redis.sock", "--save", "", "--logfile", "redis.log"]
    server = ["chrt", "--fifo", "1", "redis-server", *flags, "--enable-debug-command", "yes"]
    with running(server, work) as process, socket.socket(socket.AF_UNIX) as client:
        wait_until(lambda: client.connect_ex(str(work / "redis.sock")) == 0)

        def ask(command: str) -> None:
            client.sendall(command.encode() + b"\r\n")
            assert not client.recv(4096).startswith(b"-"), command

        ask("DEBUG POPULATE 200000")
        yield process.pid, ask


def causes_of(stages: str) -> frozenset[tuple[str, str]]:
    struck = [word.partition(":")[0] for word in stages.split() if ":" in word]
    return frozenset((stage, RESOURCE_OF[stage]) for stage in struck)


def service(stages: str, marks: bool = False) -> Case:
    """Each request is an operation, by its function or by its marks."""

    def record(work: Path) -> None:
        flags = [] if marks else ["--no-marks", "--span-function", "Serve"]
        command: Command = [
            *RECORD,
            *flags,
            "--",
            WORKLOADS / "faults",
            str(REQUESTS),
            "0",
            *stages.split(),
        ]
        if "FetchSession" not in stages:
            measure(command, work)
            return
        with redis(work):
            measure(command, work)

    return Case(stages + " (marks)" * marks, record, causes_of(stages))


def runs(stages: str) -> Case:
    """Each run of a shell and its child is an operation."""
    script = f'"$0" 1 0 {stages}; true'
    command: Command = ["chrt", "--fifo", "1", "sh", "-c", script, WORKLOADS / "faults"]
    flags = ["--no-marks", "--repeat", "80"]
    return Case(
        f"{stages} (--repeat)",
        lambda work: measure([*RECORD, *flags, "--", *command], work),
        causes_of(stages),
    )


def redis_server(usual: str, faults: dict[str, tuple[str, str]]) -> Case:
    """Debian's stripped server, with each command as an operation."""

    def record(work: Path) -> None:
        with redis(work) as (pid, ask), recording(work, pid, "--span-function", "processCommand"):
            for _ in range(REQUESTS):
                ask(random.choice(list(faults)) if faults and random.random() < 0.2 else usual)
                time.sleep(0.001)

    return Case(f"redis-server: {', '.join([usual, *faults])}", record, frozenset(faults.values()))


def sqlite_shell() -> Case:
    """Debian's sqlite3, scanning the same table in every run."""
    query = "SELECT sum(value) FROM generate_series(1, 200000)"
    command = ["chrt", "--fifo", "1", "sqlite3", ":memory:", query]
    return Case(
        "sqlite3 (--repeat)",
        lambda work: measure([*RECORD, "--repeat", "50", "--", *command], work),
    )


KEYS = {"KEYS nothing*": ("keysCommand", "cpu")}
DEBUG_SLEEP = {"DEBUG SLEEP 0.02": ("debugCommand", "sleep")}
FAULTS = [
    *(service(f"Parse {stage}:15") for stage in RESOURCE_OF),
    # A rare fault, and costly decoys.
    service("Parse Retry:5", marks=True),
    service("Parse Encrypt Compress:15"),
    service("Parse Throttle Retry:15"),
    service("Parse Encrypt UpdateCache:15", marks=True),
    service("Parse Throttle FindOrders:15"),
    # Two independent causes.
    service("Parse Compress:12 CallBackend:12"),
    service("Parse UpdateCache:12 Retry:12", marks=True),
    service("Parse Throttle Render:15 Filter:12"),
    service("Parse FindOrders:12 ReadStock:12"),
    runs("Parse Retry:25"),
    runs("Parse Compress:25"),
    redis_server("GET key:7", KEYS),
    redis_server("GET key:7", DEBUG_SLEEP),
]
HEALTHY = [
    service("Parse"),
    service("Parse Compress Deduplicate Import", marks=True),
    service("Parse Encrypt"),
    service("Parse Throttle"),
    service("Parse CallBackend Filter AwaitReplica"),
    service("Parse UpdateCache AppendLog Journal GrowBuffer PollStatus"),
    service("Parse FindOrders SaveItems ReadStock"),
    service("Parse FetchSession"),
    runs("Parse Encrypt"),
    redis_server("GET key:7", {}),
    sqlite_shell(),
]


def is_right(case: Case, work: Path) -> bool:
    folder = Path(tempfile.mkdtemp(dir=work))
    case.record(folder)
    result = json.loads(measure([CTL, "diagnose", "--json"], folder).out)
    assert result["operations"] >= 50, (case.name, result)
    found = {(one["function"].partition("(")[0], one["resource"]) for one in result["findings"]}
    right = found == case.causes
    verdict = sorted(found) or result["names"][0]["verdict"]
    print(f"{'right' if right else 'WRONG'}  {case.name}: {verdict}", file=sys.stderr)
    return right


def run(work: Path) -> list[Row]:
    found = sum(is_right(case, work) for case in FAULTS)
    alarms = sum(not is_right(case, work) for case in HEALTHY)
    return [
        Row(
            f"Of {len(FAULTS)} planted faults, function and resource right",
            [100 * found / len(FAULTS)],
            "%",
            at_least=90,
        ),
        Row(f"Of {len(HEALTHY)} healthy runs, those with a finding", [alarms], "runs", at_most=0),
    ]
