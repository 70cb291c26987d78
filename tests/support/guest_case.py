"""What the Python tests that need a whole machine share. They refuse to run on a real one."""

import json
import os
import sys
import time

if "PERFD_GUEST" not in os.environ:
    sys.exit("run this program under tests/guest/run")


def samples_in(jsonl):
    return [json.loads(line) for line in jsonl.splitlines()]


def functions(sample):
    return [frame["function"] for frame in sample["frames"]]


def weight(samples):
    return sum(sample["weight_ns"] for sample in samples)


def awaited(find, seconds=300):
    """The first result that is true."""
    deadline = time.monotonic() + seconds
    while not (found := find()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still nothing after {seconds} s")
        time.sleep(1)
    return found
