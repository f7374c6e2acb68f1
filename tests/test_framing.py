"""`frame_messages`."""

import copy
import re
import sys

import pytest

from slack_context import Settings, frame_messages, read_thread
from slack_context.data import alarm_thread
from slack_context.testing import Workspace

from .support.commands import run
from .support.exports import message, ts

NAMES = {"U1": "Mira", "U2": "Tomas", "U3": "mira"}


@pytest.mark.parametrize("size", [3, 300])
async def test_it_gives_what_a_read_of_the_same_thread_gives(size):
    thread = [message(1, "why, <@U2>?"), message(2, "me too", thread=1, user="U3")]
    thread += [message(n, "down", thread=1, user=None, bot_id="B1", username="aws") for n in range(3, 7)]
    thread += [message(n * 60, f"reply {n} " * 9, thread=1, user="U2") for n in range(1, size)]
    settings = Settings(max_chars=3_000)
    slack = Workspace()
    slack.names |= NAMES
    slack.threads["C1", ts(1)] = thread
    read = await read_thread(slack, "C1", ts(1), settings=settings)
    framed = frame_messages(thread[::-1], names=NAMES, settings=settings, channel="C1")
    assert (framed.text, framed.left_out) == (read.text, read.left_out)
    # Slack adds the count of replies to the root.
    assert framed.messages[1:] == read.messages[1:]
    assert "mira (U3)" in framed.text
    assert bool(framed.left_out) == (size == 300)


def test_it_names_files_and_changes_no_input():
    messages = alarm_thread()["messages"]
    before = copy.deepcopy(messages)
    context = frame_messages(iter(messages))
    assert "[image: orders-5xx.png]" in context.text
    assert (context.media, messages) == ((), before)
    assert context.to_openai() == [{"type": "text", "text": context.text}]


def test_settings_apply():
    messages = [message(1, "question"), message(2, "alarm", thread=1, user=None, bot_id="B1")]
    context = frame_messages(messages, settings=Settings(include_apps=False))
    assert "alarm" not in context.text
    assert [(gap.reason, gap.count) for gap in context.left_out] == [("app", 1)]


def test_a_channels_messages_say_where_there_are_replies():
    context = frame_messages([message(1, "a", thread=1, reply_count=4), message(2, "b")], channel="C1")
    assert [(gap.count, gap.fetch) for gap in context.left_out] == [(4, {"target": ts(1)})]


def test_threads_are_kept_apart_and_share_the_budget():
    day = [message(n, f"{n} " + "x" * 200, thread=1 + (n - 1) % 20) for n in range(1, 41)]
    frames = frame_messages(day).text.split("\n\n")
    assert [re.findall(r"> (\d+)", frame) for frame in frames] == [
        [str(n), str(n + 20)] for n in range(1, 21)
    ]
    context = frame_messages(day, settings=Settings(max_chars=4_000))
    (gap,) = context.left_out
    assert len(context.text) <= 4_000
    assert context.text.startswith(gap.note)
    assert (gap.count + len(context.messages), context.messages[-1].ts) == (40, ts(40))


def test_a_log_of_events_gives_the_messages_as_they_stand():
    first = message(1, "old", user_profile={"display_name": "Mira"})
    edit = {"type": "message", "subtype": "message_changed", "ts": ts(5), "message": message(1, "new")}
    log = [first, first | {"type": "app_mention"}, {"type": "reaction_added"}, edit, message(2, "<@U1>")]
    context = frame_messages(log)
    assert [(m.author, m.text) for m in context.messages] == [("Mira", "new"), ("Mira", "@Mira (U1)")]
    assert [gap.count for gap in context.left_out] == [1]


def test_an_edit_that_points_nowhere_stands_at_its_own_time():
    edit = message(1, "new", subtype="message_changed", original_ts="soon")
    assert [(m.ts, m.text) for m in frame_messages([edit]).messages] == [(ts(1), "new")]


def test_no_messages_give_no_text():
    assert frame_messages([]).text == ""


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ({"messages": []}, "a list"),
        (["hello"], r"messages\[0\] is"),
        ([message(1, "a"), {"text": "b"}], r"\[1\] needs a ts"),
    ],
)
def test_bad_input_is_named(messages, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        frame_messages(messages)


def test_it_loads_no_network_library():
    code = "import sys; from slack_context import frame_messages, read_export; print(*sys.modules)"
    loaded = run("-c", code, command=[sys.executable]).stdout.split()
    assert "slack_context.offline.framing" in loaded
    assert {"slack_sdk", "aiohttp", "httpx", "asyncio", "socket", "ssl", "PIL"}.isdisjoint(loaded)


def test_an_app_is_named_from_its_other_posts_and_nested_replies_are_read():
    reply = {"ts": "1773300893.000100", "bot_id": "B1", "text": "merged"}
    root = {"ts": "1773300793.000100", "bot_id": "B1", "bot_profile": {"name": "Repo Bot"}, "text": "opened"}
    context = frame_messages([root | {"slackdump_thread_replies": [reply]}])
    assert [(m.author, m.text) for m in context.messages] == [("Repo Bot", "opened"), ("Repo Bot", "merged")]
