"""A fleet database as perfd 0.1.0 left it. Never change this, or the rows in schema-1/.

That release's `ship` made the rows from tests/unit/proto/version-1.data.base64.
"""

from pathlib import Path

import clickhouse

ROWS = Path(__file__).with_name("schema-1")
RETAIN_DAYS = 20_000  # so that the rows outlive this test

KINDS = "Enum8('native' = 0, 'kernel' = 1, 'jit' = 2, 'python' = 3, 'perl' = 4)"
ROLES = "Enum8('' = 0, 'system-call' = 1, 'interpreter' = 2)"
CUTS = """Enum8('' = 0, 'unsampled' = 1, 'lost' = 2, 'too-deep' = 3, 'unreadable' = 4,
    'no-unwind-info' = 5, 'no-mapping' = 6, 'no-file' = 7, 'bad-frame' = 8, 'unsupported' = 9)"""
STATES = "Enum8('running' = 0, 'runnable' = 1, 'blocked' = 2, 'lost' = 3)"
REASONS = """Enum8('' = 0, 'disk' = 1, 'network' = 2, 'lock' = 3, 'pipe' = 4, 'poll' = 5,
    'sleep' = 6, 'child' = 7, 'memory' = 8, 'stopped' = 9, 'other' = 10)"""

# Each table's columns, engine and sharding key.
TABLES = {
    "frames": (
        f"""id UInt64, day Date, function String, named UInt8, file String, line UInt32,
        module String, build_id String, entry UInt64, kind {KINDS}, role {ROLES}, inlined UInt8""",
        "ReplacingMergeTree(day) ORDER BY id",
        "id",
    ),
    "stacks": (
        f"id UInt64, day Date, leaf String, cut {CUTS}, frames Array(UInt64)",
        "ReplacingMergeTree(day) ORDER BY id",
        "id",
    ),
    "reports": (
        "service String, host String, time DateTime('UTC'), labels Array(String)",
        "ReplacingMergeTree(time) ORDER BY (service, host)",
        "cityHash64(host)",
    ),
    "samples": (
        f"""service String, host String, process String, cgroup String, unit String,
        container String, labels Array(String), source UInt64, time DateTime('UTC'), idle UInt8,
        state {STATES}, reason {REASONS}, stack UInt64, weight_ns UInt64, period_ns UInt64""",
        """ReplacingMergeTree(weight_ns) PARTITION BY toYYYYMMDD(time)
        ORDER BY (service, time, source, idle, state, reason, stack)""",
        "cityHash64(host)",
    ),
}


def statements(database: str, urls: list[str]) -> list[str]:
    cluster, local = (clickhouse.CLUSTER, "_local") if len(urls) > 1 else ("", "")
    sql = [f"CREATE DATABASE {database}"]
    for name, (columns, engine, key) in TABLES.items():
        sql.append(f"CREATE TABLE {database}.{name}{local} ({columns}) ENGINE = {engine}")
        if cluster:
            spread = f"Distributed('{cluster}', '{database}', '{name}_local', {key})"
            sql.append(f"CREATE TABLE {database}.{name} ({columns}) ENGINE = {spread}")
    return sql + [
        f"""CREATE MATERIALIZED VIEW {database}.reports_feed TO {database}.reports{local}
        AS SELECT DISTINCT service, host, time, labels FROM {database}.samples{local}""",
        f"""CREATE TABLE {database}.schema (version UInt32, retain_days UInt32, has_ttl UInt8,
        cluster String, urls Array(String), written_ns Int64)
        ENGINE = MergeTree ORDER BY written_ns""",
        f"INSERT INTO {database}.schema VALUES (1, {RETAIN_DAYS}, 0, '{cluster}', {urls}, 1)",
    ]


def insert(url: str, database: str, table: str, rows: str) -> None:
    sql = f"INSERT INTO {database}.{table} FORMAT TSV\n{rows}"
    clickhouse.query(url + "/?insert_distributed_sync=1", sql)


def create(database: str, urls: list[str]) -> None:
    for url in urls:
        for sql in statements(database, urls):
            clickhouse.query(url, sql)
    for table in ["frames", "stacks", "samples"]:
        insert(urls[0], database, table, (ROWS / f"{table}.tsv").read_text())
