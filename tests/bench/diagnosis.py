"""Plants faults whose function and resource are known, and scores `perfd-ctl diagnose` on them.

A fault counts as found if the findings are exactly its causes: one too many is a miss too.
"""

import json
import random
import re
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cases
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


def cause_in(finding: dict[str, str]) -> tuple[str, str]:
    """The function's bare name: without its parameters, class or package."""
    return re.split(r"::|\.", finding["function"].partition("(")[0])[-1], finding["resource"]


def is_right(case: Case, work: Path) -> bool:
    folder = Path(tempfile.mkdtemp(dir=work))
    case.record(folder)
    result = json.loads(measure([CTL, "diagnose", "--json"], folder).out)
    assert result["operations"] >= 50, (case.name, result)
    found = {cause_in(one) for one in result["findings"]}
    right = found == case.causes
    verdict = sorted(found) or result["names"][0]["verdict"]
    print(f"{'right' if right else 'WRONG'}  {case.name}: {verdict}", file=sys.stderr)
    return right


def is_held_out_right(case: cases.Case, work: Path) -> bool:
    """A finding about a wait also stands for what it says that the other thread was doing."""
    folder = cases.prepared(case, work)
    cases.shell(case["record"], folder)
    findings = json.loads(measure([CTL, "diagnose", "--json"], folder).out)["findings"]
    causes = {tuple(cause) for cause in case["causes"]}
    found = set()
    for finding in findings:
        pairs = [cause_in(one) for one in (finding, finding["other_thread"]) if one]
        found.add(next((pair for pair in pairs if pair in causes), pairs[0]))
    print(f"{'right' if found == causes else 'WRONG'}  {case['name']}: {found}", file=sys.stderr)
    return found == causes


def rows_of(group: str, faults: list[bool], healthy: list[bool]) -> list[Row]:
    return [
        Row(
            f"Of {len(faults)} faults of {group}, function and resource right",
            [100 * sum(faults) / len(faults)],
            "%",
            at_least=90,
        ),
        Row(
            f"Of {len(healthy)} healthy runs of {group}, those with a finding",
            [healthy.count(False)],
            "runs",
            at_most=0,
        ),
    ]


def run(work: Path) -> list[Row]:
    rows = []
    if "tuning" in cases.groups():
        scores = [[is_right(case, work) for case in kind] for kind in (FAULTS, HEALTHY)]
        rows += rows_of("tuning", *scores)
    if "held_out" in cases.groups():
        unseen = cases.load("held_out", "diagnose.toml")
        faults = [is_held_out_right(case, work) for case in unseen if case["causes"]]
        healthy = [is_held_out_right(case, work) for case in unseen if not case["causes"]]
        rows += rows_of("held_out", faults, healthy)
    return rows
