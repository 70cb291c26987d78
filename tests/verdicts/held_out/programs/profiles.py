"""An aiohttp service, which uses one synchronous client. usage: PORT_FILE PEER_PORT"""

import asyncio
import socket
import sys
from pathlib import Path

from aiohttp import web

directory = socket.create_connection(("127.0.0.1", int(sys.argv[2]))).makefile("rwb", 0)


def lookup_groups(user):
    directory.write(b"slow %d\n" % user)
    return directory.readline().decode()


async def load_avatar():
    await asyncio.sleep(0.004)
    return "avatar.png"


async def show_profile(request):
    request.app["seen"][0] += 1
    user = request.app["seen"][0]
    avatar = await load_avatar()
    # Nine users in ten are in the cache.
    groups = lookup_groups(user) if user % 10 == 0 else "staff"
    return web.json_response({"avatar": avatar, "groups": groups})


async def send_mail(outbox):
    while True:
        print(await outbox.get())


async def main():
    app = web.Application()
    app["seen"] = [0]
    app.router.add_get("/profile", show_profile)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    Path(sys.argv[1]).write_text(str(runner.addresses[0][1]))
    outbox = asyncio.Queue()
    await asyncio.gather(*(send_mail(outbox) for _ in range(20)))


asyncio.run(main())
