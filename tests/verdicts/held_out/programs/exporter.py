"""Waits for a child to exit before reading its output, which overfills the pipe."""

import subprocess


def collect_rows():
    child = subprocess.Popen(["seq", "500000"], stdout=subprocess.PIPE)
    child.wait()
    return child.stdout.read()


print(len(collect_rows()))
