"""What nearby messages, links, the access check and a search add to a read, at 100 ms a call."""

import asyncio
import gc
import statistics
import time

from slack_sdk.web.async_client import AsyncWebClient

from slack_context import Audience, Settings, ThreadReader
from slack_context.hermes.rehearsal import loopback
from slack_context.hermes.rehearsal.slack import ASKER, BOT_TOKEN
from slack_context.slack import pacing
from tests.support.fakes import Slack
from tests.support.frames import link_to
from tests.support.messages import TOMAS, alarm, said

from .workload import thread_mix

ROUND_TRIP = 0.1
ROUNDS = 7


async def turn(slack, reader, kind):
    """One read, in channels that are new to the reader, of people whom it knows."""
    thread = slack.thread(alarm(), said("looking", TOMAS))
    other = slack.thread(
        said("the cause", TOMAS), channel=thread[0] if kind == "a link in this channel" else None
    )
    text = f"see <{link_to(other[0], {'ts': other[1]})}>" if "link" in kind else "what broke?"
    question = slack.post(
        thread[0], None if "top level" in kind else thread[1], {"user": ASKER, "text": text}
    )
    started = time.perf_counter()
    context = await reader.read(thread[0], question.get("thread_ts", question["ts"]), trigger=question)
    assert ("the cause" if "link" in kind else "" if "off" in kind else "ALARM") in context.text
    return time.perf_counter() - started


async def round_trips(slack, client):
    async with (
        ThreadReader(client) as reader,
        ThreadReader(client, settings=Settings(nearby_messages=0)) as off,
    ):
        for kind in (
            "top level, nearby off",
            "top level",
            "in a thread",
            "a link in this channel",
            "a link to another",
        ):
            times = [await turn(slack, off if "off" in kind else reader, kind) for _ in range(ROUNDS)]
            print(f"{kind}: {statistics.median(times) / ROUND_TRIP:.1f} round trips")


async def large_workspace(slack, client):
    people = [f"U1{n:09}" for n in range(50_000)]
    slack.names |= dict.fromkeys(people, "Someone")
    target = slack.thread(said("the cause", TOMAS))[0]
    for size in (20, 100, 2000):
        audience = Audience(slack.new_id("C"), [people[-1]])
        slack.members[audience.channel] = people[-size:]
        async with ThreadReader(client) as reader:
            figures = []
            for _ in ("cold", "warm"):
                started = time.perf_counter()
                text = (await reader.call_tool({"target": target}, audience)).text
                figures.append(f"{(time.perf_counter() - started) / ROUND_TRIP:.1f}")
        verdict = "allowed" if "the cause" in text else "refused"
        print(f"50,000 people, {size:,} here: {verdict} in {' round trips, then '.join(figures)}")


async def search(slack, client):
    replies = (
        {key: value for key, value in m.items() if key not in ("ts", "thread_ts", "files")}
        for m in thread_mix(10_000)
    )
    thread = slack.thread(alarm(), *replies)
    # Otherwise the collector's walks through the fake's messages would count as our time.
    gc.freeze()
    # The same search is repeated faster than the rate limit would allow.
    pacing.WINDOW_SECONDS = 0

    async def fakes_cpu():
        return time.thread_time()

    async with ThreadReader(client, settings=Settings(alert_graphs=False)) as reader:
        for words in ("Runbook triage", "pool"):
            times = []
            for number in range(ROUNDS):
                before = time.process_time() - slack.run(fakes_cpu())
                await reader.call_tool(
                    {"search": words}, Audience(thread[0], [ASKER], thread[1], f"{words}{number}")
                )
                times.append(time.process_time() - slack.run(fakes_cpu()) - before)
            milliseconds = statistics.median(times) * 1000
            print(f"Searching 10,000 replies for {words}: {milliseconds:.0f} ms of CPU")


async def main(slack):
    client = AsyncWebClient(BOT_TOKEN, ssl=slack.client_tls())
    client.proxy = None
    slack.names[TOMAS] = "Tomas"
    await search(slack, client)
    slack.threads.clear()
    slack.latency = ROUND_TRIP
    await round_trips(slack, client)
    await large_workspace(slack, client)


if __name__ == "__main__":
    with Slack() as fake, loopback.redirected(fake.port):
        asyncio.run(main(fake))
