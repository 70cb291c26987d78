"""Prints a C source, after a long search for a hash seed."""

import time


def search_seed():
    best, seed = (0, 0), 0
    while time.thread_time() < 1.8:
        seed += 1
        slots = set()
        for key in range(5000):
            slots.add((key * key * seed >> 7) % 8191)
        best = max(best, (len(slots), seed))
    return best[1]


print(f"const int keyword_seed = {search_seed()};")
