"""Turns come first: how Slack's rate limit is shared."""

import asyncio
import math
import time

import pytest

from slack_context import Audience, ThreadReader
from slack_context.model.refs import Ref
from slack_context.reads.tool.allowance import Allowances
from slack_context.slack import pacing
from slack_context.slack.base import Query
from slack_context.slack.live import SlackSource

from ..support.fakes import Paging, Slack, rate_limit
from ..support.messages import ASKER, said

REPLIES = "conversations.replies"


@pytest.fixture
async def source():
    source = SlackSource(Slack())
    source.slack = source.api.client
    yield source
    await source.aclose()


def query(source, replies=1, **fields):
    return Query(Ref(*source.slack.thread(*(said("words") for _ in range(1 + replies)))), **fields)


async def how_many_succeed(source, count, **fields):
    reads = [source.messages(query(source, **fields), math.inf) for _ in range(count)]
    return sum(not history.gaps for history in await asyncio.gather(*reads))


async def test_each_priority_leaves_calls_for_those_above_it(source, monkeypatch):
    assert await how_many_succeed(source, 2) == 2
    assert await how_many_succeed(source, 50, priority="background") == 18
    assert await how_many_succeed(source, 50, priority="scan") == 15
    assert await how_many_succeed(source, 50, priority="tool") == 5
    assert await how_many_succeed(source, 50) == 50
    (gap,) = (await source.messages(query(source, priority="tool"), math.inf)).gaps
    assert gap.failure == "this minute's share of Slack's rate limit is used up; try again in a minute"
    monkeypatch.setattr(pacing, "WINDOW_SECONDS", 0)
    assert await how_many_succeed(source, 1, priority="background") == 1


async def test_a_tool_that_slack_refuses_neither_waits_nor_holds_back_a_turn(source):
    source.slack.faults[REPLIES].append(rate_limit(60))
    for _ in range(2):
        assert await how_many_succeed(source, 1, priority="tool") == 0
    assert source.slack.count(REPLIES) == 1
    assert await how_many_succeed(source, 1) == 1


@pytest.mark.parametrize("sign", ["pages of 15", "an early refusal"])
async def test_an_app_with_one_call_a_minute_reads_nothing_in_the_background(source, sign):
    await how_many_succeed(source, 2)
    if sign == "pages of 15":
        source.slack.paging = Paging(cap=15)
    else:
        source.slack.faults[REPLIES].append(rate_limit(0.1))
    await how_many_succeed(source, 1, replies=40, max_calls=1, spare_calls=0, priority="tool")
    assert source.api.pacer.calls_left(REPLIES, "background") == 0


@pytest.mark.parametrize("has_calls_to_spare", [False, True])
async def test_a_lesser_read_waits_only_if_the_app_may_have_one_call(source, has_calls_to_spare):
    await how_many_succeed(source, 1, replies=20 if has_calls_to_spare else 1)
    main = asyncio.get_running_loop().create_future()
    lesser = asyncio.create_task(source.messages(query(source, yields_to=main), math.inf))
    await asyncio.wait([lesser], timeout=5 if has_calls_to_spare else 0.02)
    assert source.slack.count(REPLIES) == 1 + has_calls_to_spare
    main.set_result(None)
    assert (await lesser).root


@pytest.mark.parametrize(("turn", "is_renewed"), [("1773300793.100481", False), ("", True)])
def test_a_turns_calls_stay_used_up_however_long_it_lasts(monkeypatch, turn, is_renewed):
    allowances, audience = Allowances(2), Audience("C1", ["U1"], turn=turn)
    assert [allowances.take(audience) for _ in range(3)] == [True, True, False]
    later = time.time() + 3_600
    monkeypatch.setattr(time, "time", lambda: later)
    assert allowances.take(audience) == is_renewed


async def test_calls_at_once_do_not_queue_even_on_two_event_loops(office):
    root, _ = office.thread("root", "reply")
    office.slack.latency = 0.05
    audience = Audience(office.channel, [office.mira], root["ts"], "turn")

    async def calls():
        arguments = [{}, {"search": "reply"}, {"search": "reply", "target": "channel"}, {}]
        return await asyncio.gather(*(office.reader.call_tool(each, audience) for each in arguments))

    here, there = await asyncio.gather(calls(), asyncio.to_thread(asyncio.run, calls()))
    assert all("> reply" in context.text for context in here + there)
    assert office.slack.busiest >= 4


async def test_closing_a_reader_cancels_no_read(slack, client):
    thread = slack.thread(said("root"), said("reply"))
    slack.latency = 0.05
    reader = ThreadReader(client)
    read = asyncio.create_task(reader.read(*thread))
    search = asyncio.create_task(reader.call_tool({"search": "reply"}, Audience(thread[0], [ASKER])))
    while not slack.busiest:
        await asyncio.sleep(0.001)
    await reader.close()
    for context in await asyncio.gather(read, search):
        assert [(m.author, m.text) for m in context.messages] == [("Mira", "root"), ("Mira", "reply")]
    assert asyncio.all_tasks() == {asyncio.current_task()}
