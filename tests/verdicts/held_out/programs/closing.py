"""A pool of processes runs 30 short tasks and one long one."""

import time
from concurrent.futures import ProcessPoolExecutor


def total_branch():
    until, total = time.thread_time() + 0.02, 0
    while time.thread_time() < until:
        for entry in range(2000):
            total += entry
    return total


def reconcile_ledger():
    until, total = time.thread_time() + 1.7, 0
    while time.thread_time() < until:
        for entry in range(2000):
            total ^= entry * entry
    return total


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        tasks = [total_branch] * 2 + [reconcile_ledger] + [total_branch] * 28
        print(sum(future.result() for future in [pool.submit(task) for task in tasks]))
