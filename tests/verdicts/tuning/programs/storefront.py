"""A threaded HTTP server in front of backend.py. It writes its port to the file `front_port`."""

import threading
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BACKEND_PORT = int(Path("port").read_text())


def sweep_sessions() -> None:
    while True:
        end = time.thread_time() + 0.03
        while time.thread_time() < end:
            sum(range(10000))
        time.sleep(0.07)


def ask_backend() -> bytes:
    connection = HTTPConnection("127.0.0.1", BACKEND_PORT)
    connection.request("GET", "/")
    with connection.getresponse() as response:
        return response.read()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = ask_backend()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


threading.Thread(target=sweep_sessions, daemon=True).start()
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
Path("front_port").write_text(str(server.server_port))
server.serve_forever()
