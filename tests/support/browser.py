"""Debian's Chromium, headless and with only loopback, for the page's tests and benchmarks."""

import os
import shutil
from pathlib import Path

from selenium.webdriver import Chrome, ChromeOptions
from selenium.webdriver.chrome.service import Service

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1400,1000",
]

# Answers with the milliseconds from the start of navigation to the first paint of the profile.
AWAIT_PAINT = """
const done = arguments[0];
const poll = () => document.body.ariaBusy === 'false'
    ? requestAnimationFrame(() => setTimeout(() => done(performance.now())))
    : setTimeout(poll, 5);
poll();
"""


def start(*more_flags: str) -> Chrome:
    options = ChromeOptions()
    for flag in [*FLAGS, *more_flags] + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.arguments.append(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    browser = Chrome(service=Service(shutil.which("chromedriver") or ""), options=options)
    browser.set_script_timeout(120)
    return browser


def open_page(browser: Chrome, page: Path) -> float:
    """The seconds until the profile was on the screen."""
    browser.get(page.as_uri())
    return float(browser.execute_async_script(AWAIT_PAINT)) / 1000
