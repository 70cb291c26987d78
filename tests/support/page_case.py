"""What the tests that drive the page share. PERFD_BROWSER is "Firefox", or else it is Chromium."""

import os
import shutil
from pathlib import Path
from typing import Any

from ctl_case import CtlCase, Word, require

IN_FIREFOX = os.environ.get("PERFD_BROWSER") == "Firefox"
require(shutil.which("chromedriver"), "needs the packages chromium-driver and python3-selenium")

import browser  # noqa: E402
import firefox  # noqa: E402
from selenium.webdriver import ActionChains, Chrome, Remote  # noqa: E402
from selenium.webdriver.remote.webelement import WebElement  # noqa: E402

require(not IN_FIREFOX or firefox.PROGRAM.exists(), "needs the package firefox-esr")

WATCH_FOR_ERRORS = """
window.errors ??= [];
for (const kind of ['error', 'unhandledrejection', 'securitypolicyviolation']) {
  addEventListener(kind, (event) => errors.push(`${event.message ?? event.reason ?? kind}`));
}
"""
UNITS_NS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9, "min": 60e9, "h": 3600e9}


def nanoseconds(text: str) -> float:
    """Of a time as the page writes it."""
    number, unit = (text or "0 s").split()[:2]
    return float(number) * UNITS_NS[unit]


class PageCase(CtlCase):
    browser: Remote

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.browser = cls.enterClassContext(firefox.start() if IN_FIREFOX else browser.start())

    def tearDown(self) -> None:
        if isinstance(
            self.browser, Chrome
        ):  # its log also has the errors of a page's first moments
            log = self.browser.get_log("browser")
            self.assertEqual([entry for entry in log if entry["source"] != "network"], [])
        self.assertEqual(self.browser.execute_script("return window.errors ?? []"), [])

    def visit(self, address: str) -> None:
        self.browser.get("about:blank")
        self.browser.get(address)
        self.settle()

    def settle(self) -> None:
        """Waits until the page shows what its address asks for."""
        self.browser.execute_async_script(browser.AWAIT_PAINT)
        self.browser.execute_script(WATCH_FOR_ERRORS)

    def open(self, *arguments: Word, state: str = "") -> Path:
        page = self.work / f"{self.id()}.html"
        self.ctl("export", "--format", "html", "-o", page, *arguments)
        self.visit(f"{page.as_uri()}#{state}")
        return page

    def texts(self, selector: str) -> list[str]:
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return list(self.browser.execute_script(script, selector))

    def find(self, selector: str, text: str = "") -> WebElement:
        texts = self.texts(selector)
        found = [at for at, each in enumerate(texts) if each.startswith(text)]
        self.assertTrue(found, f"no {selector} starts with {text!r}: {texts}")
        return self.browser.find_elements("css selector", selector)[found[0]]

    def press(self, *keys: str) -> None:
        ActionChains(self.browser).send_keys(*keys).perform()

    def drag(self, selector: str, begin: float, end: float) -> None:
        """From one share of the element's width to another."""
        element = self.find(selector)
        width = element.rect["width"]
        chain = ActionChains(self.browser, duration=0)
        chain.move_to_element_with_offset(element, round(width * (begin - 0.5)), 0).click_and_hold()
        chain.move_by_offset(round(width * (end - begin)), 0).release().perform()

    def share_of_width(self, name: str) -> float:
        box, whole = self.find("#flame .box", name), self.find("#flame-boxes")
        return float(box.rect["width"] / whole.rect["width"])

    def chosen(self) -> tuple[str, str]:
        return self.texts("#details .heading .name")[0], self.texts("#details .total")[0]

    def rows(self, selector: str) -> list[list[str]]:
        script = """return [...document.querySelectorAll(arguments[0])].map(
            (row) => [...row.children].map((cell) => cell.firstChild?.textContent ?? ''))"""
        return list(self.browser.execute_script(script, selector))

    def assert_agrees(self, report: dict[str, Any]) -> None:
        """With `report --view functions --json`, to the three digits that the page shows."""
        self.assertEqual(self.texts("#verdict-text"), [report["verdict"]["text"]])
        self.find("#table-tab").click()
        if self.texts("#idle"):  # only the text of a report folds them
            self.find("#idle").click()
        table = self.rows("#table-rows tr")
        pairs = [(nanoseconds(self.chosen()[1]), report["selected_ns"])]
        for row in report["rows"]:
            in_each_module = [cells for cells in table if cells[0] == row["name"]]
            for column, field in ((2, "self_ns"), (3, "total_ns")):
                pairs += [(sum(nanoseconds(cells[column]) for cells in in_each_module), row[field])]
        self.assertGreater(len(pairs), 1)
        for shown_ns, ns in pairs:
            self.assertAlmostEqual(shown_ns, ns, delta=0.005 * ns, msg=table)
