"""How often a search finds the evidence, and what it costs. All the data is synthetic.

python -m benchmarks.search [SIZE ...]
"""

import asyncio
import contextlib
import gc
import itertools
import random
import re
import sqlite3
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from slack_context import Audience, ThreadReader
from slack_context.reads.tool.search import finding
from slack_context.search import filling
from slack_context.search.query import STOP_WORDS
from slack_context.slack import pacing
from tests.support.fakes import Slack

ROUND_TRIP = 0.1
LIMITS = {"conversations.replies": 50, "conversations.history": 50}
DAY = 86_400
CHATTER = """the a to is it we I and of in that for on this you with not be have can do was are will now
but so deploy build test error fix release service team customer review ticket merge branch staging
production check
look today tomorrow week meeting issue change update config data user account request time page log alert job
database query cache server api payment order invoice email app mobile search dashboard report plan cost limit
thanks done again still working broken slow failing ready new old next last please anyone know think need
what why how when where who did does our my should much many long"""
TURNS = itertools.count()


def read_questions():
    """Threads as lists of (name, text), and questions as (text, thread's number, message's number)."""
    threads, questions = [], []
    for block in Path(__file__).with_name("search_questions.txt").read_text("utf-8").split("\n\n")[1:]:
        lines = block.strip().split("\n")
        asked = [line.split(" ", 2) for line in lines if line.startswith("?")]
        questions += [(text, len(threads), int(place)) for _, place, text in asked]
        threads.append([tuple(line.split(": ", 1)) for line in lines if not line.startswith("?")])
    return threads, questions


def with_chatter(threads, count):
    """More threads of workplace words. One word in ten is from the real threads, to mislead a search."""
    chance, common = random.Random(1), CHATTER.split()
    names = sorted({name for thread in threads for name, _ in thread})
    borrowed = re.findall(r"[A-Za-z]+", " ".join(text for thread in threads for _, text in thread))

    def message():
        words = (
            chance.choice(borrowed if chance.random() < 0.1 else common) for _ in range(chance.randint(4, 25))
        )
        return chance.choice(names), " ".join(words)

    return threads + [[message() for _ in range(chance.randint(2, 9))] for _ in range(count - len(threads))]


def post_all(slack, threads, order):
    """Returns the channel, and each thread's list of ts. They are spread over 300 days."""
    channel, people, posted = slack.add_channel("work"), {}, {}
    start, step = time.time() - 301 * DAY, 300 * DAY / len(order)
    for place, number in enumerate(order):
        posted[number] = stamps = []
        for index, (name, text) in enumerate(threads[number]):
            people[name] = people.get(name) or slack.add_person(name)
            message = {"user": people[name], "text": text, "ts": f"{start + place * step + index * 7:.6f}"}
            stamps.append(slack.post(channel, stamps[0] if stamps else None, message)["ts"])
    return Audience(channel, [next(iter(people.values()))]), posted


async def search(reader, audience, words):
    turn = Audience(audience.channel, audience.askers, turn=f"turn {next(TURNS)}")
    return await reader.call_tool({"target": "channel", "search": words}, turn)


@contextlib.contextmanager
def unpaced(slack):
    """Filling 10,000 threads takes eight hours at Slack's limit."""
    kept = pacing.WINDOW_SECONDS, filling.SECONDS_PER_CALL, slack.latency, slack.calls_per_minute
    pacing.WINDOW_SECONDS, filling.SECONDS_PER_CALL, slack.latency, slack.calls_per_minute = 0, 0, 0, {}
    yield
    pacing.WINDOW_SECONDS, filling.SECONDS_PER_CALL, slack.latency, slack.calls_per_minute = kept


async def fill(reader, audience):
    """Search once, and wait for the background. Returns the longest that the event loop stalled."""
    longest, work = 0, asyncio.create_task(search(reader, audience, "anything"))
    while len(asyncio.all_tasks()) > 1:
        before = time.perf_counter()
        await asyncio.sleep(0.005)
        longest = max(longest, time.perf_counter() - before - 0.005)
    await work
    return longest


def plain_bm25(threads, questions):
    """How much evidence FTS5's own ranking finds, stemmed and on any word but a stop word."""
    db, found = sqlite3.connect(":memory:"), Counter()
    db.execute("CREATE VIRTUAL TABLE t USING fts5(text, thread UNINDEXED, place UNINDEXED, tokenize=porter)")
    for number, thread in enumerate(threads):
        rows = [(f"{name}: {text}", number, place) for place, (name, text) in enumerate(thread)]
        db.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
    for question, thread, place in questions:
        words = [f'"{word}"' for word in re.findall(r"\w+", question) if word.lower() not in STOP_WORDS]
        rows = db.execute("SELECT thread, place FROM t(?) ORDER BY rank", [" OR ".join(words)]).fetchall()
        found["plain BM25, top 20 messages"] += (thread, place) in rows[:20]
        found["plain BM25, top 10 threads whole"] += thread in list(dict(rows))[:10]
    return found


async def recall():
    real, questions = read_questions()
    threads, slack = with_chatter(real, 300), Slack()
    audience, posted = post_all(slack, threads, random.Random(2).sample(range(300), 300))

    async def has_evidence(reader, question, thread, place):
        context = await search(reader, audience, question)
        sizes.append(len(context.text))
        return any(message.ts == posted[thread][place] for message in context.messages)

    sizes, cold = [], 0
    for question in questions:
        async with ThreadReader(slack) as reader:
            cold += await has_evidence(reader, *question)
    with unpaced(slack):
        async with ThreadReader(slack) as reader:
            await fill(reader, audience)
            warm = sum([await has_evidence(reader, *question) for question in questions])
    print(f"{len(questions)} questions, {len(threads)} threads, {sum(map(len, threads)):,} messages")
    ways = {**plain_bm25(threads, questions), "the tool, cold": cold, "the tool, warm": warm}
    for way, found in ways.items():
        print(f"  {way}: {found} ({found / len(questions):.0%})")
    print(f"  a result has {statistics.mean(sizes):,.0f} characters, and at most {max(sizes):,}")


def zipf_threads(size):
    """Threads of ten messages, whose words are as unevenly common as a language's."""
    chance = random.Random(size)
    words = CHATTER.split() + [f"w{number}x" for number in range(30_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def message():
        text = " ".join(chance.choices(words, cum_weights=weights, k=chance.randint(4, 30)))
        return f"Person {chance.randrange(40)}", text

    return [[message() for _ in range(10)] for _ in range(size // 10)]


async def speed(size, folder):
    slack = Slack()
    audience, _ = post_all(slack, zipf_threads(size), range(size // 10))
    slack.latency, slack.calls_per_minute = ROUND_TRIP, LIMITS
    # Otherwise the collector's walks through the fake's messages would count as our stalls.
    gc.freeze()
    async with ThreadReader(slack) as reader:
        started = time.perf_counter()
        await search(reader, audience, "why is the deploy failing w500x")
        print(f"{size:,} messages, {'in a folder' if folder else 'in memory'}")
        print(f"  cold: {time.perf_counter() - started:.2f} s, {len(slack.calls)} calls")
    async with ThreadReader(slack, index_folder=folder) as reader:
        memory, started = resident_megabytes(), time.process_time()
        with unpaced(slack):
            stall = await fill(reader, audience)
        indexing, memory = time.process_time() - started, resident_megabytes() - memory
        slack.calls.clear()
        megabytes = sum(path.stat().st_size for path in Path(folder).iterdir()) / 1e6 if folder else memory
        print(f"  indexing: {indexing:.1f} s of CPU, the fake's included, and {megabytes:.0f} MB")
        print(f"  longest stall of the event loop: {stall * 1000:.0f} ms")
        return indexing, await warm_searches(slack, reader, audience)


async def warm_searches(slack, reader, audience):
    """Returns the slowest's time."""
    rank, in_index, slowest = finding.Finder._rank_indexed, [], 0

    async def timed(finder):
        started = time.perf_counter()
        ranking = await rank(finder)
        in_index.append(time.perf_counter() - started)
        return ranking

    finding.Finder._rank_indexed = timed
    slack.calls_per_minute, window, pacing.WINDOW_SECONDS = {}, pacing.WINDOW_SECONDS, 0
    for words in (
        "w9000x",
        "why is the deploy failing w500x",
        "deploy build test error fix",
        'from:"Person 7" cache',
    ):
        times, indexed = [], []
        for _ in range(5):
            slack.calls, in_index[:], started = [], [], time.perf_counter()
            await search(reader, audience, words)
            times.append(time.perf_counter() - started)
            indexed.append(sum(in_index))
        slowest = max(slowest, statistics.median(times))
        figures = f"{statistics.median(times):.2f} s, {statistics.median(indexed) * 1000:.0f} ms in the index"
        print(f"  warm, {words}: {figures}, {len(slack.calls)} calls")
    finding.Finder._rank_indexed, pacing.WINDOW_SECONDS = rank, window
    return slowest


def resident_megabytes():
    return psutil.Process().memory_info().rss / 1e6


async def main(sizes):
    await recall()
    if sizes:
        await speed(sizes[0], None)
    figures = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            figures.append(await speed(size, folder))
    for size, (indexing, warm) in zip(sizes[1:], figures[1:], strict=True):
        ratios = (
            f"indexing {indexing / figures[0][0]:.1f} times as long, a warm search {warm / figures[0][1]:.1f}"
        )
        print(f"{size // sizes[0]} times the messages: {ratios}")


if __name__ == "__main__":
    asyncio.run(main([int(size) for size in sys.argv[1:] or (100_000, 1_000_000)]))
