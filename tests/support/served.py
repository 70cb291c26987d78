"""A real `perfd-ctl serve`, on a free port of loopback."""

import contextlib
import http.client
import json
import subprocess
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ctl_case import CTL, Word


class Server:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdout is not None
        self.process = process
        self.url = process.stdout.readline().strip()
        assert self.url, "the server did not start"
        self.parts = urllib.parse.urlsplit(self.url)

    def request(self, path: str, method: str = "GET", **headers: str) -> tuple[int, str]:
        """A path that starts with "/" is sent as it is, and any other follows the token."""
        with contextlib.closing(http.client.HTTPConnection(self.parts.netloc)) as connection:
            whole = path if path.startswith("/") else self.parts.path + path
            connection.request(method, whole, headers=headers)
            answer = connection.getresponse()
            return answer.status, answer.read().decode()

    def ask(self, path: str, **parameters: object) -> Any:
        status, body = self.request(f"{path}?{urllib.parse.urlencode(parameters, doseq=True)}")
        assert status == 200, body
        return json.loads(body)


@contextlib.contextmanager
def serve(work: Path, *words: Word) -> Iterator[Server]:
    command: list[Word] = [CTL, "serve", *words]
    with subprocess.Popen(command, cwd=work, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()
