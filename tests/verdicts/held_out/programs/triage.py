"""usage: triage.py pool|queue|print|count"""

import collections
import queue
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from plant import plant

BATCHES = 50
LINES = [f"10.0.{i % 250}.{i % 13} GET /item/{i * 7919 % 1000} {200 + i % 5}" for i in range(4000)]


def match_lines():
    for line in LINES * 2:
        re.match(r"(\S+) (\w+) (\S+) (\d+)", line).groups()


def count_paths():
    counts = collections.defaultdict(int)
    for line in LINES * 6:
        counts[line.split()[2]] += 1


def sort_lines():
    for _ in range(10):
        sorted(LINES, key=str.swapcase)


def consume(batches):
    while batches.get():
        plant(count_paths)
        sort_lines()


mode = sys.argv[1]
if mode == "pool":
    with ThreadPoolExecutor(3) as pool:
        for _ in range(BATCHES):
            tasks = [pool.submit(plant, match_lines), pool.submit(count_paths)]
            for task in [*tasks, pool.submit(sort_lines)]:
                task.result()
elif mode == "queue":
    batches = queue.Queue(2)
    consumer = threading.Thread(target=consume, args=(batches,))
    consumer.start()
    for _ in range(BATCHES):
        match_lines()
        batches.put(True)
    batches.put(False)
    consumer.join()
elif mode == "print":
    for _ in range(BATCHES):
        print(len(LINES), flush=True)
        match_lines()
else:
    for _ in sys.stdin:
        count_paths()
        match_lines()
        plant(sort_lines)
