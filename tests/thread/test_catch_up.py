"""Catching up on a channel takes one call of the tool, and says what it did not cover."""

import random
import re
import time

import pytest

from slack_context import Audience, Settings, ThreadReader
from slack_context.hermes.rehearsal.slack import ASKER
from slack_context.slack import pacing

from ..support.fakes import error
from ..support.frames import texts
from ..support.messages import OUTSIDER, TOMAS, app, said

HERE, DAY = "C0ALERTS001", 86_400
NOW = int(time.time())


def ago(days):
    return f"{NOW - days * DAY:.6f}"


def firing(name, days):
    link = f"https://monitor.example.com/{name}?at={days}"
    card = {
        "color": "danger",
        "title": f"Alarm | {name}",
        "title_link": link,
        "text": f"{days} " + "detail " * 100,
    }
    return app("", "Monitor", attachments=[card], ts=ago(days))


async def call(local, settings=None, thread_ts="", **arguments):
    local.calls_per_minute = {"conversations.replies": 50, "conversations.history": 50}
    async with ThreadReader(local, settings=settings) as reader:
        context = await reader.call_tool(
            arguments, Audience(HERE, [ASKER], thread_ts), is_trusted=OUTSIDER.__ne__
        )
    assert len(context.text) <= (settings or Settings()).max_chars and not local.rate_limited
    return context


@pytest.mark.parametrize("named", ["channel", ""])
async def test_a_hand_over_has_every_active_thread_with_its_new_replies(local, named):
    local.thread(said("quiet", ts=ago(50)), said("long ago", ts=ago(49)), channel=HERE)
    local.thread(
        said("migration", ts=ago(40)), said("begun", ts=ago(39)), said("done", ts=ago(0.5)), channel=HERE
    )
    for number in range(1200):
        local.post(HERE, None, app(f"noise {number}", ts=ago(30 - number / 100)))
    local.thread(said("outage", ts=ago(0.7)), said("fixed", TOMAS, ts=ago(0.6)), channel=HERE)
    asked = local.post(HERE, None, said("hand-over?", ts=ago(0.001)))
    context = await call(local, thread_ts=asked["ts"], target=named, after=ago(1))
    assert texts(context) == ["hand-over?", "migration", "done", "outage", "fixed"]
    assert "back to the channel's start" in context.text and context.left_out == ()


async def test_it_says_how_far_back_it_looked_for_old_roots(local):
    local.thread(said("ancient", ts=ago(90)), said("unseen", ts=ago(0.5)), channel=HERE)
    for number in range(5100):
        local.post(HERE, None, {"user": TOMAS, "text": "noise", "ts": ago(60 - number / 100)})
    context = await call(local, target="channel", after=ago(1))
    (gap,) = context.left_out
    assert "checked for new replies only back to 20" in gap.note and "unseen" not in context.text
    assert float(ago(60)) < float(gap.fetch["before"]) < float(ago(58))


async def test_a_week_of_alarms_is_counted_by_app_and_heading(local):
    names = ["db-1-cpu"] * 300 + ["db-2-cpu"] * 200 + ["orders-5xx"] * 60
    random.Random(1).shuffle(names)
    for number, name in enumerate(names):
        posted = local.post(HERE, None, firing(name, 6.9 - number / 100))
        if number % 50 == 0:
            local.post(HERE, posted["ts"], said(f"looked at {number}", ts=ago(6.899 - number / 100)))
    local.post(HERE, None, said("too noisy", ts=ago(0.1)))
    context = await call(local, target="channel", after=ago(7))
    counts = re.findall(r"Monitor \[app, (\d+) posts, .* to .*\]:\n> \(red\) Alarm \| (\S+)\n", context.text)
    assert counts == [("300", "db-1-cpu"), ("200", "db-2-cpu"), ("60", "orders-5xx")]
    assert {"too noisy", *(f"looked at {n}" for n in range(0, 560, 50))} <= set(texts(context))
    shown = sum(message.count for message in context.messages if message.is_app)
    assert shown + sum(gap.count for gap in context.left_out if gap.reason == "budget") == 560
    assert len(context.text) < 12_000 and not context.media


async def test_posts_with_one_title_are_told_apart_by_their_next_line(local):
    for number in range(90):
        local.post(
            HERE,
            None,
            app(
                f"Firing\n{'disk' if number % 3 else 'cpu'}\n{number} " + "x " * 200, ts=ago(1 - number / 99)
            ),
        )
    text = (await call(local, target="channel", after=ago(2))).text
    assert re.findall(r"(\d+) posts, .*\n> (.*)", text) == [("60", "Firing disk"), ("30", "Firing cpu")]


@pytest.mark.parametrize("pages_from", ["nearest", "newest"])
@pytest.mark.parametrize("quiet_days", [0, 20])
async def test_what_followed_a_time_long_ago(local, pages_from, quiet_days):
    if pages_from == "newest":
        page = local.history
        local.history = lambda params: page({"latest": ago(-1), **params})
    for number in range(7000):
        days = 200 - number / 50
        local.post(
            HERE, None, {"user": TOMAS, "text": f"{number}", "ts": ago(days - quiet_days * (days < 190))}
        )
    context = await call(local, target="channel", after=ago(190))
    numbers = list(map(int, texts(context)))
    assert len(numbers) >= 100 and numbers == list(range(501, 501 + len(numbers)))
    assert texts(await call(local, **context.left_out[0].fetch))[0] == str(numbers[-1] + 1)


@pytest.mark.parametrize("seed", range(8))
async def test_following_its_notes_reaches_all_that_was_said(local, seed, monkeypatch):
    monkeypatch.setattr(pacing, "WINDOW_SECONDS", 0)
    chance, wanted = random.Random(seed), set()
    for number in range(chance.choice([5, 40])):
        days = [chance.uniform(0.5, 4)]
        days += sorted((chance.uniform(0, days[0]) for _ in range(chance.choice([0, 1, 9]))), reverse=True)
        messages = [said(f"m{number}.{n} " + "word " * 20, ts=ago(day)) for n, day in enumerate(days)]
        local.thread(*messages, channel=HERE)
        wanted |= {message["ts"] for message in messages if message["ts"] > ago(2)}
    settings = Settings(max_chars=chance.choice([2000, 6000, 24_000]), max_tool_calls=10_000)
    waiting, asked = [{"target": "channel", "after": ago(2)}], []
    async with ThreadReader(local, settings=settings) as reader:
        while waiting and wanted:
            asked.append(waiting.pop(0))
            context = await reader.call_tool(asked[-1], Audience(HERE, [ASKER]))
            assert len(context.text) <= settings.max_chars
            wanted -= {message.ts for message in context.messages}
            waiting += [
                gap.fetch for gap in context.left_out if gap.fetch and gap.fetch not in asked + waiting
            ]
    assert not wanted


async def test_a_thread_that_could_not_be_read_is_named(local):
    _, root = local.thread(said("old", ts=ago(9)), said("news", ts=ago(0.5)), channel=HERE)
    local.faults["conversations.replies"].append(error("ekm_access_denied"))
    (gap,) = (await call(local, target="channel", after=ago(1))).left_out
    assert gap.fetch["target"] == root and texts(await call(local, **gap.fetch)) == ["news"]


async def test_hidden_authors_are_in_no_count_of_headings(local):
    for number in range(60):
        local.post(HERE, None, firing("the-secret", 1 - number / 99))
        local.post(HERE, None, said(f"the secret {number}", OUTSIDER, ts=ago(0.999 - number / 99)))
    settings = Settings(include_apps=False, hide_unverified=True)
    context = await call(local, settings, target="channel", after=ago(2))
    assert "secret" not in context.text and [gap.count for gap in context.left_out] == [60, 60]


async def test_of_too_many_threads_peoples_are_read_and_the_rest_are_counted(local):
    for number in range(60):
        local.thread(firing("cpu", 1 - number / 99), said("ack", ts=ago(0.999 - number / 99)), channel=HERE)
    local.thread(said("drill", ts=ago(0.2)), said("step 4 is open", ts=ago(0.1)), channel=HERE)
    context = await call(local, target="channel", after=ago(2))
    assert "step 4 is open" in texts(context) and texts(context).count("ack") == 29
    assert "The replies of 31 of the threads that began in that time were not read" in context.text
