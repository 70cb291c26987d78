"""Makes many quick requests of a peer and a few slow ones, beside a heartbeat. usage: PORT"""

import socket
import sys
import threading
import time


def heartbeat():
    while True:
        time.sleep(0.1)


def ask(stream, line):
    stream.write(line)
    stream.flush()
    return stream.readline()


def load_customer(stream):
    return ask(stream, b"customer\n")


def fetch_tax_rate(stream):
    return ask(stream, b"slow tax\n")


threading.Thread(target=heartbeat, daemon=True).start()
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as connection:
    peer = connection.makefile("rwb")
    for _ in range(24):
        for _ in range(3):
            load_customer(peer)
        fetch_tax_rate(peer)
