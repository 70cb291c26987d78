"""Two threads take two locks in opposite orders. It writes its pid to the file `pid`."""

import os
import threading
import time
from pathlib import Path

cache_lock = threading.Lock()
config_lock = threading.Lock()


def evict_entries() -> None:
    with cache_lock:
        time.sleep(0.1)
        with config_lock:
            pass


def reload_options() -> None:
    with config_lock:
        time.sleep(0.1)
        with cache_lock:
            pass


Path("pid").write_text(str(os.getpid()))
threads = [threading.Thread(target=job) for job in (evict_entries, reload_options)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
