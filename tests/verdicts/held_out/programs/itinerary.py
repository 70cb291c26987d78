"""An aiohttp service on uvloop, which asks a peer three things at once.

usage: PORT_FILE PEER_PORT
"""

import asyncio
import sys
from pathlib import Path

import uvloop
from aiohttp import web


async def ask(question):
    reader, writer = await asyncio.open_connection("127.0.0.1", int(sys.argv[2]))
    try:
        writer.write(question + b"\n")
        return (await reader.readline()).decode()
    finally:
        writer.close()


async def find_hotels():
    return await ask(b"hotels")


async def find_flights():
    return await ask(b"slow flights")


async def find_cars():
    return await ask(b"cars")


async def check_quota():
    await asyncio.sleep(0.01)


async def plan_trip(request):
    await check_quota()
    return web.json_response(await asyncio.gather(find_hotels(), find_flights(), find_cars()))


async def follow_notices():
    reader, writer = await asyncio.open_connection("127.0.0.1", int(sys.argv[2]))
    async for notice in reader:
        print(notice)
    writer.close()


async def main():
    app = web.Application()
    app.router.add_get("/trip", plan_trip)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    Path(sys.argv[1]).write_text(str(runner.addresses[0][1]))
    await asyncio.gather(*(follow_notices() for _ in range(3)))


uvloop.install()
asyncio.run(main())
