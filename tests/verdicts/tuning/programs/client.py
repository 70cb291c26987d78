"""Asks the loopback server whose port is in the file `port` for 36 answers, one at a time."""

import http.client
from pathlib import Path


def fetch_quote(port: int) -> bytes:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/")
    return connection.getresponse().read()


server_port = int(Path("port").read_text())
for _ in range(36):
    fetch_quote(server_port)
