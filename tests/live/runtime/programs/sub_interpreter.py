"""Computes in a sub-interpreter: on the thread that made it, and then on another."""

import importlib
import sys
import threading

MODULE = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
GUEST = """
import time
def guest():
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        sum(range(2000))
guest()
"""

interpreters = importlib.import_module(MODULE)
interpreter = interpreters.create()


def on_main_thread():
    interpreters.run_string(interpreter, GUEST)


def on_another_thread():
    interpreters.run_string(interpreter, GUEST)


interpreters.run_string(interpreter, GUEST)
on_main_thread()
thread = threading.Thread(target=on_another_thread)
thread.start()
thread.join()
