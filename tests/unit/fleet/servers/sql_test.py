"""Every statement that perfd sends, on two shards.

With PERFD_TEST_CLICKHOUSE set to a URL, as scripts/check-chdb does, on that server instead.
"""

import json
import os
import re
import unittest
from pathlib import Path

import clickhouse
from ctl_case import CtlCase, minutes_ago, require

GIVEN_URL = os.environ.get("PERFD_TEST_CLICKHOUSE")
require(GIVEN_URL or clickhouse.SERVER.exists(), "needs the package clickhouse-server")

HOSTILE = "x');DROP%20TABLE%20perfd.samples--\\'\"é`{0}"
START = minutes_ago(30)


def web_host(name, version, parse_samples):
    return f"""host={name}
label=version={version}
cgroup=/system.slice/shop.service
shop/41/worker/43 10ms running main@/src/shop.cc:9;parse@/src/parse.cc:140;+scan@/src/scan.h:7 \
x{parse_samples}
shop/41/worker/43 10ms running main@/src/shop.cc:10;libz.so!0x1a40 x{3000 - parse_samples}
shop/41/worker/43 70s blocked:disk=/db main@/src/shop.cc:11;libc.so.6!fsync;kernel!io exact
shop/41/worker/43 5s runnable main@/src/shop.cc:9 exact
shop/41/worker/43 7ms running - cut=unsampled
shop/41/idler/44 105s blocked:poll main@/src/shop.cc:20;libc.so.6!poll exact
"""


OTHER_HOST = f"""host=web10
label=service=batch
label=note={HOSTILE.replace("%20", "")}
cgroup=/batch/night
perl/7/perl/7 1s running main;~Perl_runops;perl!main::crunch@job.pl:3 x20
g++/8/g++/8 2s running {HOSTILE.replace(";", ":")};operator[] cut=no-unwind-info
api/9/main.serve/1 1s blocked:sleep main.serve@a.go:5 kind=pause task x3
api/9/main.pool/0 900s blocked:lock main.pool@a.go:9 waits_for=queue kind=for-work task x2
"""


class Questions(CtlCase):
    """web1 to web3 run version 41. web4 runs 42, which parses for longer."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.urls, cls.init_flags = [GIVEN_URL], []
        if not GIVEN_URL:
            cls.urls = [each.url for each in cls.enterClassContext(clickhouse.cluster(cls.work, 2))]
            cls.init_flags = ["--cluster", clickhouse.CLUSTER]
        cls.url = cls.urls[0]
        cls.fleet = ["--fleet", cls.url]
        cls.ctl("fleet", "init", *cls.urls, *cls.init_flags)
        cls.files = [cls.recording("web10", OTHER_HOST, START + 600)]
        for number, version, parsing in [(1, 41, 600), (2, 41, 610), (3, 41, 590), (4, 42, 2900)]:
            text = web_host(f"web{number}", version, parsing)
            cls.files.append(cls.recording(f"web{number}", text, START))
        for at, file in enumerate(cls.files * 2):
            cls.ctl("ship", "--clickhouse", cls.urls[at % len(cls.urls)], file)

    def sql(self, text):
        return clickhouse.query(self.url, text)

    def test_totals_equal_the_recordings_though_each_was_shipped_twice(self):
        self.assertEqual(self.totals(*self.fleet), self.totals(*self.files))

    def test_tasks_are_kept_apart(self):
        tasks = self.totals(*self.fleet, "--tasks", "--process", "api")
        self.assertEqual(sum(tasks.values()), 1803 * 10**9)
        self.assertEqual(tasks, self.totals(*self.files, "--tasks", "--process", "api"))

    def test_filters_mean_what_they_do_locally(self):
        everything = self.totals(*self.files)
        for flags in [
            ["--on-cpu"],
            ["--off-cpu"],
            ["--host", "web1"],
            ["--host", "web[23]", "--host", "web10"],
            ["--process", "g++"],
            ["--process", "^s"],
            ["--cgroup", "/sys/fs/cgroup/batch/"],
            ["--label", "version=41", "--label", "version=42"],
            ["--label", "note=" + HOSTILE.replace("%20", "")],
            ["--state", "runnable,blocked", "--reason", "disk"],
            ["--focus", "pars"],
            ["--focus", "(?i)PARSE", "--ignore", "nothing"],
            ["--focus", r"\Qoperator[]"],
            ["--focus", "libz.so"],
            ["--focus", "shop.cc:9"],
            ["--focus", "DROP.*--\\\\'"],
            ["--ignore", "scan.h", "--ignore", "fsync"],
            ["--hide", "parse", "--no-kernel"],
            ["--native"],
            ["--no-idle"],
            ["--since", f"@{START + 60}", "--until", f"@{START + 120}"],
        ]:
            with self.subTest(flags):
                expected = self.totals(*self.files, *flags)
                self.assertNotIn(expected, [{}, everything])
                self.assertEqual(self.totals(*self.fleet, *flags), expected)

    def test_text_that_looks_like_sql_matches_nothing(self):
        for flag in ["--host", "--process", "--cgroup", "--service", "--focus"]:
            self.assertEqual(self.totals(*self.fleet, flag, "' OR 1 OR '' = '"), {})
        self.assertEqual(self.totals(*self.fleet, "--label", "a\\='\n) OR (1"), {})
        self.assertEqual(self.totals(*self.fleet, "--cgroup", "/batch/nigh"), {})

    def test_the_costliest_function(self):
        flags = ["--service", "shop", "--on-cpu", "--view", "functions", "--json"]
        rows = json.loads(self.ctl("report", *self.fleet, *flags))["rows"]
        costliest = max(rows, key=lambda row: row["self_ns"])
        self.assertEqual(
            (costliest["name"], costliest["self_ns"]), ("libz.so+0x1a40", 73 * 10**9)
        )
        self.assertIn("fsync", self.ctl("stacks", *self.fleet, "--reason", "disk"))

    def test_diff_of_label_sets_and_of_periods(self):
        def changed(*words):
            rows = json.loads(self.ctl("diff", *self.fleet, "--json", *words))["rows"]
            return {row["name"] for row in rows if row["significant"]}

        self.assertIn("scan", changed("--on-cpu", "version=41", "version=42"))
        self.assertEqual(changed("--on-cpu", "host=web1", "host=web2"), set())
        periods = [f"@{START}..@{START + 300}", f"@{START + 300}.."]
        self.assertIn("main::crunch", changed(*periods))
        self.assertIn("base", self.ctl("export", *self.fleet, "--format=html", "--base=version=41"))

    def test_hosts_with_their_last_report(self):
        hosts = json.loads(self.ctl("fleet", "hosts", self.url, "--json"))["hosts"]
        self.assertEqual(
            [(each["service"], each["host"], each["last_report_ns"] // 10**9) for each in hosts],
            [("batch", "web10", START + 600)]
            + [("shop", f"web{n}", START + 60) for n in range(1, 5)],
        )
        text = self.ctl("fleet", "hosts", self.url, "--label", "version=42")
        self.assertRegex(text, r"labels\nshop +web4 .* min ago +version=42\n$")

    def test_the_host_that_departs_from_its_peers(self):
        [outlier] = json.loads(self.ctl("fleet", "outliers", self.url, "--json"))["outliers"]
        self.assertEqual((outlier["host"], outlier["activity"]), ("web4", "running in scan"))
        text = self.ctl("fleet", "outliers", self.url, "--label", "version=41")
        self.assertIn("No host departs", text)

    def test_stacks_and_frames_are_listed_once(self):
        # Eight of threads, two of tasks, and an empty one for the tasks' creator.
        self.assertEqual(self.sql("SELECT count() FROM perfd.stacks FINAL"), "11")
        self.assertEqual(self.sql("SELECT count() FROM perfd.frames FINAL WHERE line = 140"), "1")

    def test_an_insert_makes_one_part_however_many_shards_there_are(self):
        database = ["--database", "parts"]
        self.ctl("fleet", "init", *self.urls, *self.init_flags, *database)
        stacks = "".join(f"shop/1/shop/1 1ms running main;f{n}\n" for n in range(100))
        files = [self.recording(f"parts{n}", f"host=web{n}\n{stacks}", START) for n in range(12)]
        for file in files:
            self.ctl("ship", "--clickhouse", self.url, *database, file)
        for table in ["stacks_v2", "frames_v2", "samples_v2"]:
            # A table numbers its new parts from 1, and merged ones keep those numbers.
            made = "SELECT max(max_block_number) FROM system.parts WHERE database = 'parts' AND "
            made += f"table LIKE '{table}%'"
            parts = [int(clickhouse.query(url, made) or 0) for url in self.urls]
            self.assertEqual(sum(parts), len(files), table)
            self.assertNotIn(0, parts, table)
        self.assertEqual(self.totals(*self.fleet, *database), self.totals(*files))
        self.assertEqual(self.sql("SELECT count() FROM parts.stacks FINAL"), "100")

    def test_the_documented_queries_run(self):
        manual = (Path(__file__).parents[4] / "docs/fleet.md").read_text()
        examples = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
        self.assertGreater(len(examples), 2)
        for example in examples:
            with self.subTest(example):
                self.assertNotEqual(self.sql(example), "")

    def test_retention_drops_old_days_and_keeps_their_live_stacks(self):
        database = ["--database", "kept"]
        init = ["fleet", "init", *self.urls, *self.init_flags, *database]
        self.assertIn("keeps 30 days", self.ctl(*init))
        line = "shop/1/shop/1 1s running main;{}\n"
        old = "".join(
            f"host=old{n}\n" + line.format("gone") + line.format("lasts") for n in range(4)
        )
        files = [
            self.recording("old", old, minutes_ago(10 * 24 * 60)),
            self.recording("new", line.format("lasts"), START),
        ]
        self.ctl("ship", "--clickhouse", self.url, *database, *files)
        ever = [*self.fleet, *database, "--since", "99d"]
        self.assertEqual(self.totals(*ever), self.totals(*files))

        self.assertIn("keeps 3 days", self.ctl(*init, "--retain", "3d"))
        self.assertIn("keeps 3 days", self.ctl(*init))
        clickhouse.eventually(lambda: self.sql("SELECT DISTINCT leaf FROM kept.stacks") == "lasts")
        clickhouse.eventually(lambda: self.totals(*ever) == self.totals(files[1]))
        # Every shipper enforces it too.
        late = self.run_ctl("ship", "--clickhouse", self.url, *database, files[0])
        self.assertIn("keeps 3 days", late.stderr)
        self.ctl("ship", "--clickhouse", self.url, *database, files[1])
        clickhouse.eventually(lambda: self.totals(*ever) == self.totals(files[1]))

    def copy_of_one_sample(self, database, columns, copies=1):
        """A new database with one stack, and that many of its rows with these columns changed."""
        self.ctl("fleet", "init", *self.urls, *self.init_flags, "--database", database)
        file = self.recording(database, "shop/1/shop/1 1s blocked:disk main;wait", START)
        self.ctl("ship", "--clickhouse", self.url, "--database", database, file)
        table = f"{database}.samples_v2"
        names = [line.split("\t")[0] for line in self.sql(f"DESCRIBE {table}").split("\n")]
        values = ", ".join(columns.get(name, name) for name in names)
        clickhouse.query(
            self.url + "/?insert_distributed_sync=1",
            f"INSERT INTO {table} SELECT {values} FROM {table} ARRAY JOIN range({copies}) AS n",
        )
        return [*self.fleet, "--database", database]

    def test_an_hour_of_ten_thousand_large_hosts_does_not_overflow(self):
        host_ns = 8000 * 3600 * 10**9
        columns = {"host": "toString(n)", "source": "toUInt64(n)", "weight_ns": str(host_ns)}
        source = self.copy_of_one_sample("large", columns, 10_000)
        report = json.loads(self.ctl("report", *source, "--view", "functions", "--json"))
        self.assertGreater(report["selected_ns"], 2**64)
        self.assertEqual(report["selected_ns"], 10_000 * host_ns + 10**9)
        self.assertIn("100% of the busy time", self.ctl("report", *source, "--idle"))

    def test_a_later_release_may_add_a_reason(self):
        source = self.copy_of_one_sample("later", {"reason": "'gpu'"})
        reasons = {key[3]: ns for key, ns in self.totals(*source).items()}
        self.assertEqual(reasons, {"disk": 10**9, "other": 10**9})

    @unittest.skipIf(GIVEN_URL, "a given server is alone")
    def test_each_shard_holds_some_hosts(self):
        for url in self.urls:
            self.assertNotEqual(
                clickhouse.query(url, "SELECT count() FROM perfd.samples_local"), "0"
            )

    @unittest.skipIf(GIVEN_URL, "a given server is alone")
    def test_init_needs_every_server_of_a_known_cluster(self):
        self.assert_fails("URL of each", "fleet", "init", self.url, *self.init_flags)
        self.assert_fails("remote_servers", "fleet", "init", self.url, "--cluster", "it's")
        self.assert_fails("--cluster fleet", "fleet", "init", self.url)


if __name__ == "__main__":
    unittest.main()
