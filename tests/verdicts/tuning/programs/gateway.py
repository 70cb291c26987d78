"""An asyncio service, with its load. The first argument says which part is slow."""

import asyncio
import os
import sys
import time

SLOW = sys.argv[1]
kept = []


async def query_stock():
    reader, writer = await asyncio.open_connection("127.0.0.1", int(os.environ["STOCK"]))
    await reader.readline()
    writer.close()


async def write_journal():
    await asyncio.sleep(0.005)


async def store_audit():
    await asyncio.sleep(0.004)


def read_settings():
    time.sleep(0.08)


def hash_password():
    end = time.monotonic() + 0.12
    while time.monotonic() < end:
        pass


async def notify():
    await asyncio.Event().wait()


class Gateway:
    def __init__(self):
        self.lock = asyncio.Lock()
        self.audits = asyncio.Queue(8)
        self.served = 0

    async def reserve(self):
        async with self.lock:
            if SLOW == "journal":
                await write_journal()

    async def auditor(self):
        while await self.audits.get():
            if SLOW == "audit":
                await store_audit()

    async def heartbeat(self):
        while True:
            await asyncio.sleep(0.2)

    async def serve(self, reader, writer):
        while await reader.readline():
            self.served += 1
            await asyncio.sleep(0.001)
            await self.reserve()
            await self.audits.put("order")
            if SLOW == "stock":
                await query_stock()
            if SLOW == "settings" and self.served % 40 == 0:
                read_settings()
            if SLOW == "password" and self.served % 60 == 0:
                hash_password()
            if SLOW == "leak":
                kept.append(asyncio.create_task(notify()))
            writer.write(b"ok\n")


async def client(port):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    while True:
        writer.write(b"buy\n")
        await reader.readline()
        await asyncio.sleep(0.01)


async def back_end(reader, writer):
    await asyncio.sleep(0.06)
    writer.close()


async def load_catalogue():
    await asyncio.sleep(1.5)


async def ping():
    await asyncio.sleep(0.2)


async def main():
    if SLOW == "job":
        await asyncio.gather(*(ping() for _ in range(100)))
        return await load_catalogue()
    gateway = Gateway()
    serve = back_end if SLOW == "back-end" else gateway.serve
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    port = server.sockets[0].getsockname()[1]
    print(port, flush=True)
    clients = [client(port) for _ in range(0 if SLOW == "back-end" else 12)]
    idlers = [asyncio.Queue().get() for _ in range(500)]
    await asyncio.gather(gateway.auditor(), gateway.heartbeat(), *clients, *idlers)


asyncio.run(main())
