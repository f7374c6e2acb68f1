"""What a read costs, whichever end Slack pages from."""

import random
import re
import time

import pytest

from slack_context import Audience, Settings, ThreadReader, read_thread

from ..support.fakes import PAGINGS, Paging, error, rate_limit
from ..support.messages import TOMAS, alarm, said

REPLIES = "conversations.replies"
SPACINGS = {
    "even": lambda n, size, chance: 30.0,
    "random": lambda n, size, chance: chance.expovariate(1 / 30) + 0.001,
    "a burst long after the root": lambda n, size, chance: 500_000 if n == 0 else 0.01,
    "slow, then a storm": lambda n, size, chance: 300 if n < size // 3 else 0.05,
    "a storm, then slow": lambda n, size, chance: 0.05 if n < size // 3 else 300,
    "bursts": lambda n, size, chance: 9000 if chance.random() < 0.005 else 0.001,
}
DIRECTIONS = pytest.mark.parametrize("newest_first", [False, True], ids=["oldest first", "newest first"])


def fill(slack, thread, size, spacing="even"):
    chance, at = random.Random(size), float(thread[1])
    for number in range(size):
        at += SPACINGS[spacing](number, size, chance)
        slack.post(*thread, {"user": TOMAS, "text": f"reply {number}.", "ts": f"{at:.6f}"})
    return at


def long_thread(slack, size):
    thread = slack.thread(alarm(ts="1700000000.000000"))
    fill(slack, thread, size)
    return thread


def numbers(context):
    return [int(number) for number in re.findall(r"> reply (\d+)\.", context.text)]


def newest_run(context, size):
    """How many of the newest replies were shown without a break."""
    return next(
        (n for n, number in enumerate([*reversed(numbers(context)), -2]) if number != size - 1 - n), 0
    )


@DIRECTIONS
@pytest.mark.parametrize("spacing", SPACINGS)
@pytest.mark.parametrize(("size", "silence"), [(100, 1), (1000, 1), (10_000, 1), (10_000, 10**6)])
async def test_a_first_read_has_the_newest_replies_within_four_calls(
    local, newest_first, spacing, size, silence
):
    slack = local.slack
    slack.paging = Paging(newest_first)
    thread = slack.thread(alarm(ts="1700000000.000000"))
    question = slack.post(*thread, said("?", ts=f"{fill(slack, thread, size, spacing) + silence:.6f}"))
    context = await read_thread(local, *thread, trigger=question, settings=Settings(max_chars=6000))
    assert context.messages[0].is_root
    assert numbers(context) == sorted(set(numbers(context)))
    # After a long silence, the end of a thread with an uneven pace must be searched for.
    is_searched = silence > 1 and not newest_first and ("storm" in spacing or spacing == "bursts")
    assert newest_run(context, size) >= (20 if is_searched else 100)
    assert len(numbers(context)) + sum(gap.count for gap in context.left_out) == size
    assert slack.count(REPLIES) <= (12 if is_searched else 4)


@pytest.mark.parametrize("paging", PAGINGS)
@pytest.mark.parametrize("size", [40, 3000])
async def test_small_and_short_pages_still_give_the_newest_and_count_the_rest(local, paging, size):
    local.slack.paging = PAGINGS[paging]
    context = await read_thread(local, *long_thread(local.slack, size), settings=Settings(max_chars=6000))
    assert newest_run(context, size) >= 20
    assert len(numbers(context)) + sum(gap.count for gap in context.left_out) == size


@DIRECTIONS
@pytest.mark.parametrize("size", [100, 1000, 10_000])
async def test_a_later_turn_takes_two_calls_and_asks_for_what_is_new_first(follow, newest_first, size):
    session = follow(alarm(ts="1700000000.000000"))
    slack = session.slack
    slack.paging = Paging(newest_first)
    last = fill(slack, session.thread, size)
    await session.read()
    session.messages[-50]["text"] = "corrected"
    session.post(said(f"reply {size}."))
    slack.calls, slack.messages_sent = [], 0
    context = await session.read()
    assert [message.text for message in context.messages] == ["corrected", f"reply {size}."]
    calls = [params for method, params, _ in slack.calls if method == REPLIES]
    assert len(calls) == 2 and float(calls[0]["oldest"]) >= last
    assert slack.messages_sent <= 1100
    assert (await session.read()).text == ""


async def test_shown_replies_that_are_too_far_back_to_check_are_listed(follow):
    session = follow(alarm(ts="1700000000.000000"))
    fill(session.slack, session.thread, 2000)
    await session.read()
    context = await session.read()
    assert (context.text, [(gap.reason, gap.count) for gap in context.left_out]) == ("", [("unchecked", 3)])


@DIRECTIONS
@pytest.mark.parametrize("size", [10, 100, 10_000])
@pytest.mark.parametrize("burst", [5, 40])
async def test_with_one_call_of_15_a_turn_every_new_message_arrives(local, newest_first, size, burst):
    slack = local.slack
    slack.paging = Paging(newest_first, cap=15)
    thread, cursor, arrived = long_thread(slack, size), None, []
    for turn in range(8):
        new = [slack.post(*thread, said(f"new {turn}.{n}")) for n in range({1: burst, 2: 3}.get(turn, 0))]
        slack.faults[REPLIES] = [None, *(rate_limit(60) for _ in range(9))]
        context = await read_thread(local, *thread, since=cursor, trigger=slack.post(*thread, said("?")))
        cursor = context.cursor
        arrived += [message.text for message in context.messages if message.text.startswith("new")]
        if turn and burst < 15:
            assert [message.text for message in context.messages] == [message["text"] for message in new]
            assert "unchecked" in [gap.reason for gap in context.left_out]
        assert "deleted" not in context.text
    assert sorted(arrived) == sorted([f"new 1.{n}" for n in range(burst)] + [f"new 2.{n}" for n in range(3)])


async def test_a_turn_does_not_wait_for_a_check_of_edits(slack, client):
    thread = slack.thread(said("root"), said("reply 0."))
    async with ThreadReader(client, settings=Settings(timeout=3000)) as reader:
        cursor = (await reader.read(*thread)).cursor
        for number, fault in enumerate([3600, rate_limit(2000), None], start=1):
            slack.post(*thread, said(f"reply {number}."))
            slack.faults[REPLIES] = [None, fault]
            context = await reader.read(*thread, since=cursor)
            assert (numbers(context), [gap.reason for gap in context.left_out]) == ([number], ["unchecked"])
            cursor = context.cursor


@DIRECTIONS
async def test_a_flood_between_turns_gives_its_newest_and_counts_the_rest_once(follow, newest_first):
    session = follow(alarm(ts="1700000000.000000"))
    session.slack.paging = Paging(newest_first)
    await session.read()
    fill(session.slack, session.thread, 8000)
    context = await session.read()
    assert newest_run(context, 8000) > 100
    assert len(numbers(context)) + sum(gap.count for gap in context.left_out) == 8000
    assert (await session.read()).text == ""


@DIRECTIONS
async def test_more_with_no_cursor_is_still_read(local, monkeypatch, newest_first):
    slack = local.slack
    slack.paging = Paging(newest_first, cap=15)
    replies = slack.replies
    monkeypatch.setattr(slack, "replies", lambda params: replies(params) | {"response_metadata": {}})
    assert numbers(await read_thread(local, *long_thread(slack, 30))) == list(range(30))


async def test_a_replys_ts_gives_its_thread(local):
    thread = long_thread(local.slack, 3)
    context = await read_thread(local, thread[0], local.slack.threads[thread][2]["ts"])
    assert numbers(context) == [0, 1, 2]
    assert context.messages[0].is_root


async def test_smaller_pages_are_tried_when_slack_fails_on_large_ones(local):
    local.slack.faults[REPLIES] += [error("internal_error") for _ in range(3)]
    assert numbers(await read_thread(local, *long_thread(local.slack, 3))) == [0, 1, 2]
    assert local.slack.count(REPLIES, limit="200") == 1


@pytest.mark.parametrize(("newest_first", "which"), [(True, "older"), (False, "newer")])
async def test_a_read_that_fails_midway_gives_what_it_has_and_the_next_fills_the_gap(
    local, newest_first, which
):
    local.slack.paging = Paging(newest_first, cap=15)
    thread = long_thread(local.slack, 40)
    local.slack.faults[REPLIES] += [None, rate_limit(60)]
    first = await read_thread(local, *thread)
    assert (
        f"[25 {which} replies could not be read: conversations.replies failed with ratelimited" in first.text
    )
    assert first.failure == ""
    second = await read_thread(local, *thread, since=first.cursor)
    assert sorted(numbers(first) + numbers(second)) == list(range(40))
    assert "deleted" not in second.text
    assert (await read_thread(local, *thread, since=second.cursor)).text == ""


async def test_retry_after_is_honoured_by_later_reads_too(local):
    thread = long_thread(local.slack, 1)
    local.slack.faults[REPLIES].append(rate_limit(0.5))
    async with ThreadReader(local, settings=Settings(timeout=0.2)) as reader:
        started = time.monotonic()
        while "ratelimited" in (await reader.read(*thread)).text:
            time.sleep(0.05)
    assert time.monotonic() - started >= 0.5
    assert local.slack.count(REPLIES) == 2


async def test_the_first_page_may_outlast_the_timeout_and_names_still_come(slack, client):
    slack.faults[REPLIES].append(1.1)
    context = await read_thread(client, *long_thread(slack, 1), settings=Settings(timeout=1))
    assert (numbers(context), context.messages[1].author) == ([0], "Tomas")


async def test_a_hanging_slack_ends_at_the_deadline_and_the_next_read_has_it_all(slack, client):
    slack.faults[REPLIES].append(3600)
    thread = long_thread(slack, 1)
    context = await read_thread(client, *thread, settings=Settings(timeout=0.1))
    assert "[The thread could not be read: conversations.replies failed with timeout" in context.text
    assert [gap.reason for gap in context.left_out] == ["unread"]
    assert "timeout" in context.failure
    assert len((await read_thread(client, *thread, since=context.cursor)).messages) == 2


async def test_a_check_of_edits_that_was_too_slow_is_waited_for_next_time(slack, client, monkeypatch):
    monkeypatch.setattr("slack_context.slack.live._RECHECK_SECONDS", 0.01)
    thread = slack.thread(said("root"), said("deploy"))
    cursor = (await read_thread(client, *thread)).cursor
    slack.threads[thread][1].update(said("DO NOT deploy"))
    for is_reported in (False, True):
        slack.faults[REPLIES] = [None, 0.3]
        context = await read_thread(client, *thread, since=cursor)
        assert ("DO NOT deploy" in context.text) == is_reported
        cursor = context.cursor


@DIRECTIONS
@pytest.mark.parametrize("has_cursor", [True, False])
async def test_a_page_of_unknown_direction_hides_nothing(follow, monkeypatch, newest_first, has_cursor):
    session = follow(alarm(ts="1700000000.000000"))
    slack, replies = session.slack, session.slack.replies
    slack.paging = Paging(newest_first, cap=15)
    last = fill(slack, session.thread, 40)
    trigger = session.post(said("?", ts=f"{last + 1:.6f}", edited={"ts": f"{last + 5:.6f}"}))
    session.post(said("afterwards"))
    if has_cursor:
        slack.faults[REPLIES] = [None, *(rate_limit(60) for _ in range(3))]
    else:
        monkeypatch.setattr(slack, "replies", lambda params: replies(params) | {"response_metadata": {}})
    context = await session.read(trigger=trigger)
    slack.paging, slack.faults[REPLIES], found = Paging(newest_first), [], set(numbers(context))
    async with ThreadReader(slack) as reader:
        for gap in context.left_out:
            found.update(
                numbers(
                    await reader.call_tool(gap.fetch, Audience(session.thread[0], [TOMAS], session.thread[1]))
                )
            )
    assert found == set(range(40))


@DIRECTIONS
async def test_new_replies_arrive_if_slack_omits_the_root(follow, monkeypatch, newest_first):
    session = follow(alarm(ts="1700000000.000000"))
    slack, replies = session.slack, session.slack.replies
    await session.read()
    slack.paging = Paging(newest_first, cap=15)
    monkeypatch.setattr(slack, "replies", lambda p: (page := replies(p)) | {"messages": page["messages"][1:]})
    fill(slack, session.thread, 30)
    assert numbers(await session.read()) == list(range(30))


async def test_with_one_call_a_turn_a_reply_that_was_listed_late_still_arrives(local):
    slack = local.slack
    thread, cursor, texts = long_thread(slack, 3), None, []
    late = said("listed late", ts="1700001999.800000", thread_ts=thread[1])
    for turn in (1, 2, 3):
        slack.threads[thread] += [late] * (turn == 3)
        trigger = slack.post(*thread, said("?", ts=f"170000{turn}000.000000"))
        slack.threads[thread].sort(key=lambda message: message["ts"])
        slack.faults[REPLIES] = [None, rate_limit(60)]
        context = await read_thread(local, *thread, since=cursor, trigger=trigger)
        cursor, texts = context.cursor, [message.text for message in context.messages]
    assert texts == ["listed late"]


@DIRECTIONS
async def test_what_a_first_read_missed_is_asked_for_until_it_comes(local, newest_first):
    local.slack.paging = Paging(newest_first, cap=15)
    thread, cursor, arrived = long_thread(local.slack, 50), None, []
    for allowed_calls in (1, 1, 2, 9, 9):
        local.slack.faults[REPLIES] = [None] * allowed_calls + [rate_limit(60)]
        context = await read_thread(local, *thread, since=cursor)
        cursor, arrived = context.cursor, arrived + numbers(context)
    assert sorted(arrived) == list(range(50))
    assert (context.text, [gap.reason for gap in context.left_out]) == ("", ["unchecked"])
