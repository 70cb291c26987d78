"""Browses recordings and a fleet through `perfd-ctl serve`."""

import json
import unittest

import clickhouse
from ctl_case import minutes_ago, require
from page_case import PageCase, nanoseconds
from selenium.webdriver import Keys
from served import serve

require(clickhouse.SERVER.exists(), "needs the package clickhouse-server")

START = minutes_ago(30)
OFFERED = "return [...document.querySelectorAll('#terms option')].map((each) => each.value)"


def host(name, version, parsing_s):
    return f"""host={name}
label=version={version}
shop/41/shop/41 100ms running main;parse x{10 * parsing_s}
shop/41/shop/41 100ms running main;render x{10 * (300 - parsing_s)}
shop/41/shop/41 1s blocked:disk main;commit;libc.so.6!fsync exact x300
<b>log/42/log/42 100ms running main;rotate x600"""


class BrowsingTest(PageCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.files = [
            cls.recording("web1", host("web1", 41, 100), START),
            cls.recording("web2", host("web2", 42, 250), START),
        ]
        (database,) = cls.enterClassContext(clickhouse.cluster(cls.work, 1))
        cls.ctl("fleet", "init", database.url)
        cls.ctl("ship", "--clickhouse", database.url, *cls.files)
        cls.fleet = ["--fleet", database.url, "--since", "1h"]
        cls.servers = [cls.enterClassContext(serve(cls.work, *s)) for s in (cls.files, cls.fleet)]

    def narrow(self, term):
        self.find("#narrow").click()
        self.press(term, Keys.ENTER)
        self.settle()

    def click(self, selector, text=""):
        self.find(selector, text).click()
        self.settle()

    def test_figures_equal_those_of_report(self):
        for server, source in zip(self.servers, (self.files, self.fleet)):
            self.visit(server.url)
            self.assertEqual(self.texts("#groups .name"), ["all", "shop", "<b>log"])
            self.click("#groups .label", "shop")
            flags = ["--process", "shop", "--view", "functions", "--json"]
            self.assert_agrees(json.loads(self.ctl("report", *source, *flags)))

    def test_an_exported_page_of_the_fleet_agrees_too(self):
        self.open(*self.fleet)
        report = self.ctl("report", *self.fleet, "--view", "functions", "--json")
        self.assert_agrees(json.loads(report))

    def test_dragging_chooses_a_range_and_back_undoes_it(self):
        for server in self.servers:
            self.visit(server.url)
            whole = self.chosen()
            self.drag("#groups canvas", 0.65, 0.85)
            self.settle()
            self.assertIn("fsync", self.texts("#verdict-text")[0])
            self.assertNotIn("parse", self.texts("#flame")[0])
            self.browser.back()
            self.settle()
            self.assertEqual(self.chosen(), whole)

    def test_the_selection_is_stated_and_escape_undoes_it(self):
        self.visit(self.servers[0].url)
        self.drag("#groups canvas", 0.1, 0.3)
        self.click("#groups .label", "shop")
        self.assertRegex(self.texts("#selection-tags")[0], r"min\)process=shop")
        self.press(Keys.ESCAPE)
        self.settle()
        self.assertEqual(self.texts("#selection-tags"), ["everything"])

    def test_a_range_snaps_to_the_length_of_the_base(self):
        self.visit(self.servers[0].url)
        self.drag("#groups canvas", 0.55, 0.7)
        self.click("#set-base")
        self.drag("#groups canvas", 0.75, 0.92)
        self.settle()
        self.assertEqual(self.texts("#details .change"), ["changesame"])

    def test_zooming_reaches_a_second(self):
        self.visit(f"{self.servers[0].url}#only=host%3Dweb1&only=process%3Dshop")
        for _ in range(2):
            self.drag("#groups canvas", 0.2, 0.24)
            self.click("#zoom-in")
        self.assertAlmostEqual(nanoseconds(self.chosen()[1]), 1e9, delta=1e8)
        self.assertIn("render", self.texts("#verdict-text")[0])

    def test_two_versions_are_compared(self):
        for server in self.servers:
            self.visit(server.url)
            self.narrow("version=41")
            self.click("#set-base")
            self.assertIn("host=web1", self.browser.execute_script(OFFERED))
            self.narrow("version=42")
            self.assertIn("parse", self.texts("#flame .more"))
            self.find("#flame .box", "parse").click()
            self.assertEqual(self.texts("#details .change"), ["change+2.5 min · 2.50×"])

    def test_a_refusal_is_shown_and_can_be_undone(self):
        self.visit(f"{self.servers[0].url}#time=1_2")
        self.assertIn("choose one from", self.texts("#viewer")[0])
        self.click("#groups canvas")
        self.assertIn("parse", self.texts("#flame")[0])


if __name__ == "__main__":
    unittest.main()
