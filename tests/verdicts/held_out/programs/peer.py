"""Echoes lines on loopback, and delays those that begin with "slow". usage: PORT_FILE SECONDS"""

import socketserver
import sys
import time
from pathlib import Path


class Echo(socketserver.StreamRequestHandler):
    def handle(self):
        for line in self.rfile:
            if line.startswith(b"slow"):
                time.sleep(float(sys.argv[2]))
            self.wfile.write(line)


with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Echo) as server:
    Path(sys.argv[1]).write_text(str(server.server_address[1]))
    server.serve_forever()
