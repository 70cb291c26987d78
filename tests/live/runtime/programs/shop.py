"""usage: shop.py SCENE... Tests find a line by the comment at its end."""

import gc
import os
import sys
import threading
import time

TURN_S = 0.1


def spin(seconds=TURN_S):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))


class Shop:
    def compute(self):
        spin(0.05)  # @compute

    def wait(self):
        time.sleep(0.05)  # @wait


def halves():
    shop = Shop()
    clocks = {"compute": 0, "wait": 0}
    for _ in range(6):
        start = time.monotonic_ns()
        shop.compute()  # @call_compute
        middle = time.monotonic_ns()
        shop.wait()  # @call_wait
        clocks["compute"] += middle - start
        clocks["wait"] += time.monotonic_ns() - middle
    for name, ns in clocks.items():
        print(name, ns)


def warm_up():
    """Until the daemon has recognised the interpreter."""
    spin(0.05)
    time.sleep(0.2)


def hung():
    print(flush=True)
    sys.stdin.read()  # @hung


def brief():
    spin(0.2 - time.process_time())


def numbers():
    spin()  # @generator
    yield 1


def generators():
    started = numbers()
    next(started)  # @resume


async def fetch(pause):
    await pause
    spin()  # @coroutine


async def serve(pause):
    await fetch(pause)  # @await


def coroutines():
    import asyncio

    asyncio.run(serve(asyncio.sleep(0)))


def callbacks():
    import ctypes

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def compare(first, second):
        spin()  # @compare
        return 0

    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compare)  # @qsort


def größe_λ():
    spin()  # @unicode


def descend(depth, seconds=TURN_S):
    return descend(depth - 1, seconds) if depth else spin(seconds)


def deep():
    descend(300)


def too_deep():
    sys.setrecursionlimit(5000)
    descend(1500, 0.02)


def reuse():
    """Each function is freed before the next is made, in the same memory."""
    addresses = set()
    for number in range(100, 200):
        names = {"time": time}
        exec(f"def made_{number}(): time.sleep(0.003)", names)
        addresses.add(id(names[f"made_{number}"].__code__))
        names.pop(f"made_{number}")()
        gc.collect(0)  # a free-threaded build frees code no sooner
    print("addresses", len(addresses))


def in_child():
    spin()
    os._exit(0)


def forks():
    os.waitpid(os.fork() or in_child(), 0)


def holder(done):
    print("holder", threading.get_native_id())
    while not done:
        spin(0.01)


def contender(done):
    for _ in range(40):
        time.sleep(0.001)  # @contend
    done.append(True)


def gil():
    done = []
    threads = [threading.Thread(target=work, args=[done]) for work in (holder, contender)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()  # @join


def named():
    spin()  # @named


class Worker(threading.Thread):
    def __init__(self):
        self.first = "its own attributes come before the name"
        super().__init__(target=named, name="größe λ")


def names():
    plain = ["a name of more than 15 bytes", "with a dict"]
    threads = [Worker(), *(threading.Thread(target=named, name=name) for name in plain)]
    vars(threads[-1]).update({f"field_{number}": number for number in range(50)})
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


for scene in sys.argv[1:]:
    globals()[scene]()  # @scene
