"""Moves money for its own clients, with one lock for all accounts. usage: PEER_PORT"""

import asyncio
import sys
from collections import Counter


class Bank:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer
        self.lock = asyncio.Lock()
        self.balances = Counter()
        self.transfers = 0

    async def notify_regulator(self, account):
        self.writer.write(b"slow %d\n" % account)
        await self.reader.readline()

    async def transfer_funds(self, source, target):
        async with self.lock:
            self.balances[source] -= 1
            self.balances[target] += 1
            await self.notify_regulator(source)
            self.transfers += 1


async def authenticate():
    await asyncio.sleep(0.015)


async def run_client(bank, account):
    while True:
        await authenticate()
        await bank.transfer_funds(account, account + 1)


async def await_shutdown(stopping):
    await stopping.wait()


async def heartbeat(bank):
    while True:
        await asyncio.sleep(0.25)
        print(bank.transfers, "transfers", flush=True)


async def main():
    bank = Bank(*await asyncio.open_connection("127.0.0.1", int(sys.argv[1])))
    stopping = asyncio.Event()
    await asyncio.gather(
        heartbeat(bank),
        *(await_shutdown(stopping) for _ in range(30)),
        *(run_client(bank, account) for account in range(16)),
    )


asyncio.run(main())
