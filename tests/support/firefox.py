"""Debian's Firefox, headless and with no network. Debian has no geckodriver, so Selenium's commands
go straight to Firefox's own protocol, Marionette, which has the same ones by other names."""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from selenium.common import WebDriverException
from selenium.webdriver import FirefoxOptions, Remote

PROGRAM = Path("/usr/bin/firefox-esr")
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0}
UNWANTED = {"sessionId", "capabilities"}
COMMANDS = {
    "actions": "PerformActions",
    "clickElement": "ElementClick",
    "findElements": "FindElements",
    "get": "Navigate",
    "getCurrentUrl": "GetCurrentURL",
    "getElementRect": "GetElementRect",
    "getElementValueOfCssProperty": "GetElementCSSValue",
    "goBack": "Back",
    "newSession": "NewSession",
    "refresh": "Refresh",
    "screenshot": "TakeScreenshot",
    "setTimeouts": "SetTimeouts",
    "setWindowRect": "SetWindowRect",
    "w3cExecuteScript": "ExecuteScript",
    "w3cExecuteScriptAsync": "ExecuteAsyncScript",
}


class Marionette:
    """Each message is its length, a colon and JSON."""

    def __init__(self, connection: socket.socket) -> None:
        self.stream = connection.makefile("rwb")
        self.receive()  # its greeting

    def receive(self) -> Any:
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def execute(self, command: str, parameters: dict[str, Any]) -> dict[str, Any]:
        arguments = {key: value for key, value in parameters.items() if key not in UNWANTED}
        message = json.dumps([0, 0, f"WebDriver:{COMMANDS[command]}", arguments]).encode()
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            raise WebDriverException(error["message"])
        return result if isinstance(result, dict) and "value" in result else {"value": result}


@contextlib.contextmanager
def start() -> Iterator[Remote]:
    with tempfile.TemporaryDirectory() as home:
        lines = (f'user_pref("{key}", {json.dumps(value)});' for key, value in PREFERENCES.items())
        Path(home, "user.js").write_text("\n".join(lines))
        process = subprocess.Popen(
            [PROGRAM, "--headless", "--marionette", "--no-remote", "--profile", home],
            env={**os.environ, "HOME": home},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            port = Path(home, "MarionetteActivePort")
            while not (port.exists() and port.read_text()):
                assert process.poll() is None, "Firefox did not start"
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text()))) as connection:
                executor: Any = Marionette(connection)
                browser = Remote(executor, options=FirefoxOptions())
                browser.set_script_timeout(120)
                browser.set_window_size(1400, 1000)
                yield browser
        finally:
            process.terminate()
            process.wait()
