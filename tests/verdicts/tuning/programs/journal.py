"""The main thread's many tiny writes each wait for the GIL, which a background thread hogs."""

import os
import select
import threading


def refresh_statistics() -> None:
    total = 0
    while True:
        total = (total * 31 + 7) % 1000003


def append_entries() -> None:
    """The short pause stands for a quick device, and lets the other thread take the GIL."""
    descriptor = os.open("entries", os.O_WRONLY | os.O_CREAT)
    for _ in range(300):
        os.write(descriptor, b"entry\n")
        select.select([], [], [], 0.0002)
    os.close(descriptor)


threading.Thread(target=refresh_statistics, daemon=True).start()
append_entries()
