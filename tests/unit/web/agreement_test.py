"""The page says what `report` and `diff` say, and its parts agree with each other."""

import json
import unittest

from page_case import PageCase
from selenium.webdriver import Keys

START = 1_700_000_000
LOCK = "main;serve;libc.so.6!pthread_mutex_lock;syscall:futex"
LOCK_BOUND = "\n".join(
    [
        f"srv/50/worker/{51 + n} 73ms blocked:lock {LOCK} exact variable=table_lock "
        f"waker=srv/50/worker/{51 + (n + 1) % 4}>main;serve;unlock\n"
        f"srv/50/worker/{51 + n} 1ms running main;serve;update x27"
        for _ in range(40)
        for n in range(4)
    ]
    + [
        f"srv/50/spare/{100 + n} 4s blocked:sleep main;libc.so.6!pause;syscall:pause exact "
        "kind=for-work unfinished"
        for n in range(200)
    ]
)
TAKE = "blocked:lock main;consume;libc.so.6!pthread_cond_wait;syscall:futex exact kind=held-up"
QUEUE = "\n".join(
    [f"q/60/consumer/61 1800ms {TAKE} waker=q/60/producer/{62 + n}>main;put" for n in range(4)]
    + [f"q/60/consumer/61 2800ms {TAKE} waker=q/60/janitor/66>main;sweep"]
    + ["q/60/consumer/61 1ms running main;consume;store x1000"]
    + [f"q/60/producer/{62 + n} 10ms running main;compress x1100" for n in range(4)]
    + ["q/60/janitor/66 10ms running main;tidy x1100"]
)
RELAY = """job/90/second/90 1s blocked:pipe main;libc.so.6!read exact waker=job/90/first/91>main;put
job/90/second/90 1ms running main;finish x1000
job/90/first/91 1ms running main;begin x1000"""
NAMES = "\n".join(
    [
        "app/70/app/70 1ms running main;ns::Queue::put(int) x100",
        "app/70/app/70 1ms running main;ns::Mutex::lock() x200",
        "app/70/app/70 1ms running main;libz.so.1!deflate x300",
        "app/70/app/70 400ms blocked:disk main;libc.so.6!fsync exact",
    ]
)
CALLERS = "\n".join(
    f"app/70/app/70 1ms running main@{{own}}:3;step{n}@{{own}}:{10 + n % 5};"
    f"{'parse' if n % 4 else 'print'}@{{own}}:{20 if n % 4 else 25};scan@{{own}}:30;"
    "libc.so.6!memchr@{library}:7 x10"
    for n in range(116)
)
SLIVERS = "app/70/app/70 1ms running main;other x4000\n" + "\n".join(
    f"app/70/app/70 1ms running main;work;leaf{n}" for n in range(2000)
)


def job(crunch_ms):
    return f"""job/80/cruncher/81 1ms running main;crunch x{crunch_ms}
job/80/cruncher/81 1s blocked:sleep main;rest;libc.so.6!nanosleep exact
job/80/helper/82 1ms running main;help x500"""


class AgreementTest(PageCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        own, library = cls.work / "app.cc", cls.work / "memchr.c"
        for file in (own, library):
            file.write_text("\n".join(f"// {file.name} {n}" for n in range(1, 50)))
        recordings = {"locked": LOCK_BOUND, "queue": QUEUE, "names": NAMES, "slivers": SLIVERS}
        recordings |= {"before": job(780), "after": job(2230)}
        recordings["callers"] = CALLERS.format(own=own, library=library)
        for name, text in recordings.items():
            cls.recording(name, text, START)

    def report(self, *words):
        return json.loads(self.ctl("report", "--json", *words))

    def test_figures_equal_those_of_report(self):
        self.ctl("export", "names", "--format", "pprof", "-o", "names.pb.gz")
        for source in ["locked", "queue", "after", "names.pb.gz"]:
            with self.subTest(source):
                self.open(source)
                self.assert_agrees(self.report(source, "--view", "functions"))

    def test_causes_equal_those_of_report(self):
        for source in ["locked", "after"]:
            self.open(source)
            shown = self.rows("#details .causes .relation")
            rows = self.report(source, "--view", "path")["rows"]
            self.assertGreater(len(shown), 0)
            whole_ns = sum(row["total_ns"] for row in rows)
            for (share, name, _), row in zip(shown, rows):
                self.assertEqual((name, share), (row["name"], f"{row['total_ns'] / whole_ns:.1%}"))

    def test_idle_threads_are_folded_until_asked_for(self):
        self.open("locked")
        self.assertAlmostEqual(self.share_of_width("pthread_mutex_lock"), 0.73, delta=0.005)
        self.assertIn("table_lock", self.texts("#locks")[0])
        self.find("#idle", "200 idle threads").click()
        self.assertGreater(self.share_of_width("pause"), 0.97)

    def test_tasks_and_warnings_are_those_of_report(self):
        text = "api/9/api/9 1s running main x3\n"
        text += "api/9/main.serve/1 1s blocked:lock main.serve@a.go:5 task x3"
        whole = self.recording("tasks", text, START).read_bytes()
        (self.work / "tasks").write_bytes(whole + whole[:40])
        self.open("tasks")
        self.assertRegex(self.texts("#tasks pre")[0], r"waiting for a lock in main.serve")
        printed = " ".join(self.run_ctl("report", "tasks").stderr.split())
        self.assertGreater(len(self.texts("#notices li")), 0)
        for warning in self.texts("#notices li"):
            self.assertIn(warning, printed)

    def test_the_path_is_underlined_from_lane_to_lane(self):
        script = """const [canvas, x] = arguments;
            return Math.max(...canvas.getContext('2d').getImageData(
                canvas.width * x, canvas.height - 1, 1, 1).data.slice(0, 3))"""
        self.open(self.recording("relay", RELAY, START, "job"))
        for name, expected in [("first", [True, False]), ("second", [False, True])]:
            at = [text.startswith(name) for text in self.texts(".lane.thread")].index(True)
            lane = self.browser.find_elements("css selector", ".lane.thread canvas")[at]
            dark = [0 < self.browser.execute_script(script, lane, x) < 80 for x in (0.25, 0.75)]
            self.assertEqual(dark, expected, name)

    def test_wakers_are_summed_by_family_with_what_they_did(self):
        self.open("queue")
        self.find(".lane .label", "consumer").click()
        first, second = self.texts("#details .waker")
        self.assertRegex(first, r"^72\.0%.*producer.*meanwhile 100\.0%.*compress")
        self.assertRegex(second, r"^28\.0%.*janitor.*tidy")
        waker, panel = self.find("#details .waker").rect, self.find("#details").rect
        self.assertLess(waker["y"] + waker["height"], panel["y"] + panel["height"])

    def test_a_comparison_is_of_time(self):
        self.open("after", "--base", "before")
        self.assertIn("crunch", self.texts("#flame .more"))
        self.assertIn("nanosleep", self.texts("#flame .same"))
        self.find("#flame .box", "crunch").click()
        self.assertEqual(self.texts("#details .change"), ["change+1.45 s · 2.86×"])
        self.press(Keys.ESCAPE, "2")
        self.assertIn("crunch", self.texts("#tiles .more")[0])
        self.find(".lane .label", "helper").click()
        self.assertEqual(self.texts("#details .change"), ["changesame"])

    def test_the_address_holds_the_view(self):
        def view():
            return self.texts("#flame .box, #details, #selection, #matched, #range")

        self.open("after")
        self.drag(".lane.thread canvas", 0.1, 0.9)
        self.find(".lane .label", "cruncher").click()
        before_zoom = view()
        self.find("#flame .box", "crunch").click()
        self.press("/", "crun")
        chosen = view()
        self.assertEqual(len(self.texts("#selection .tag")), 5)
        address = self.browser.current_url
        self.browser.refresh()
        self.settle()
        self.assertEqual(view(), chosen)
        self.browser.back()
        self.browser.back()
        self.assertEqual(view(), before_zoom)
        self.visit(address)
        self.assertEqual(view(), chosen)
        self.press(Keys.ESCAPE)
        self.assertEqual(self.texts("#selection-tags"), ["everything"])

    def test_zooming_and_then_inverting_keeps_one_share(self):
        self.open("slivers")
        self.find("#flame .box", "work").click()
        self.press("i", "/", "leaf")
        self.assertEqual(self.chosen()[1], "2 s · 33.3%")
        self.assertEqual(self.texts("#matched"), ["2 s · 33.3%"])
        self.assertAlmostEqual(self.share_of_width("2,000 smaller"), 1, delta=0.005)

    def test_search_finds_what_is_on_the_screen(self):
        self.open("names")
        label = self.texts("#flame .box.running")[-1]
        shares = {"put(int)": 10, "lock()": 20, label: 10, "libz": 30, "deflate ": 30}
        for query, share in (shares | {"blocked: disk": 40, "put|defl": 40}).items():
            self.press("/", query)
            self.assertRegex(self.texts("#matched")[0], f" {share}.0%$", query)
            self.press(Keys.ESCAPE)
        self.press("/", "ns::", Keys.ENTER)
        self.assertEqual(self.chosen()[0], "ns::Mutex::lock()")
        self.press(Keys.ENTER)
        self.assertEqual(self.chosen()[0], "ns::Queue::put(int)")

    def test_a_function_has_its_callers_summed_and_its_own_source(self):
        self.open("callers")
        self.press("3")
        self.find("#table-rows td", "scan").click()
        callers = [["75.0%", "parse", "870 ms"], ["25.0%", "print", "290 ms"]]
        self.assertEqual(self.rows("#details .callers .relation"), callers)
        self.press("4")
        self.assertEqual(self.rows("#code-rows .current")[0][-2:], ["30", "// app.cc 30"])

    def test_a_source_link_can_be_followed_again(self):
        self.open("callers")
        for _ in range(2):
            self.find("#details .frame button", "app.cc:30").click()
            self.assertEqual(self.rows("#code-rows .current")[0][-1], "// app.cc 30")
            self.find("#files li", "memchr.c").click()
            self.assertEqual(self.rows("#code-rows .current")[0][-1], "// memchr.c 7")

    def test_the_table_sums_modules_and_its_names_can_be_widened(self):
        self.open("names", state="view=table")
        width = self.find("#table-head th").rect["width"]
        self.drag("#table-head .grip", 0.5, 10)
        self.assertGreater(self.find("#table-head th").rect["width"], width + 20)
        self.find("#by-module").click()
        rows = {row[0]: row[1:3] for row in self.rows("#table-rows tr")}
        self.assertEqual(rows["app"], ["300 ms", "1 s"])
        self.assertEqual(rows["libz.so.1"], ["300 ms", "300 ms"])

    def test_a_sort_goes_back_to_the_top(self):
        self.open("slivers", state="view=table")
        scroller = "document.getElementById('table-scroller').scrollTop"
        self.browser.execute_script(f"{scroller} = 900")
        self.find("#table-head button", "Total").click()
        self.assertEqual(self.browser.execute_script(f"return {scroller}"), 0)

    def test_a_range_keeps_its_length_at_an_edge(self):
        self.open("queue")
        self.press("t", Keys.RIGHT, Keys.LEFT, Keys.LEFT)
        self.assertEqual(self.texts("#range"), ["0.00 s to 1.10 s (1.1 s)"])

    def test_the_panel_is_in_sight_in_a_narrow_window(self):
        self.addCleanup(self.browser.set_window_size, 1400, 1000)
        self.browser.set_window_size(700, 900)
        self.open("queue")
        top = "document.getElementById('details').getBoundingClientRect().top"
        self.assertGreater(self.browser.execute_script(f"return innerHeight - {top}"), 150)

    def test_faded_labels_can_be_read(self):
        def luminance(colour):
            parts = [int(part) / 255 for part in colour.strip("rgba()").split(",")[:3]]
            linear = [((part + 0.055) / 1.055) ** 2.4 for part in parts]
            return 0.05 + sum(a * b for a, b in zip(linear, (0.2126, 0.7152, 0.0722)))

        self.open("names", state="q=deflate")
        for _ in ("light", "dark"):
            box = self.find("#flame .faded")
            sides = (box.value_of_css_property(each) for each in ("color", "background-color"))
            darker, lighter = sorted(map(luminance, sides))
            self.assertGreater(lighter / darker, 4.5)
            self.press("d")


if __name__ == "__main__":
    unittest.main()
