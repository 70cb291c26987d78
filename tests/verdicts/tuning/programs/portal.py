"""An asyncio HTTP server with a blocking call in one handler. It writes its port to `port`."""

import asyncio
import time
from pathlib import Path


def load_avatar() -> bytes:
    time.sleep(0.02)
    return b"avatar"


async def get_profile() -> bytes:
    return load_avatar()


async def get_status() -> bytes:
    await asyncio.sleep(0.002)
    return b"ok"


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while True:
            request = await reader.readuntil(b"\r\n\r\n")
            body = await (get_profile() if b"/profile" in request else get_status())
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
            await writer.drain()
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main() -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    Path("port").write_text(str(server.sockets[0].getsockname()[1]))
    await server.serve_forever()


asyncio.run(main())
