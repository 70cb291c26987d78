"""What it costs to read goroutines and asyncio tasks, and how true a huge crowd's shares stay."""

import json
import re
import time
from functools import partial
from pathlib import Path

from footprint import watch
from harness import CTL, ROOT, Command, Row, interleave, measure, ratios, recording, running

PROGRAMS = ROOT / "tests/live/runtime/programs"
SHARES = {"idler": 60, "in_first": 30, "in_second": 10}
SERVER = """package main
import ("fmt"; "net"; "net/http")
func main() {
    listener, _ := net.Listen("tcp", "127.0.0.1:0")
    fmt.Println("http://" + listener.Addr().String())
    http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
        fmt.Fprintln(w, "hello")
    }))
}"""


def crowd(work: Path, name: str, count: int, command: Command) -> list[Row]:
    overheads, errors = [], []
    with running(["env", f"TASKS={count}", *command, "many", "stay"]) as program:
        assert program.stdout is not None
        program.stdout.readline()
        time.sleep(2)
        for _ in range(3):
            measure([CTL, "record", "--standalone", "-d", "12s", "--pid", str(program.pid)], work)
            report = json.loads(
                measure([CTL, "report", "--tasks", "--view", "functions", "--json"], work).out
            )
            times = {row["name"].removeprefix("main."): row["total_ns"] for row in report["rows"]}
            whole = sum(times[function] for function in SHARES)
            errors.append(max(abs(100 * times[it] / whole - SHARES[it]) for it in SHARES))
            overheads.append(100 * report["quality"]["overhead_fraction"])
        cores, memory_mb, grown = watch(work, program.pid)
    name = f"{count:,} {name}"
    return [
        Row(f"{name}: overhead of `record`", overheads, "%", at_most=3),
        Row(f"{name}: the worst error in a share", errors, "points", at_most=3),
        Row(f"{name}: continuous", [100 * cores / 2], "% of two cores", at_most=1),
        Row(f"{name}: continuous, memory in all", [memory_mb], "MB"),
        Row(f"{name}: history", [grown * 86400 / 2**20], "MB a day"),
    ]


def requests_a_second(work: Path, pid: int, url: str, *flags: str) -> float:
    with recording(work, pid, *flags):
        printed = measure(["wrk", "-t1", "-c64", "-d1s", url]).out
    return float(re.findall(r"Requests/sec: +([\d.]+)", printed)[0])


def stated_percent(work: Path, pid: int, url: str, *flags: str) -> float:
    with running(["wrk", "-t1", "-c64", "-d1m", url]):
        measure([CTL, "record", "--standalone", "-d", "5s", "--pid", str(pid), *flags], work)
    quality = json.loads(measure([CTL, "report", "--json"], work).out)["quality"]
    return 100 * float(quality["overhead_fraction"])


def server(work: Path) -> list[Row]:
    """The server and wrk leave no CPU spare. The control has two captures without tasks."""
    (work / "server.go").write_text(SERVER)
    measure(["go", "build", "server.go"], work)
    with running(["./server"], work) as process:
        assert process.stdout is not None
        url = process.stdout.readline().strip()
        rate = partial(requests_a_second, work, process.pid, url)
        with_tasks, plain, control = interleave(24, rate, *[partial(rate, "--no-tasks")] * 2)
        cost = partial(stated_percent, work, process.pid, url)
        costs = interleave(3, cost, partial(cost, "--no-tasks"))

    def lost(rates: list[float]) -> list[float]:
        return [100 * (1 - ratio) for ratio in ratios(rates, plain)]

    return [
        Row("A Go server under wrk: throughput lost to tasks", lost(with_tasks), "%", at_most=1),
        Row("The control", lost(control), "%"),
        Row("The CPU that tasks add there", [a - b for a, b in zip(*costs)], "% of two cores", 1),
    ]


def run(work: Path) -> list[Row]:
    measure(["go", "build", PROGRAMS / "tasks.go"], work)
    return [
        *crowd(work, "goroutines", 100_000, [work / "tasks"]),
        *crowd(work, "asyncio tasks", 20_000, ["/usr/bin/python3", PROGRAMS / "tasks.py"]),
        *server(work),
    ]
