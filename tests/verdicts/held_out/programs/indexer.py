"""Scrapes pages with six tasks, and passes them through a short queue to one that stores them."""

import asyncio


async def scrape_page(number):
    await asyncio.sleep(0.01)
    return f"page {number}"


async def scrape_site(numbers, pages):
    for number in numbers:
        await pages.put(await scrape_page(number))


async def upsert_document(index, page):
    # The index accepts only so many writes a second.
    await asyncio.sleep(0.022)
    index.append(page)


async def store_pages(pages, index):
    while True:
        await upsert_document(index, await pages.get())
        pages.task_done()


async def retry_failures(failures, pages):
    while True:
        await pages.put(await scrape_page(await failures.get()))


async def show_progress(index):
    while True:
        await asyncio.sleep(0.5)
        print(len(index), "stored")


async def main():
    pages, failures, index = asyncio.Queue(4), asyncio.Queue(), []
    helpers = [store_pages(pages, index), show_progress(index)]
    helpers += [retry_failures(failures, pages) for _ in range(12)]
    tasks = [asyncio.create_task(helper) for helper in helpers]
    await asyncio.gather(*(scrape_site(range(site, 120, 6), pages) for site in range(6)))
    await pages.join()
    for task in tasks:
        task.cancel()


asyncio.run(main())
