"""The main thread makes brief system calls, and after each must win the GIL from a busy thread."""

import threading
import time


def train_model():
    weight = 0.0
    while True:
        for step in range(10000):
            weight = weight * 0.99 + step


def read_sensor():
    for _ in range(340):
        time.sleep(0.0002)


threading.Thread(target=train_model, daemon=True).start()
read_sensor()
