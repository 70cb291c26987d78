"""`fleet init` on a database of schema 1.

With PERFD_TEST_CLICKHOUSE set to a URL, as scripts/check-chdb does, on that server instead.
"""

import base64
import collections
import contextlib
import itertools
import json
import os
import unittest
import urllib.error
import urllib.parse
from pathlib import Path

import clickhouse
import schema_1
from ctl_case import CtlCase, require

GIVEN_URL = os.environ.get("PERFD_TEST_CLICKHOUSE")
require(GIVEN_URL or clickhouse.SERVER.exists(), "needs the package clickhouse-server")

FROZEN = Path(__file__).parents[2] / "proto/version-1.data.base64"
SAMPLES = (schema_1.ROWS / "samples.tsv").read_text()
# The frozen host's samples again, on other shards and in other partitions.
OTHER_HOSTS = {"web1": "2026-12-23", "web2": "2026-12-24", "web3": "2026-12-25"}
DATABASES = (f"old{number}" for number in itertools.count())


class OneServer(CtlCase):
    shards = 1
    replicas = 1
    interrupt_every = 1

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.urls = [GIVEN_URL]
        if not GIVEN_URL:
            cluster = clickhouse.cluster(cls.work, cls.shards, cls.replicas, cls.replicas > 1)
            servers = cls.enterClassContext(cluster)
            cls.urls = [server.url for server in servers]
        cls.frozen = cls.work / "frozen.data"
        cls.frozen.write_bytes(base64.b64decode(FROZEN.read_bytes()))

    def setUp(self):
        self.expected = collections.Counter()
        for (_, *rest), ns in self.totals(self.frozen).items():
            for host in ["vm", *OTHER_HOSTS]:
                self.expected[(host, *rest)] = ns
        self.start_again()

    def start_again(self):
        self.database = next(DATABASES)
        schema_1.create(self.database, self.urls)
        for number, (host, day) in enumerate(OTHER_HOSTS.items()):
            rows = SAMPLES.replace("\tvm\t", f"\t{host}\t").replace("2026-12-25", day)
            rows = rows.replace("11459652393680629924", str(number))  # the source
            # A server keeps its own shard's rows, so replicas come to differ.
            schema_1.insert(self.urls[number % len(self.urls)], self.database, "samples", rows)
        self.fleet = ["--fleet", self.urls[0], "--database", self.database, "--since", "2026-12-01"]

    def init(self, urls=None):
        cluster = ["--cluster", clickhouse.CLUSTER] if len(self.urls) > 1 else []
        return ["fleet", "init", *(urls or self.urls), *cluster, "--database", self.database]

    def ship(self):
        return ["ship", "--clickhouse", self.urls[0], "--database", self.database, self.frozen]

    def sql(self, text):
        return clickhouse.query(self.urls[0], text.format(self.database))

    def before_migration(self, by_reason):
        return self.sql(by_reason)

    def test_an_older_schema_is_refused_as_older(self):
        for words in [self.ship(), ["report", *self.fleet]]:
            self.assertIn("older", self.assert_fails("fleet init", *words))

    def test_every_row_survives_and_counts_once(self):
        by_reason = (
            "SELECT toString(reason) AS r, sum(weight_ns) FROM {}.samples FINAL "
            "WHERE state = 'blocked' GROUP BY r ORDER BY r"
        )
        before = self.before_migration(by_reason)
        self.assertIn(f"keeps {schema_1.RETAIN_DAYS} days", self.ctl(*self.init()))
        self.assertEqual(self.totals(*self.fleet), self.expected)
        self.assertEqual(self.sql(by_reason), before)
        hosts = json.loads(self.ctl("fleet", "hosts", *self.fleet[:4], "--json"))["hosts"]
        self.assertEqual([each["host"] for each in hosts], ["vm", *OTHER_HOSTS])

        # An upgraded shipper sends again what the old one had sent.
        self.ctl(*self.ship())
        self.ctl(*self.init())
        self.assertEqual(self.totals(*self.fleet), self.expected)

    def test_an_old_shipper_is_told_to_upgrade(self):
        self.ctl(*self.init())
        for table in ["frames", "stacks", "samples"]:
            rows = (schema_1.ROWS / f"{table}.tsv").read_text()
            with self.assertRaises(urllib.error.HTTPError) as refusal:
                schema_1.insert(self.urls[0], self.database, table, rows)
            # Release 0.1.0 exits on this code, for a missing table, and retries on most others.
            self.assertRegex(refusal.exception.read(), rb"^Code: 60\b.*upgrade_perfd_on_this_host")
        self.assertEqual(self.totals(*self.fleet), self.expected)

    def init_until(self, last_change):
        """The connection breaks once the servers have made this many changes."""
        changes = []

        def count(piece):
            if piece.startswith(b"POST ") and b"wait_end_of_query" not in piece:
                changes.append(piece)
            return piece

        relays = [clickhouse.Relay(urllib.parse.urlsplit(url).port) for url in self.urls]
        with contextlib.ExitStack() as stack:
            for relay in relays:
                relay.on_request = count
                relay.on_answer = lambda _: len(changes) < last_change
                stack.enter_context(clickhouse.serving(relay))
            return self.run_ctl(*self.init([relay.url for relay in relays]))

    def test_it_can_be_interrupted_anywhere_and_repeated(self):
        for last_change in itertools.count(1, self.interrupt_every):
            if self.init_until(last_change).returncode == 0:
                break
            with self.subTest(last_change):
                # Meanwhile there is a whole answer or none.
                if self.run_ctl("report", *self.fleet).returncode == 0:
                    self.assertEqual(self.totals(*self.fleet), self.expected)
                self.ctl(*self.init())
                self.assertEqual(self.totals(*self.fleet), self.expected)
            self.start_again()
        self.assertGreater(last_change, 20)


@unittest.skipIf(GIVEN_URL, "a given server is alone")
class TwoShards(OneServer):
    shards = 2
    interrupt_every = 5


@unittest.skipIf(GIVEN_URL, "a given server is alone")
class TwoReplicas(OneServer):
    """Schema 1 left each row on one replica only."""

    replicas = 2
    interrupt_every = 9

    @classmethod
    def setUpClass(cls):
        if not clickhouse.ZOOKEEPER.exists() and "CI" not in os.environ:
            raise unittest.SkipTest("needs the package zookeeper")
        super().setUpClass()

    def before_migration(self, by_reason):
        totals = collections.Counter()
        for url in self.urls:
            for line in clickhouse.query(url, by_reason.format(self.database)).splitlines():
                reason, ns = line.split("\t")
                totals[reason] += int(ns)
        return "\n".join(f"{reason}\t{ns}" for reason, ns in sorted(totals.items()))

    def test_each_replica_gets_the_rows_of_both(self):
        hosts = f"SELECT uniqExact(host) FROM {self.database}.samples_local"
        self.assertEqual([clickhouse.query(url, hosts) for url in self.urls], ["3", "1"])
        self.ctl(*self.init())
        for url in self.urls:
            self.assertEqual(clickhouse.query(url, hosts), "4")
            self.assertEqual(self.totals("--fleet", url, *self.fleet[2:]), self.expected)
            listed = self.ctl("fleet", "hosts", url, "--database", self.database, "--json")
            self.assertEqual(len(json.loads(listed)["hosts"]), 4)


if __name__ == "__main__":
    unittest.main()
