"""`perfd-ctl serve` on a full history, as Chromium shows it."""

import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import browser
from harness import Row
from history import PROCESSES, WEEK_MINUTES, serving
from selenium.webdriver import Chrome
from served import Server, serve

ROUNDS = 5
BROWSERS = 5
LENGTHS_S = {"a second": 1, "ten minutes": 600, "an hour": 3600, "a day": 86400}
# Answers with the milliseconds from the start of navigation until the overview is drawn.
AWAIT_OVERVIEW = """
const done = arguments[0];
const poll = () => document.querySelector('#groups canvas')
    ? requestAnimationFrame(() => setTimeout(() => done(performance.now())))
    : setTimeout(poll, 5);
poll();
"""


def select(chromium: Chrome, state: str) -> float:
    """The seconds until that selection is on the screen."""
    start = time.monotonic()
    script = f"history.pushState(null, '', '#{state}'); dispatchEvent(new Event('popstate'));"
    chromium.execute_async_script(script + browser.AWAIT_PAINT)
    assert chromium.find_elements("css selector", "#flame .box"), state
    return time.monotonic() - start


def a_range(server: Server, length_s: int) -> str:
    first_us, last_us = server.ask("overview", by="host", last=1)["whole"]
    begin_us = random.randrange(first_us, last_us - length_s * 10**6)
    return f"time={begin_us}_{begin_us + length_s * 10**6}"


def open_s(chromium: Chrome, server: Server) -> tuple[float, float]:
    """Until the overview, and until the whole period's profile too."""
    chromium.get("about:blank")
    chromium.get(server.url)
    overview_ms = chromium.execute_async_script(AWAIT_OVERVIEW)
    return overview_ms / 1000, chromium.execute_async_script(browser.AWAIT_PAINT) / 1000


def browse(chromium: Chrome, server: Server) -> None:
    open_s(chromium, server)
    for length_s in LENGTHS_S.values():
        chosen = a_range(server, length_s)
        select(chromium, chosen)
        select(chromium, f"{a_range(server, length_s)}&base={chosen.partition('=')[2]}")


def run(work: Path) -> list[Row]:
    random.seed(1)
    with serving(work, WEEK_MINUTES) as daemon, ExitStack() as stack:
        server = stack.enter_context(serve(work, "--socket", daemon.socket))
        first = stack.enter_context(browser.start())
        overview_s, all_s = zip(*(open_s(first, server) for _ in range(ROUNDS)))
        rows = [
            Row("The week's overview", list(overview_s), "s", at_most=2),
            Row("The week's verdict and views too", list(all_s), "s"),
        ]
        for name, length_s in LENGTHS_S.items():
            times_s = [select(first, a_range(server, length_s)) for _ in range(ROUNDS)]
            rows.append(Row(f"A new selection: {name}", times_s, "s", at_most=1))
        times_s = [select(first, f"only=process%3D{name}") for name in PROCESSES]
        rows.append(Row("A new selection: one process's week", times_s, "s", at_most=1))
        others = [stack.enter_context(browser.start()) for _ in range(BROWSERS - 1)]
        with ThreadPoolExecutor(BROWSERS) as pool:
            list(pool.map(lambda chromium: browse(chromium, server), [first, *others]))
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        peak_mb = int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024
    return [*rows, Row("The server's peak, with five browsers", [peak_mb], "MB", at_most=300)]
