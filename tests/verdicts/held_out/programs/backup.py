"""Backs up 90 files, a task for each, through a semaphore that lets two upload at a time."""

import asyncio
import hashlib


async def read_metadata(number):
    await asyncio.sleep(0.05)
    return hashlib.sha256(bytes(20000 + number)).hexdigest()


async def upload_blob(digest, stored):
    await asyncio.sleep(0.06)
    stored.add(digest)


async def mirror_file(number, slots, stored):
    digest = await read_metadata(number)
    async with slots:
        await upload_blob(digest, stored)


async def renew_lease():
    while True:
        await asyncio.sleep(0.4)
        print("lease renewed")


async def report_errors(errors):
    while True:
        print(await errors.get())


async def main():
    slots, stored = asyncio.Semaphore(2), set()
    helpers = [asyncio.create_task(job) for job in (renew_lease(), report_errors(asyncio.Queue()))]
    async with asyncio.TaskGroup() as group:
        for number in range(90):
            group.create_task(mirror_file(number, slots, stored))
    for helper in helpers:
        helper.cancel()
    print(len(stored), "files")


asyncio.run(main())
