"""Runs a slow command with a timeout, while a daemon thread burns CPU to no effect."""

import subprocess
import threading


def warm_cache() -> None:
    while True:
        sum(n * n for n in range(1000))


threading.Thread(target=warm_cache, daemon=True).start()
subprocess.run(["xz", "-T1", "-k", "orders.txt"], timeout=30, check=True)
