"""An hour of a fleet, replayed from real recordings into one ClickHouse server.

PERFD_FLEET_HOSTS sets its size. The first hosts ship as real ones do, a process each and a minute
at a time. The rest share one process, and send a quarter of an hour at a time.
"""

import os
import subprocess
import time
from pathlib import Path

import clickhouse
from harness import BUILD, CTL, Command, Row, measure

HOSTS = int(os.environ.get("PERFD_FLEET_HOSTS", 40))
PACED_HOSTS = 4
ROUNDS = 3

SQL = """CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT, size REAL); CREATE INDEX i ON t (name);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300000)
INSERT INTO t SELECT i, hex(randomblob(8)), random() FROM n;
SELECT substr(name, 1, 3) AS k, avg(size) FROM t GROUP BY k ORDER BY 2 LIMIT 1;"""
PYTHON = """import ast, json, pathlib
for path in sorted(pathlib.Path(json.__file__).parents[1].glob("*.py"))[:90]:
    json.loads(json.dumps(ast.dump(ast.parse(path.read_bytes()))))"""
PERL = 'my %seen; for (1 .. 900_000) { $seen{$1}++ if sprintf("%x", $_ * 7919) =~ /(\\w{3})$/ }'
PROGRAMS: dict[str, Command] = {
    "idle": ["sleep", "0.2"],
    "sqlite": ["sqlite3", "shop.db", SQL],
    "python": ["/usr/bin/python3", "-c", PYTHON],
    "perl": ["perl", "-e", PERL],
    "xz": ["sh", "-c", "head -c 4M /usr/bin/python3 | xz | wc -c"],
}


def record(work: Path) -> list[Path]:
    for name, program in PROGRAMS.items():
        measure([CTL, "record", "--standalone", "--no-wakers", "-o", name, "--", *program], work)
    return [work / name for name in PROGRAMS]


def cpu_s(server: clickhouse.Server) -> float:
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Fleet:
    def __init__(self, work: Path, server: clickhouse.Server) -> None:
        self.work, self.server = work, server
        self.recordings = record(work)
        self.start_s = (int(time.time()) // 60 - 60) * 60
        measure([CTL, "fleet", "init", server.url])

    def replay(self, first: int, hosts: int) -> Command:
        numbers = [str(first), str(hosts), str(self.start_s)]
        return [BUILD / "tests/bin/fleet_replay", *numbers, *self.recordings]

    def ship(self, url: str, *more: str | Path) -> Command:
        return [CTL, "ship", "--clickhouse", url, "--state-dir", self.work, *more]

    def number(self, sql: str) -> int:
        return int(self.server.query(sql))

    def paced(self) -> list[Row]:
        relay = clickhouse.Relay(self.server.port)
        shipper, wire_mb, server_ms = [], [], []
        with clickhouse.serving(relay):
            for host in range(PACED_HOSTS):
                hour = self.work / "hour.data"
                hour.write_bytes(subprocess.check_output(self.replay(host, 1)))
                relay.sent_bytes, before_s = 0, cpu_s(self.server)
                shipper.append(100 * measure(self.ship(relay.url, hour)).cpu_s / 3600)
                wire_mb.append(24 * relay.sent_bytes / 1e6)
                server_ms.append(1000 * (cpu_s(self.server) - before_s) / 60)
        newest = "SELECT max(max_block_number) AS made FROM system.parts WHERE database = 'perfd'"
        parts = self.number(
            f"SELECT sum(made) FROM ({newest} AND table != 'schema' GROUP BY table)"
        )
        return [
            Row("fleet: new parts", [parts / PACED_HOSTS / 60], "a host-minute", at_most=4),
            Row("fleet: shipper", shipper, "% of a core", at_most=0.05),
            Row("fleet: on the wire", wire_mb, "MB a host-day"),
            Row("fleet: server, to take a host's minute", server_ms, "ms of CPU"),
        ]

    def bulk(self) -> list[Row]:
        rows = "SELECT count() FROM perfd.samples_v2"
        before_rows, before_s = self.number(rows), cpu_s(self.server)
        command = self.replay(PACED_HOSTS, HOSTS - PACED_HOSTS)
        with subprocess.Popen(command, stdout=subprocess.PIPE) as replay:
            ship = self.ship(self.server.url, "--interval", "30m", "/dev/stdin")
            subprocess.run(ship, stdin=replay.stdout, check=True)
        rate = (self.number(rows) - before_rows) / (cpu_s(self.server) - before_s)
        assert self.number("SELECT uniqExact(host) FROM perfd.reports") == HOSTS
        return [Row(f"fleet of {HOSTS}: ingest, with merges", [rate], "rows a second of CPU")]

    def queries(self) -> list[Row]:
        """On the parts as ingest left them."""

        def timed(name: str, *words: str, at_most: float | None = None) -> list[Row]:
            command: Command = [CTL, *words, "--fleet", self.server.url, "--since", "2h", "--json"]
            before_s = cpu_s(self.server)
            wall_s = [measure(command).wall_s for _ in range(ROUNDS)]
            return [
                Row(f"fleet of {HOSTS}: {name}", wall_s, "s", at_most),
                Row("The same, on the server", [(cpu_s(self.server) - before_s) / ROUNDS], "CPU s"),
            ]

        service = ["--service", "service-1"]
        return [
            *timed("one service's hour", "report", *service, at_most=2),
            *timed("its outliers", "fleet", "outliers", *service),
            *timed("every host's hour on CPU", "report", "--on-cpu"),
        ]

    def disk(self) -> list[Row]:
        """Once merged, as every day but the current one is."""
        for table in ["samples_v2", "stacks_v2", "frames_v2", "reports"]:
            self.server.query(f"OPTIMIZE TABLE perfd.{table} FINAL")
        parts = "FROM system.parts WHERE database = 'perfd' AND active"
        day_mb = 24 * self.number(f"SELECT sum(bytes_on_disk) {parts}") / 1e6 / HOSTS
        rows = self.number("SELECT count() FROM perfd.samples_v2") / HOSTS / 60
        return [
            Row(f"fleet of {HOSTS}: on disk", [day_mb], "MB a host-day", at_most=20),
            Row(f"fleet of {HOSTS}: rows", [rows], "a host-minute"),
        ]


def run(work: Path) -> list[Row]:
    with clickhouse.cluster(work, 1) as [server]:
        fleet = Fleet(work, server)
        return fleet.paced() + fleet.bulk() + fleet.queries() + fleet.disk()
