import random
import re
import time

import pytest

from slack_context import Settings, ThreadReader, read_thread

from ..support.fakes import PAGINGS, Paging, error, rate_limit
from ..support.messages import alarm, said

SPACINGS = {
    "even": lambda n, chance: 30.0,
    "a burst long after the root": lambda n, chance: 500_000 if n == 0 else 0.01,
    "a burst long before the question": lambda n, chance: 0.01,
    "bursts": lambda n, chance: chance.choice([0.001] * 200 + [9000]),
}


def long_thread(slack, size, spacing="even"):
    chance, at = random.Random(size), 1_700_000_000.0
    channel, thread_ts = slack.thread(alarm(ts=f"{at:.6f}"))
    for number in range(size):
        at += SPACINGS[spacing](number, chance)
        slack.post(channel, thread_ts, said(f"reply {number}.", ts=f"{at:.6f}"))
    return channel, thread_ts


def numbers(context):
    return [int(number) for number in re.findall(r"> reply (\d+)\.", context.text)]


@pytest.mark.parametrize("paging", PAGINGS)
@pytest.mark.parametrize("spacing", SPACINGS)
@pytest.mark.parametrize("size", [120, 5000])
async def test_the_newest_replies_arrive_in_order_and_the_rest_are_counted(
    slack, client, paging, spacing, size
):
    slack.paging = PAGINGS[paging]
    thread = long_thread(slack, size, spacing)
    context = await read_thread(
        client, *thread, trigger=slack.post(*thread, said("question", ts="1710000000.000000"))
    )
    shown = numbers(context)
    assert context.messages[0].is_root
    assert shown == list(range(size - len(shown), size))
    assert len(shown) >= (120 if size == 120 else 50)
    assert len(shown) + sum(gap.count for gap in context.left_out) == size
    assert slack.count("conversations.replies") <= 100


@pytest.mark.parametrize("paging", PAGINGS)
async def test_a_later_read_of_a_long_thread_has_only_what_is_new(slack, client, paging):
    slack.paging = PAGINGS[paging]
    thread = long_thread(slack, 5000)
    first = await read_thread(client, *thread)
    slack.post(*thread, said("reply 5000."))
    second = await read_thread(client, *thread, since=first.cursor)
    assert (numbers(second), second.left_out) == ([5000], ())
    assert (await read_thread(client, *thread, since=second.cursor)).text == ""


async def test_more_with_no_cursor_is_still_read(slack, client, monkeypatch):
    slack.paging = Paging(cap=15)
    replies = slack.replies
    monkeypatch.setattr(slack, "replies", lambda params: replies(params) | {"response_metadata": {}})
    assert numbers(await read_thread(client, *long_thread(slack, 60))) == list(range(60))


async def test_a_replys_ts_gives_its_thread(slack, client):
    thread = long_thread(slack, 3)
    assert numbers(await read_thread(client, thread[0], slack.threads[thread][2]["ts"])) == [0, 1, 2]


async def test_smaller_pages_are_tried_when_slack_fails_on_large_ones(slack, client):
    slack.faults["conversations.replies"] += [error("internal_error") for _ in range(3)]
    assert numbers(await read_thread(client, *long_thread(slack, 3))) == [0, 1, 2]
    assert slack.count("conversations.replies", limit="200") == 1


@pytest.mark.parametrize(("newest_first", "which"), [(True, "older"), (False, "newest")])
async def test_a_read_that_fails_midway_gives_what_it_has_and_the_next_fills_the_gap(
    slack, client, newest_first, which
):
    slack.paging = Paging(newest_first, cap=15)
    thread = long_thread(slack, 40)
    slack.faults["conversations.replies"] += [None, rate_limit(60)]
    first = await read_thread(client, *thread)
    assert (
        f"[25 {which} replies could not be read: conversations.replies failed with ratelimited" in first.text
    )
    second = await read_thread(client, *thread, since=first.cursor)
    assert sorted(numbers(first) + numbers(second)) == list(range(40))
    assert "deleted" not in second.text


async def test_retry_after_is_honoured_by_later_reads_too(slack, client):
    thread = long_thread(slack, 1)
    slack.faults["conversations.replies"].append(rate_limit(1))
    async with ThreadReader(client, settings=Settings(timeout=0.5)) as reader:
        started = time.monotonic()
        while "ratelimited" in (await reader.read(*thread)).text:
            time.sleep(0.1)
    assert time.monotonic() - started >= 1
    assert slack.count("conversations.replies") == 2


async def test_a_hanging_slack_ends_at_the_deadline(slack, client):
    slack.faults["conversations.replies"].append(3600)
    context = await read_thread(client, *long_thread(slack, 1), settings=Settings(timeout=0.2))
    assert "failed with timeout" in context.text
    assert [gap.reason for gap in context.left_out] == ["unread"]
