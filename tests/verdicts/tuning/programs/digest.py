"""usage: digest.py threads|polling"""

import json
import sys
import threading
import time

from plant import plant

ROUNDS = 40
ITEMS = [{"id": i, "title": f"story number {i}"} for i in range(500)]


def parse_feeds():
    for _ in range(15):
        json.loads(json.dumps(ITEMS))


def rank_stories():
    return sum(i * i % 7 for i in range(120_000))


def render_page():
    for _ in range(80):
        page = ""
        for item in ITEMS:
            page += f"<li>{item['id']}: {item['title']}</li>"


def await_feed():
    time.sleep(0.01)


def in_step(barrier, step):
    for _ in range(ROUNDS):
        step()
        barrier.wait()


if sys.argv[1] == "threads":
    steps = [lambda: plant(parse_feeds), rank_stories, render_page]
    barrier = threading.Barrier(len(steps))
    threads = [threading.Thread(target=in_step, args=(barrier, step)) for step in steps]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
else:
    for _ in range(ROUNDS):
        plant(await_feed, time.monotonic)
        rank_stories()
        render_page()
