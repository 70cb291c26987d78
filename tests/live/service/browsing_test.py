"""Browses the history of a real daemon, which captures one process of the test's own."""

import json
import os
import subprocess
import unittest
from datetime import datetime

from clickhouse import eventually
from ctl_case import BUILD, require
from page_case import PageCase, nanoseconds
from served import serve

require(os.geteuid() == 0, "loading probes needs root")


class HistoryTest(PageCase):
    def spawn(self, *command):
        process = self.enterContext(subprocess.Popen(command, cwd=self.work))
        self.addCleanup(process.terminate)
        return process

    def test_the_page_follows_the_present_and_agrees_with_report(self):
        socket = ["--socket", "socket"]
        scope = ["--continuous", "--scope-pid", str(self.spawn("perl", "-e", "1 while 1").pid)]
        self.spawn(BUILD / "bin/perfd", *socket, "--state-dir", "history", *scope)
        eventually(lambda: "(main)" in self.run_ctl(*socket, "report", "--since", "1m").stdout)
        server = self.enterContext(serve(self.work, *socket))
        self.visit(server.url)
        self.assertEqual(self.texts("#groups .name"), ["all", "perl"])
        first_ns = nanoseconds(self.chosen()[1])
        self.find("#live").click()
        self.settle()
        self.browser.execute_script("document.getElementById('notices').open = true")
        eventually(lambda: nanoseconds(self.chosen()[1]) > first_ns + 3e9)
        self.assertEqual(len(self.texts("#notices[open]")), 1)

        since = server.ask("overview", by="host")["whole"][0] // 10**6 + 1
        self.visit(f"{server.url}#time={since}000000_{since + 2}000000")
        begin, end = (str(datetime.fromtimestamp(each)) for each in (since, since + 2))
        flags = ["--since", begin, "--until", end, "--view", "functions"]
        report = json.loads(self.ctl(*socket, "report", *flags, "--json"))
        self.assertEqual(self.texts("#verdict-text"), [report["verdict"]["text"]])
        self.assertAlmostEqual(nanoseconds(self.chosen()[1]), report["selected_ns"], delta=1e7)


if __name__ == "__main__":
    unittest.main()
