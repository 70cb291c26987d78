"""usage: ledger.py threads|waiting"""

import os
import sys
import threading
import time

GROWN = 1 + float(os.environ.get("PLANT", 0))


def post_entries(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(500))


def match_payments(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(500))


def await_bank(seconds):
    time.sleep(seconds)


def clerk():
    for _ in range(25):
        post_entries(0.008 * GROWN)
        match_payments(0.010)


if sys.argv[1] == "threads":
    clerks = [threading.Thread(target=clerk) for _ in range(3)]
    for thread in clerks:
        thread.start()
    for thread in clerks:
        thread.join()
else:
    for _ in range(40):
        match_payments(0.010)
        await_bank(0.020 * GROWN)
