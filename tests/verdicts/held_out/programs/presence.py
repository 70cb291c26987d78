"""Serves short visits from its own client, and starts a task for each that it never cancels."""

import asyncio

watchers = set()


async def forward_updates(writer):
    updates = asyncio.Queue()
    while True:
        writer.write(await updates.get())


async def greet_visitor(reader, writer):
    watchers.add(asyncio.create_task(forward_updates(writer)))
    writer.write(b"hello " + await reader.readline())
    await writer.drain()
    writer.close()


async def resize_avatars(uploads):
    while True:
        print(await uploads.get())


async def report_health():
    while True:
        await asyncio.sleep(0.5)
        print(len(watchers), "visits", flush=True)


async def visit_often(port):
    while True:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"guest\n")
        await reader.readline()
        writer.close()
        await asyncio.sleep(0.006)


async def main():
    server = await asyncio.start_server(greet_visitor, "127.0.0.1", 0)
    uploads = asyncio.Queue()
    await asyncio.gather(
        report_health(),
        visit_often(server.sockets[0].getsockname()[1]),
        *(resize_avatars(uploads) for _ in range(100)),
    )


asyncio.run(main())
