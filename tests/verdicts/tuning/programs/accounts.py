"""A pool of processes runs many short tasks and one long one."""

import multiprocessing
import time


def total_account() -> None:
    end = time.thread_time() + 0.015
    while time.thread_time() < end:
        sum(range(100000))


def reconcile_history() -> None:
    end = time.thread_time() + 1.5
    while time.thread_time() < end:
        sum(range(100000))


def close_account(number: int) -> None:
    if number == 12:
        reconcile_history()
    else:
        total_account()


if __name__ == "__main__":
    with multiprocessing.Pool(3) as pool:
        pool.map(close_account, range(40), chunksize=1)
