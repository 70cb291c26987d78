"""An HTTP server that sleeps in its handler. It writes its port to the file `port`."""

import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


def look_up_stock() -> bytes:
    time.sleep(0.05)
    return b"7 in stock\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = look_up_stock()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = HTTPServer(("127.0.0.1", 0), Handler)
Path("port").write_text(str(server.server_port))
server.serve_forever()
