"""Real daemons, each scoped to its own workload, ship to two real shards amid kills."""

import collections
import json
import os
import shutil
import subprocess
import unittest

import clickhouse
from clickhouse import eventually
from ctl_case import BUILD, CTL, CtlCase, require

require(os.geteuid() == 0, "loading probes needs root")
require(clickhouse.SERVER.exists(), "needs the package clickhouse-server")

WORKLOAD = "while (1) { my $sum; $sum += sqrt for 1 .. 50_000; select undef, undef, undef, 0.05 }"


class Host:
    """A workload, a daemon under a host name of its own, and a shipper."""

    def __init__(self, case, name, url):
        self.case, self.name, self.url = case, name, url
        self.state = case.work / name
        self.socket = ["--socket", case.work / f"{name}.sock"]
        self.ship = ["ship", "--clickhouse", url, "--interval", "1s", *self.socket]
        self.workload = self.spawn("perl", "-e", WORKLOAD)
        self.start_daemon()

    def spawn(self, *command):
        with (self.case.work / f"{self.name}.log").open("a") as log:
            process = subprocess.Popen(command, stderr=log)
        self.case.addCleanup(kill, process)
        return process

    def start_daemon(self, capturing=True):
        rename = ["unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', self.name]
        flags = ["--continuous", "--scope-pid", str(self.workload.pid)] if capturing else []
        flags += [*self.socket, "--state-dir", self.state, "--label", "version=41"]
        self.daemon = self.spawn(*rename, BUILD / "bin/perfd", *flags)
        eventually(lambda: self.status() and (self.status()["captures"] or not capturing))

    def restart_daemon(self, capturing=True):
        """Which ends a batch, and a segment, at once."""
        self.daemon.terminate()
        self.daemon.wait()
        self.start_daemon(capturing)

    def start_shipper(self):
        self.shipper = self.spawn(CTL, *self.ship)

    def status(self):
        return json.loads(self.case.run_ctl("status", "--json", *self.socket).stdout or "null")

    def shipping(self):
        return (self.status()["shippers"] or [collections.defaultdict(lambda: None)])[0]

    def caught_up(self):
        return self.status()["history"]["size_bytes"] > 0 and self.shipping()["lag_ns"] == 0

    def totals(self):
        return self.case.totals("--since", "1h", *self.socket)


def kill(process):
    process.kill()
    process.wait()


class Daemons(CtlCase):
    def setUp(self):
        self.shards = self.enterContext(clickhouse.cluster(self.work / self.id(), 2))
        urls = [shard.url for shard in self.shards]
        self.ctl("fleet", "init", "--cluster", clickhouse.CLUSTER, *urls)

    def test_totals_survive_the_loss_of_a_shard_a_shipper_and_a_daemon(self):
        # The first shipper dies between the commit of its samples and the answer.
        relay = clickhouse.Relay(self.shards[0].port)
        self.enterContext(clickhouse.serving(relay))
        urls = [relay.url, self.shards[0].url, self.shards[1].url]
        hosts = [Host(self, f"web{at}", url) for at, url in enumerate(urls)]
        first, second, third = hosts
        relay.on_answer = lambda request: b"samples" not in request[:200] or kill(first.shipper)
        for host in hosts:
            host.start_shipper()
        eventually(lambda: first.shipper.poll() is not None)
        relay.on_answer = lambda request: True
        first.start_shipper()
        eventually(lambda: all(host.caught_up() for host in hosts))
        self.assert_fails("another shipper", *first.ship, "--once")

        self.shards[1].kill()
        kill(second.daemon)
        second.start_daemon()
        third.restart_daemon()
        eventually(lambda: third.shipping()["error"])
        self.assertGreater(third.shipping()["lag_ns"], 0)
        kill(first.shipper)  # amid a segment, of which it has sent a part
        for host in hosts:
            host.restart_daemon(capturing=False)
        self.shards[1].start()
        self.ctl(*first.ship, "--once")
        eventually(lambda: all(host.caught_up() for host in hosts))

        local = sum((host.totals() for host in hosts), collections.Counter())
        self.assertGreater(sum(local.values()), 25 * 10**9)
        self.assertEqual(self.totals("--fleet", self.shards[0].url), local)
        for shard in self.shards:
            self.assertNotEqual(shard.query("SELECT count() FROM perfd.samples_local"), "0")
        self.assertEqual([host.shipping()["expired_ns"] for host in hosts], [0, 0, 0])
        unbuilt = "SELECT count() FROM perfd.frames WHERE module LIKE '%/perl' AND build_id = ''"
        self.assertEqual(self.shards[0].query(unbuilt), "0")

    def test_history_that_expires_or_is_replaced(self):
        host = Host(self, "lonely", self.shards[0].url)
        fleet = ["--fleet", host.url]
        host.restart_daemon(capturing=False)
        self.ctl(*host.ship, "--once")
        shipped = host.totals()

        for capturing in [True, True, False]:
            host.restart_daemon(capturing)
        for segment in sorted(host.state.glob("history/0*"))[:-1]:
            segment.unlink()
        host.restart_daemon(capturing=False)
        self.assertIn("expired unsent", self.run_ctl(*host.ship, "--once").stderr)
        self.assertGreater(host.shipping()["expired_ns"], 0)
        shipped += host.totals()
        self.assertEqual(self.totals(*fleet), shipped)

        kill(host.daemon)
        self.assert_fails("start the daemon", *host.ship, "--once")
        shutil.rmtree(host.state)
        host.start_daemon()
        host.restart_daemon(capturing=False)
        self.ctl(*host.ship, "--once")
        self.assertEqual(self.totals(*fleet), shipped + host.totals())


if __name__ == "__main__":
    unittest.main()
