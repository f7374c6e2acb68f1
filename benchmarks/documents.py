"""Time and memory of reads that hold documents or large photos. Each runs in a process of its own."""

import asyncio
import io
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

from slack_context import ThreadReader
from slack_context.testing import Workspace
from tests.support.documents import docx, pdf, pptx, xlsx

WORDS = "the deploy pool error rolled back after latency on replica rose and retry was ok for orders".split()


def prose(chance, lines):
    return [" ".join(chance.choices(WORDS, k=12)).capitalize() + "." for _ in range(lines)]


def photo(kind, grain, **options):
    """48 megapixels. With `grain` it is as heavy as a phone's, and without it is nearly empty."""
    from PIL import Image

    image = Image.new("RGB", (8000, 6000), "teal")
    if grain:
        tile = Image.merge("RGB", [Image.effect_noise((1000, 1000), grain) for _ in range(3)])
        for left in range(0, 8000, 1000):
            for top in range(0, 6000, 1000):
                image.paste(tile, (left, top))
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def cases():
    """The title, the file's name and content, how many copies a thread has, and how many readers read it."""
    chance = random.Random(1)
    for count in (30, 30_000):
        yield f"Word, {count:,} paragraphs", "a.docx", docx(*prose(chance, count)), 1, 1
    yield "PowerPoint, 1 slide", "a.pptx", pptx("Churn fell"), 1, 1
    for count in (100, 30_000, 100_000, 1_000_000):
        rows = ([n, chance.choice(WORDS), n % 97, n % 1000] for n in range(count))
        yield f"Excel, {count:,} rows of 4", "a.xlsx", xlsx(rows), 1, 1
    for count in (2, 300):
        yield f"PDF, {count} pages", "a.pdf", pdf(*("\n".join(prose(chance, 40)) for _ in range(count))), 1, 1
    yield "Zip bomb of 500 MB", "a.docx", docx("a" * 500_000_000), 1, 1
    jpeg, png = photo("jpeg", 9, quality=80), photo("png", 0)
    yield "4 photos, JPEG", "a.jpg", jpeg, 4, 1
    yield "4 photos, progressive JPEG", "a.jpg", photo("jpeg", 9, quality=80, progressive=True), 4, 1
    yield "4 photos, PNG", "a.png", png, 4, 1
    yield "4 photos, JPEG, 8 readers", "a.jpg", jpeg, 4, 8
    yield "4 photos, PNG, 8 readers", "a.png", png, 4, 8


async def read(slack, thread, readers):
    """The results, and the longest time for which the event loop stood still."""
    reads = asyncio.gather(*(ThreadReader(slack).read(*thread) for _ in range(readers)))
    stall = 0.0
    while not reads.done():
        before = time.perf_counter()
        await asyncio.sleep(0.005)
        stall = max(stall, time.perf_counter() - before - 0.005)
    return reads.result(), stall


def measure(path, copies, readers):
    slack, content, me = Workspace(), path.read_bytes(), psutil.Process()
    # Slack makes a thumbnail of every image that is uploaded.
    thumbnail = {"thumb_1024": slack.upload("small.png")["url_private"]} if copies > 1 else {}
    files = [slack.upload(path.name, content, **thumbnail) for _ in range(copies)]
    thread = slack.thread({"user": slack.add_person("Mira"), "text": "see", "files": files})
    start, peak, is_done = me.memory_info().rss, 0, threading.Event()

    def watch():
        nonlocal peak
        while not is_done.wait(0.01):
            try:
                peak = max(peak, sum(process.memory_info().rss for process in [me, *me.children()]))
            except psutil.NoSuchProcess:
                continue

    threading.Thread(target=watch).start()
    started = time.perf_counter()
    contexts, stall = asyncio.run(read(slack, thread, readers))
    seconds = time.perf_counter() - started
    is_done.set()
    files = [file for context in contexts for file in context.messages[0].files]
    whole = sum(not (file.problem or file.caveat) for file in files)
    note = next((file.problem or file.caveat for file in files if file.problem or file.caveat), "")
    growth = max(peak - start, 0) / 1e6
    print(f"{seconds:6.2f} s {growth:5.0f} MB {stall * 1000:5.0f} ms  {whole}/{len(files)}  {note}")


def main():
    print(f"{'':30}{'size':>10}    time   memory    stall  whole")
    for title, name, content, copies, readers in cases():
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, name)).write_bytes(content)
            print(f"{title:30}{len(content) / 1000:7,.0f} kB", end="", flush=True)
            arguments = json.dumps([str(path), copies, readers])
            subprocess.run([sys.executable, "-m", "benchmarks.documents", arguments], check=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        path, copies, readers = json.loads(sys.argv[1])
        measure(Path(path), copies, readers)
    else:
        main()
