"""Real clusters whose shards have replicas."""

import json
import unittest

import clickhouse
from clickhouse import eventually
from ctl_case import CtlCase, minutes_ago, require

require(clickhouse.SERVER.exists(), "needs the package clickhouse-server")
require(clickhouse.ZOOKEEPER.exists(), "needs the package zookeeper")

START = minutes_ago(20)


class Replicas(CtlCase):
    def start(self, shards, replicas, has_zookeeper=True):
        cluster = clickhouse.cluster(self.work / self.id(), shards, replicas, has_zookeeper)
        self.shipped = []
        return self.enterContext(cluster)

    def init(self, servers):
        return ["fleet", "init", "--cluster", clickhouse.CLUSTER, *(each.url for each in servers)]

    def ship(self, server, hosts=3):
        """Hosts and stacks that the fleet has not seen. An export keeps 16 hosts apart."""
        for number in range(len(self.shipped), len(self.shipped) + hosts):
            text = f"host=web{number}\nshop/1/shop/1 1s running main;f{number} x{number + 1}"
            self.shipped.append(self.recording(f"web{number}", text, START))
        self.ctl("ship", "--clickhouse", server.url, *self.shipped[-hosts:])

    def sync(self, servers):
        for server in servers:
            for table in server.query("SELECT table FROM system.replicas").split():
                server.query(f"SYSTEM SYNC REPLICA perfd.{table}")

    def assert_whole(self, servers):
        expected = self.totals(*self.shipped)
        for server in servers:
            self.assertEqual(self.totals("--fleet", server.url), expected)
            hosts = json.loads(self.ctl("fleet", "hosts", server.url, "--json"))["hosts"]
            self.assertEqual(len(hosts), len(self.shipped))

    def rearrange(self, servers, shards):
        for server in servers:
            # A clean stop ends its session with ZooKeeper, so it need not wait to rejoin.
            server.process.terminate()
            server.process.wait()
            server.configure(shards)
            server.start()
        for server in servers:
            self.await_writable(server)

    def await_writable(self, server):
        stuck = "SELECT count() FROM system.replicas WHERE is_readonly"
        eventually(lambda: server.query(stuck) == "0")

    def test_totals_stay_whole_when_a_replica_of_each_shard_is_killed(self):
        servers = self.start(shards=2, replicas=2)
        firsts, seconds = servers[0::2], servers[1::2]
        self.assertIn("4 servers, replicated", self.ctl(*self.init(servers)))
        for server in servers:
            self.ship(server)
        self.sync(servers)
        self.assert_whole(servers)

        for server in firsts:
            server.kill()
        self.assert_whole(seconds)
        self.ship(seconds[0])
        self.assert_whole(seconds)

        for server in firsts:
            server.start()
        for server in firsts:
            self.await_writable(server)
        self.sync(servers)
        self.ctl(*self.init(servers))
        for server in seconds:
            server.kill()
        self.assert_whole(firsts)

        firsts[1].kill()
        self.assert_fails("all shards are up", "report", "--fleet", firsts[0].url)

    def test_a_replica_that_is_behind_says_so(self):
        behind, ahead = servers = self.start(shards=1, replicas=2)
        self.ctl(*self.init(servers))
        self.ship(ahead)
        self.sync(servers)
        questions = [["report", "--fleet", behind.url], ["fleet", "hosts", behind.url]]
        for words in questions:
            self.assertNotIn("replica", self.run_ctl(*words).stderr)

        behind.query("SYSTEM STOP FETCHES")
        self.ship(ahead)
        ahead.kill()
        for words in questions:
            eventually(lambda: "totals may be partial" in self.run_ctl(*words).stderr)

    def test_a_cluster_that_gains_replicas_is_refused_until_it_is_converted(self):
        servers = self.start(shards=3, replicas=1)
        self.rearrange(servers, [servers[:1]])
        self.assertNotIn("replicated", self.ctl(*self.init(servers[:1])))
        self.ship(servers[0])

        self.rearrange(servers, [servers[:2]])
        url = servers[0].url
        for words in [
            ["report", "--fleet", url],
            ["fleet", "hosts", url],
            ["ship", "--clickhouse", url, self.shipped[0]],
        ]:
            self.assertIn("partial", self.assert_fails("fleet init", *words))
        self.ctl(*self.init(servers[:2]))
        self.assert_whole(servers[:2])
        self.ship(servers[1])

        # Its tables are Replicated by now, so a third only has to join.
        self.rearrange(servers, [servers])
        self.ctl(*self.init(servers))
        for server in servers[:2]:
            server.kill()
        self.assert_whole(servers[2:])

    def test_init_refuses_what_would_not_replicate(self):
        servers = self.start(shards=2, replicas=2)
        self.assert_fails("each server once", *self.init([*servers[:3], servers[0]]))
        self.assert_fails("each server once", *self.init([*servers[:3], servers[2]]))
        self.assert_fails("fleet init", "report", "--fleet", servers[0].url)
        self.ctl(*self.init(servers))
        self.rearrange(servers, [servers[2:], servers[:2]])
        self.assert_fails("order of the shards", *self.init(servers))

    def test_replicas_need_zookeeper(self):
        servers = self.start(shards=1, replicas=2, has_zookeeper=False)
        self.assert_fails("<zookeeper>", *self.init(servers))
        self.assertNotIn("perfd", servers[0].query("SHOW DATABASES"))


if __name__ == "__main__":
    unittest.main()
