"""asyncio tasks whose waits are known. Each argument is a scene. tasks.go has the same ones."""

import asyncio
import collections
import os
import socket
import sys
import time

clocks = collections.Counter()
kept = []


def start(coroutine, name=None):
    kept.append(asyncio.create_task(coroutine, name=name))


async def repeat(seconds, *waits):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for wait in waits:
            begin = time.monotonic_ns()
            await wait()
            clocks[wait.__name__] += time.monotonic_ns() - begin


async def idler(queue):
    await queue.get()


async def idle():
    never = asyncio.Queue()
    for _ in range(2000):
        kept.append(asyncio.create_task(idler(never)))  # @idle
    await asyncio.sleep(0.3)


async def wait_1ms():
    await asyncio.sleep(0.001)


async def wait_2ms():
    await asyncio.sleep(0.002)


async def wait_30ms():
    await asyncio.sleep(0.03)


async def wait_70ms():
    await asyncio.sleep(0.07)


async def wait_long():
    await asyncio.sleep(1.5)


async def wait_longer():
    await asyncio.sleep(2.5)


async def waits():
    short = [repeat(6, wait_1ms, wait_2ms), repeat(6, wait_30ms, wait_70ms)]
    await asyncio.gather(*short, repeat(4, wait_long, wait_longer))


def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


async def compute():
    spin(0.025)  # @compute


async def pause():
    await asyncio.sleep(0.025)  # @pause


async def halves():
    await asyncio.create_task(repeat(1.5, compute, pause))


async def on_lock(lock):
    await lock.acquire()  # @on_lock


async def on_empty():
    await asyncio.Queue().get()  # @on_empty


async def on_full():
    queue = asyncio.Queue(1)
    queue.put_nowait(1)
    await queue.put(2)  # @on_full


async def on_group():
    await asyncio.gather(asyncio.Event().wait())  # @on_group


async def on_socket(port):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    await reader.readline()  # @on_socket


async def on_bare_socket(port):
    with socket.create_connection(("127.0.0.1", port)) as bare:
        bare.setblocking(False)
        await asyncio.get_running_loop().sock_recv(bare, 1)  # @on_bare_socket


async def on_client(reader, writer):
    await reader.readline()  # @on_client


async def on_sleep():
    await asyncio.sleep(5)  # @on_sleep


async def on_timer():
    await asyncio.sleep(3600)  # @on_timer


async def on_executor():
    await asyncio.get_running_loop().run_in_executor(None, time.sleep, 0.5)  # @on_executor


async def kinds():
    server = await asyncio.start_server(on_client, "127.0.0.1", 0)
    port = server.sockets[0].getsockname()[1]
    print("port", port)
    lock = asyncio.Lock()
    await lock.acquire()
    for wait in on_empty, on_full, on_group, on_sleep, on_timer, on_executor:
        start(wait())
    start(on_lock(lock), name="größe")
    start(on_socket(port))
    start(on_bare_socket(port))
    await asyncio.sleep(0.5)


async def leaf():
    await asyncio.sleep(0.3)  # @leaf


async def rows():
    yield await leaf()  # @rows


async def by_generator():
    async for _ in rows():  # @by_generator
        pass


async def by_task():
    await asyncio.create_task(leaf())  # @by_task


async def by_wait_for():
    await asyncio.wait_for(leaf(), 10)  # @by_wait_for


async def by_wait():
    await asyncio.wait([asyncio.create_task(leaf())])  # @by_wait


async def by_group():
    async with asyncio.TaskGroup() as group:  # @by_group
        group.create_task(leaf())


async def awaiters():
    ways = [by_generator, by_task, by_wait_for, by_wait]
    ways += [by_group] if hasattr(asyncio, "TaskGroup") else []
    await asyncio.gather(*(way() for way in ways))  # @awaiters


async def even(depth):
    await (even(depth - 1) if depth else asyncio.sleep(0.0001))


async def odd(depth):
    await (odd(depth - 1) if depth else asyncio.sleep(0.0001))


async def churn():
    """Each coroutine's memory is soon another's. `even` is always 10 deep."""
    steps = [lambda: even(9), lambda: odd(6)]
    await asyncio.gather(*(repeat(1.5, *steps) for _ in range(3)))


async def in_first():
    await asyncio.sleep(0.9)


async def in_second():
    await asyncio.sleep(0.3)


async def many():
    """Of $TASKS, 60% are idle. The rest wait in two places, three parts to one, and all in step."""
    never = asyncio.Queue()
    for number in range(int(os.environ["TASKS"])):
        start(idler(never) if number % 5 < 3 else repeat(3600, in_first, in_second))


async def hold(lock):
    async with lock:
        await asyncio.sleep(3)  # @hold


async def stall():
    lock = asyncio.Lock()

    async def step():
        await on_lock(lock)
        lock.release()

    for _ in range(20):
        start(repeat(3600, step, wait_70ms))
    await asyncio.sleep(4)
    print("stalled", time.time_ns())
    await hold(lock)


async def stay():
    print("ready 1", flush=True)
    await asyncio.get_running_loop().run_in_executor(None, sys.stdin.read, 1)


async def main(scenes):
    for scene in scenes:
        await globals()[scene]()
    for name, took in clocks.items():
        print(name, took)
    sys.stdout.flush()
    os._exit(0)


if sys.argv[1] == "uvloop":
    import uvloop

    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
asyncio.run(main([scene for scene in sys.argv[1:] if scene != "uvloop"]))
