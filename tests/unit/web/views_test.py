"""Drives the views of exported pages. page_fixture.cc says what the recordings hold."""

import subprocess
import unittest

from ctl_case import BUILD
from page_case import IN_FIREFOX, PageCase
from selenium.webdriver import Keys

FIXTURE = BUILD / "tests/bin/page_fixture"
SOURCE = {8: "handle(parse(request));", 15: "total += price;", 1: "</script><b>line one</b>"}
COMMIT = "shop::Store<a::b>::commit"
PARSE = "shop::Order::parse"
SCHEME = "prefers-color-scheme"


class ViewsTest(PageCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        source = cls.work / "shop.cc"
        source.write_text("\n".join(SOURCE.get(n, f"// {n}") for n in range(1, 200)))
        for kind in ["shop", "shop-before", "hostile", "deep"]:
            (cls.work / kind).write_bytes(subprocess.check_output([FIXTURE, kind, source]))

    def open(self, *arguments):
        return super().open(*arguments, state="idle=1")

    def test_flame_graph_has_widths_of_time_and_colours_of_state(self):
        self.open("shop")
        self.assertEqual(self.texts("#states .state"), ["running6 s", "blocked14 s"])
        self.assertAlmostEqual(self.share_of_width("shop::serve"), 0.5, delta=0.005)
        self.assertAlmostEqual(self.share_of_width("blocked: disk /srv/shop.db"), 0.2, delta=0.005)
        self.assertIn(COMMIT, self.texts("#flame .blocked"))
        self.assertIn(PARSE, self.texts("#flame .running"))

    def test_a_click_zooms_and_shows_the_stacks_behind_the_box(self):
        self.open("shop")
        self.find("#flame .box", PARSE).click()
        self.assertAlmostEqual(self.share_of_width(PARSE), 1, delta=0.005)
        self.assertEqual(self.chosen(), (PARSE, "4 s · 20.0%"))
        self.assertEqual(len(self.texts("#details details")), 2)
        self.assertIn(SOURCE[8], self.texts("#details code"))
        self.find("#unzoom").click()
        self.find("#flame .box", "join").click()
        self.assertRegex(
            self.texts("#details .waker")[0], "worker, at shop::serve shop.cc:8.*commit"
        )

    def test_search_counts_recursion_once(self):
        self.open("shop")
        self.press("/", "order.*PARSE")
        self.assertEqual(self.texts("#matched"), ["4 s · 20.0%"])
        # A narrow box drops its outer scopes.
        self.assertEqual(set(self.texts("#flame .match")) - {"Order::parse"}, {PARSE})

    def test_inverting_gathers_a_function_from_all_its_callers(self):
        self.open("shop")
        self.press("i")
        self.find("#flame .box", "strtod").click()
        self.assertEqual(self.chosen(), ("strtod", "4 s · 20.0%"))
        self.assertAlmostEqual(self.share_of_width(PARSE), 0.5, delta=0.005)

    def test_differential_marks_what_changed(self):
        self.open("shop", "--base", "shop-before")
        self.assertIn(PARSE, self.texts("#flame .more"))
        self.assertIn(COMMIT, self.texts("#flame .same"))  # `diff` lets a disk drift by a third
        self.assertIn("join", self.texts("#flame .same"))
        self.press("3")
        row = next(row for row in self.rows("#table-rows tr") if row[0] == COMMIT)
        self.assertEqual(row[4:], ["6 s", "−2 s · 0.67×", "−2 s · 0.67×"])
        self.open("shop-before", "--base", "shop")
        self.assertIn(PARSE, self.texts("#flame .less"))

    def test_treemap_groups_self_time_by_module_and_namespace(self):
        self.open("shop")
        self.press("2")
        scopes = self.texts("#tiles .scope")
        for scope in ["libc.so.614 s · 70.0%", "Store<a::b>4 s · 20.0%", "Order2 s · 10.0%"]:
            self.assertIn(scope, scopes)
        join, strtod = (self.find("#tiles .tile", name).rect for name in ["join", "strtod"])
        areas = [tile["width"] * tile["height"] for tile in (join, strtod)]
        self.assertAlmostEqual(areas[0] / areas[1], 2.5, delta=0.1)
        self.press(Keys.DOWN, Keys.RIGHT, Keys.DOWN, Keys.ENTER)
        self.assertEqual(self.texts("#crumbs button"), ["all", "shop", "shop"])
        self.find("#tiles .tile", "commit").click()
        self.assertEqual(self.chosen(), (COMMIT, "4 s · 20.0%"))

    def test_table_sorts_by_any_column(self):
        self.open("shop")
        self.press("3")
        self.assertEqual(self.rows("#table-rows tr")[0][:4], ["join", "libc.so.6", "10 s", "10 s"])
        self.find("#table-head button", "Total").click()
        self.assertEqual(
            self.rows("#table-rows tr")[0], ["main", "shop", "", "20 s", "6 s", "", "14 s"]
        )
        self.find("#table-head button", "Function").click()
        names = self.texts("#table-rows .name")
        self.assertEqual(names, sorted(names))

    def test_source_has_own_time_and_time_in_callees(self):
        self.open("shop")
        self.find("#flame .box", PARSE).click()
        self.find("#details .frame button", "shop.cc:8").click()
        rows = self.rows("#code-rows tr")
        self.assertIn(["", "4 s", "", "8", SOURCE[8]], rows)
        self.assertIn(["2 s", "", "", "15", SOURCE[15]], rows)
        self.assertEqual(self.rows("#code-rows .current")[0][3], "8")
        self.press(Keys.DOWN)
        self.assertEqual(self.chosen(), ("shop.cc:9", "4 s · 20.0%"))

    def test_dragging_selects_a_range_for_every_view(self):
        self.open("shop")
        self.drag(".lane.thread canvas", 0.5, 0.7)
        self.assertAlmostEqual(self.share_of_width(COMMIT), 0.5, delta=0.005)
        self.assertAlmostEqual(float(self.chosen()[1].split()[0]), 4, delta=0.1)
        for key, view in [("1", "#flame"), ("2", "#tiles"), ("3", "#table-rows")]:
            self.press(key)
            self.assertIn("commit", self.texts(view)[0])
            self.assertNotIn("strtod", self.texts(view)[0])
        self.press("4")
        self.assertIn(["", "", "", "15", SOURCE[15]], self.rows("#code-rows tr"))
        self.find("#clear-selection").click()
        self.assertEqual(self.chosen()[1], "20 s · 100.0%")

    def test_lanes_show_states_and_memory(self):
        self.open("shop")
        self.assertEqual(self.texts(".lane"), ["2 threads", "shop (41)64 MB", "worker42", "shop41"])
        script = """const [canvas, x] = arguments;
            return [...canvas.getContext('2d').getImageData(canvas.width * x, 2, 1, 1).data]"""
        worker, memory = self.find(".lane.thread canvas"), self.find(".lane.process canvas")
        red, _, blue, _ = self.browser.execute_script(script, worker, 0.2)
        self.assertGreater(red, blue)
        red, _, blue, _ = self.browser.execute_script(script, worker, 0.6)
        self.assertLess(red, blue)
        opacity = [self.browser.execute_script(script, memory, x)[3] for x in (0.4, 0.6)]
        self.assertEqual(opacity, [0, 255])

    def test_threads_and_states_narrow_the_views(self):
        self.open("shop")
        self.find(".lane .label", "worker").click()
        self.assertEqual(self.chosen()[1], "10 s · 100.0%")
        self.find("#states .state", "blocked").click()
        self.assertEqual(self.chosen()[1], "6 s · 100.0%")
        self.find("#states .state", "running").click()
        self.assertEqual(self.texts("#flame-boxes"), ["No time in this selection."])
        self.press("2", "3", "4", "1")

    def test_the_keyboard_alone_does_it_all(self):
        self.open("shop")
        self.press("t", Keys.RIGHT, Keys.RIGHT, Keys.DOWN, Keys.DOWN, " ")
        self.assertEqual(self.texts("#range"), ["0.50 s to 1.50 s (1 s)"])
        self.assertEqual(self.chosen()[1], "1 s · 100.0%")
        self.press(Keys.ESCAPE, "1", Keys.DOWN, Keys.DOWN)
        first = self.chosen()[0]
        self.press(Keys.RIGHT)
        self.assertEqual({first, self.chosen()[0]}, {"shop::serve", "join"})
        name = self.chosen()[0]
        self.press(Keys.ENTER)
        self.assertAlmostEqual(self.share_of_width(name), 1, delta=0.005)
        self.press(Keys.BACKSPACE)
        self.assertAlmostEqual(self.share_of_width(name), 0.5, delta=0.005)
        self.press("3", Keys.UP, Keys.DOWN)
        self.assertEqual(self.chosen(), ("main", "20 s · 100.0%"))
        self.press("?")
        self.assertGreater(self.find("#help").rect["height"], 0)

    def test_the_theme_follows_the_system_and_then_the_user(self):
        def brightness():
            colour = self.find("body").value_of_css_property("background-color")
            return int(colour.split(",")[1])

        def check():
            self.open("shop")
            dark = self.browser.execute_script(f"return matchMedia('({SCHEME}: dark)').matches")
            self.assertEqual(brightness() < 128, dark)
            self.press("d")
            self.assertEqual(brightness() < 128, not dark)

        for scheme in [] if IN_FIREFOX else ["dark", "light"]:
            features = [{"name": SCHEME, "value": scheme}]
            self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            check()
        check()

    def test_hostile_names_stay_text(self):
        self.open("hostile")
        name = "</script><script>window.hacked=1</script>"
        self.assertIn(name, self.texts("#flame .box"))
        self.assertIn(name, self.texts(".lane .name"))
        self.find("#flame .box", "<img").click()
        self.press("2", "3", "4", "/", "([")
        self.assertEqual(len(self.texts("#table-rows tr")), 6)
        self.assertIn("__proto__", self.texts("#table-rows .name"))
        self.assertIn(SOURCE[1], self.texts("#code-rows .text"))
        self.assertEqual(self.texts("#matched"), ["100 ms · 16.7%"])
        self.assertEqual(self.texts("img, b"), [])
        self.assertIsNone(self.browser.execute_script("return window.hacked"))

    def test_a_stack_100000_deep(self):
        self.open("deep")
        self.press("1", Keys.DOWN, Keys.DOWN, "i", "3")
        self.assertEqual(self.rows("#table-rows tr")[0][:4], ["recurse", "shop", "1 s", "1 s"])

    def test_totals_without_instants_have_no_timeline(self):
        (self.work / "folded").write_text("main;a 3\nmain;b 1\n")
        self.open("folded")
        self.assertEqual(self.find("#timeline").rect["height"], 0)
        self.assertAlmostEqual(self.share_of_width("b"), 0.25, delta=0.005)

    def test_no_samples(self):
        self.open("shop", "--focus", "nothing")
        self.press("2", Keys.DOWN, "3", "4", "t", Keys.DOWN, " ", "1", Keys.DOWN, Keys.ENTER)
        self.assertEqual(self.texts("#flame-boxes"), ["No time in this selection."])

    def test_the_page_carries_the_licence_of_d3(self):
        text = self.open("shop").read_text()
        self.assertIn("Mike Bostock", text)
        self.assertIn("Redistribution and use", text)


if __name__ == "__main__":
    unittest.main()
