"""A pool of threads runs many quick commands and one slow one."""

import subprocess
from concurrent.futures import ThreadPoolExecutor


def run(command: list[str]) -> None:
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


commands = [["md5sum", "orders.txt"]] * 16
commands.insert(5, ["xz", "-T1", "-c", "orders.txt"])
with ThreadPoolExecutor(4) as pool:
    list(pool.map(run, commands))
