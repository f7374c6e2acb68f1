"""Cursors that earlier versions wrote: no false edit, no repeat, no loss."""

import json
from pathlib import Path

import pytest

from slack_context import ThreadReader

from ..support.fakes import rate_limit
from ..support.frames import shown
from ..support.messages import TOMAS, ours, said

LATER = {"ts": "1780000000.000000"}


@pytest.fixture
def released(follow):
    def session_of(name):
        stored = json.loads((Path(__file__).parent / "released" / "cursors.json").read_bytes())[name]
        session = follow(said("unused"))
        session.thread, session.cursor = tuple(stored["cursor"]["thread"].split(":")), stored["cursor"]
        session.slack.threads[session.thread] = stored["messages"]
        assert session.cursor["format"] == 1
        return session

    return session_of


@pytest.mark.parametrize("name", ["whole", "over budget"])
@pytest.mark.parametrize("can_check_edits", [True, False])
async def test_only_what_is_new_arrives(released, name, can_check_edits):
    session = released(name)
    session.post(said("after the upgrade"))
    session.slack.faults["conversations.replies"] = [None, None if can_check_edits else rate_limit(0)]
    assert shown(await session.read()) == [("new", "after the upgrade")]
    assert session.cursor["format"] == 2
    session.reader = ThreadReader(session.slack)
    assert (await session.read()).text == ""
    assert session.cursor["format_1"] == []


async def test_changes_across_the_upgrade_are_reported(released):
    session = released("whole")
    session.messages[0].update(attachments=[{"text": "resolved"}], edited=LATER)
    session.messages[7]["text"] = "other words"
    session.messages[10].update(said("retyped", edited=LATER))
    del session.messages[9]
    assert shown(await session.read()) == [
        ("edited", "ALARM\nresolved"),
        ("edited", "other words"),
        ("deleted", ""),
        ("edited", "retyped"),
    ]
    assert (await session.read()).text == ""


async def test_afterwards_every_kind_of_change_is_seen(released):
    session = released("whole")
    await session.read()
    session.messages[0]["attachments"][0]["color"] = "good"
    session.messages[10]["reactions"] = [{"name": "+1", "users": [TOMAS], "count": 1}]
    assert [message.change for message in (await session.read()).messages] == ["edited", "reactions"]


async def test_a_cursor_of_a_failed_read_gives_the_whole_thread(released):
    session = released("failed")
    session.messages[8]["files"] = []
    assert sum(message.count for message in (await session.read()).messages) == 9


async def test_a_message_that_may_only_render_better_is_listed_as_unchecked(released):
    before = await released("whole").read()
    session = released("whole")
    session.messages[0]["attachments"][0]["text"] = (
        "changed, with <https://example.com|a link> and no edit time"
    )
    context = await session.read()
    assert context.text == ""
    assert context.left_out[0].reason == "unchecked"
    assert context.left_out[0].count == sum(gap.count for gap in before.left_out) + 1 <= 2
    assert (await session.read()).left_out == ()


async def test_a_preview_that_came_and_a_root_that_was_deleted_are_changes(released):
    session = released("whole")
    session.messages[0].update(subtype="tombstone", attachments=None)
    session.messages[10]["attachments"] = [{"from_url": "https://example.com", "title": "DNS is slow"}]
    first, second = (await session.read()).messages
    assert "deleted" in first.text and "DNS is slow" in second.text and "typed" not in second.text


async def test_the_sessions_own_answers_stay_out_and_a_cron_post_comes(released):
    session = released("whole")
    answer = session.post(ours("the answer"))
    session.post(ours("nightly job failed"))
    assert shown(await session.read(session_posts=[answer["ts"]])) == [("new", "nightly job failed")]


async def test_a_plain_card_that_changed_with_no_edit_time_is_reported(released):
    session = released("whole")
    session.messages[0]["attachments"][0]["text"] = "resolved"
    assert "> resolved" in (await session.read()).text


async def test_a_cursor_that_0_2_0_wrote_goes_on(follow):
    stored = json.loads((Path(__file__).parent / "released" / "cursor-0.2.0.json").read_bytes())
    session = follow(said("unused"))
    session.thread, session.cursor = tuple(stored["cursor"]["thread"].split(":")), stored["cursor"]
    session.slack.threads[session.thread] = stored["messages"]
    assert (await session.read()).text == ""
    session.cursor = stored["cursor"]
    session.messages[1]["text"] = "other words"
    session.post(said("after the upgrade"))
    assert shown(await session.read()) == [("edited", "other words"), ("new", "after the upgrade")]
