"""What the asker has open is told as a link is: once, under the access rule, and again when it changes."""

import pytest

from slack_context import Audience, Ref, ThreadReader
from slack_context.access import REFUSED
from slack_context.hermes.rehearsal.slack import ASKER
from slack_context.select.question import refs_in_view

from ..support.messages import TOMAS, ours, said

DM = "D0MIRA00001"


def viewing(*entities):
    return {"entities": [{"type": f"slack#/types/{kind}", "value": value} for kind, value in entities]}


def message_in(channel, ts):
    return "message_context", {"channel_id": channel, "message_ts": ts}


@pytest.fixture(params=["read", "read_chat"])
def ask(request, local):
    """Asks in one thread of a DM, and returns all that the agent has been given so far."""
    reader, thread = (
        ThreadReader(local, offers_tool=True),
        local.thread(said("hi"), ours("hello"), channel=DM),
    )
    contexts = []

    async def ask(context=None):
        # Slack's own copy of the message does not say what was open.
        trigger = local.post(*thread, said("summarise this")) | {"app_context": context}
        if request.param == "read_chat":
            chat = await reader.read_chat(*thread, trigger=trigger)
            local.post(*thread, ours("done"))
            return "\n".join(part for turn in chat.turns for part in turn.parts if isinstance(part, str))
        contexts.append(
            await reader.read(*thread, trigger=trigger, since=contexts[-1].cursor if contexts else None)
        )
        return "\n".join(context.text for context in contexts)

    return ask


async def test_a_message_brings_its_thread_once_and_again_after_a_change(local, ask):
    first = viewing(message_in(*local.thread(said("export stuck", TOMAS), said("since noon", TOMAS))))
    second = viewing(message_in(*local.thread(said("another matter", TOMAS))))
    assert "[The asker has this open: " in await ask(first)
    assert (await ask(first)).count("> since noon") == 1
    assert (await ask(second)).count("> another matter") == 1
    assert (await ask(first)).count("> since noon") == 2


async def test_a_channel_is_named_for_the_tool_and_not_read(local, ask):
    channel = local.add_channel("support")
    text = await ask(viewing(("channel_id", channel)))
    assert f"open: #support ({channel})]\n[Its messages were not read; slack_read target={channel}]" in text
    assert local.count("conversations.history") == 0


async def test_a_canvas_is_opened(local, ask):
    canvas = local.upload("Plan", b"<p>Freeze on Monday</p>", "application/vnd.slack-docs", mode="quip")
    local.thread(said("", files=[canvas]))
    assert "> Freeze on Monday" in await ask(viewing(("canvas_id", canvas["id"])))


@pytest.mark.parametrize("is_message", [False, True])
async def test_what_may_not_be_read_gives_neither_words_nor_name(local, ask, is_message):
    channel = local.add_channel("merger", private=True)
    thread = local.thread(said("the secret"), channel=channel)
    text = await ask(viewing(message_in(*thread) if is_message else ("channel_id", channel)))
    assert REFUSED in text and "secret" not in text and "merger" not in text


async def test_a_session_is_told_its_askers_zone_once(local, ask):
    local.users[ASKER] = {"tz": "America/St_Johns", "tz_offset": -12_600}
    await ask()
    assert (await ask()).count("[Mira's time zone: America/St_Johns, UTC-03:30]") == 1


async def test_a_shortcut_marks_its_message_in_the_thread(local):
    channel, root = local.thread(said("one"), said("two", TOMAS), said("three"))
    used_on = local.threads[channel, root][1]["ts"]
    options = {"in_view": [Ref(channel, root, used_on)], "audience": Audience(channel, [ASKER], root)}
    async with ThreadReader(local) as reader:
        context, chat = (
            await reader.read(channel, root, **options),
            await reader.read_chat(channel, root, **options),
        )
    for text in (context.text, chat.turns[-1].parts[-1]):
        marked = text.partition(f"[The asker has this open: {channel}/{used_on}]")[2]
        assert "> two" in marked and "> three" not in marked


def test_both_of_slacks_forms_are_read_and_nonsense_is_skipped():
    ts = "1773300793.100481"
    assert refs_in_view({"channel_id": "C1", "team_id": "T1"}) == [Ref("C1")]
    entities = viewing(
        ("channel_id", "C1"), message_in("C1", ts), ("list_id", "F1"), ("new", 5), ("x", {"a": 1})
    )
    assert refs_in_view(entities) == [Ref("C1", ts=ts), Ref(file="F1")]
    assert refs_in_view("nonsense") == []


async def test_the_assistant_panes_channel_is_read_from_the_first_reply(local, ask):
    channel = local.add_channel("support")
    greeting = next(iter(local.threads.values()))[1]
    greeting["metadata"] = {
        "event_type": "assistant_thread_context",
        "event_payload": {"channel_id": channel},
    }
    await ask()
    assert (await ask()).count(f"open: #support ({channel})]") == 1
