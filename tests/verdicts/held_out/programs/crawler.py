"""One thread waits for pages, and another parses them. usage: DOWNLOAD_MS"""

import queue
import sys
import threading
import time

PAGES = 40
pages = queue.Queue(3)


def download_page():
    time.sleep(float(sys.argv[1]) / 1000)


def parse_page():
    until = time.thread_time() + 0.012
    while time.thread_time() < until:
        sum(range(3000))


def download_all():
    for page in range(PAGES):
        download_page()
        pages.put(page)


threading.Thread(target=download_all).start()
for _ in range(PAGES):
    pages.get()
    parse_page()
