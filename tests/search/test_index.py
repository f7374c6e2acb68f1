"""The index only makes searches quicker. Slack and the access rule have the last word."""

import asyncio
import contextlib
import random
import shutil
import sqlite3
import stat
import subprocess
import sys

import pytest

from slack_context import Audience
from slack_context.hermes.rehearsal.slack import HOME_TEAM
from slack_context.search import index, indexes
from slack_context.search.indexes import now

from .conftest import HISTORY, REPLIES


def edit(message, text):
    message["text"] = text
    del message["blocks"]


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.glob("*"))


@pytest.fixture
def folder(office, tmp_path):
    office.new_reader(index_folder=tmp_path / "index")
    return tmp_path / "index"


async def test_nothing_is_read_until_someone_searches_and_then_all_of_it(office):
    office.hurry()
    root, _ = office.thread("oldest", "the needle")
    office.chatter(80)
    await office.reader.read(office.channel, root["ts"])
    await office.settled()
    assert (office.slack.count(REPLIES), office.slack.count(HISTORY)) == (1, 0)
    await office.fill()
    context = await office.search("needle")
    assert "the needle" in context.text and "Searched 162 messages" in context.text
    assert [note.reason for note in context.left_out] == ["unchecked"]


async def test_background_reading_stays_within_its_share_and_stops_at_close(office):
    office.chatter(200)
    office.hurry()
    await office.search("needle")
    await asyncio.sleep(0.05)
    assert office.slack.count(REPLIES) == 35
    await office.reader.close()
    office.lift_limits()
    await office.settled()
    assert office.slack.count(REPLIES) == 35


async def test_background_reading_ends_although_a_thread_always_fails(office, monkeypatch):
    broken, _ = office.thread("root", "reply")
    office.chatter(50)
    replies, failure = office.slack.replies, {"ok": False, "error": "access_denied"}
    monkeypatch.setattr(office.slack, "replies", lambda p: failure if p["ts"] == broken["ts"] else replies(p))
    await office.fill()
    assert "the replies of 1 thread." in (await office.search("needle")).text


async def test_a_kept_reader_goes_on_filling_on_its_next_event_loop(office):
    office.thread("oldest", "the needle")
    office.chatter(120)
    await asyncio.to_thread(asyncio.run, office.search("needle"))
    await office.fill()
    assert await office.matches("needle") == ["the needle"] and office.slack.count(REPLIES) == 1


@pytest.mark.parametrize("place", ["reply", "root", "alone"])
@pytest.mark.parametrize("change", ["edited", "deleted"])
async def test_a_password_that_was_removed_never_comes_back(office, place, change):
    texts = {
        "reply": ["login", "it is hunter2"],
        "root": ["it is hunter2", "thanks"],
        "alone": ["it is hunter2"],
    }
    thread = office.thread(*texts[place])
    for _ in range(1_000):
        office.post({"user": office.tomas, "text": "later"})
    await office.fill()
    key = office.channel, thread[0]["ts"]
    if change == "edited":
        edit(thread[place == "reply"], "it is in the vault")
    elif place == "reply":
        office.slack.threads[key].pop()
    else:
        del office.slack.threads[key]
    context = await office.search("hunter2")
    assert "hunter2" not in context.text and "None of those matches" in context.text


async def test_an_old_threads_changes_arrive_by_event_or_in_the_background(office, monkeypatch):
    root, reply = office.thread("old", "first")
    for _ in range(1_000):
        office.post({"user": office.tomas, "text": "later"})
    await office.fill()
    edit(reply, "alpha")
    office.reader.note_event(
        {"type": "message", "subtype": "message_changed", "channel": office.channel, "message": reply}
    )
    assert await office.matches("alpha") == ["alpha"]
    office.reader.note_event(office.post("beta", root["ts"]) | {"channel": office.channel})
    assert await office.matches("beta") == ["beta"]
    await office.reader._indexes._filler.stop()
    office.post("gamma", root["ts"])
    later = now() + 3_600_000_000
    monkeypatch.setattr(indexes.time, "time", lambda: later / 1e6)
    office.hurry()
    assert "in threads begun before" in (await office.search("gamma")).text
    await office.settled()
    assert await office.matches("gamma") == ["gamma"]


@pytest.mark.parametrize(
    "event", [None, [], {}, {"type": "channel_left", "channel": "*"}, {"type": "message", "message": 1}]
)
async def test_an_odd_event_does_nothing(office, folder, event):
    office.post("needle")
    await office.search("needle")
    office.reader.note_event(event)
    assert b"needle" in on_disk(folder)


@pytest.mark.parametrize("seed", range(3))
async def test_after_any_changes_a_search_finds_exactly_what_is_there(office, seed):
    chance, words = random.Random(seed), [f"word{n}" for n in range(12)]
    office.lift_limits()
    for _ in range(25):
        threads = list(office.slack.threads.values())
        thread, word = chance.choice(threads or [None]), chance.choice(words)
        match chance.choice(["root", "root", "reply", "reply", "edit", "delete"]) if thread else "root":
            case "root":
                office.post(word)
            case "reply":
                office.post(word, thread[0]["ts"])
            case "edit":
                (message := chance.choice(thread)).update(text=word, blocks=[])
                office.reader.note_event({"type": "message", "channel": office.channel, "message": message})
            case "delete" if len(thread) > 1:
                thread.pop()
        word = chance.choice(words)
        there = {m["ts"] for m in office.slack.threads.in_channel(office.channel) if m["text"] == word}
        assert {m.ts for m in (await office.search(word)).messages if m.is_match} == there


async def test_a_channel_that_may_not_be_read_looks_like_one_that_does_not_exist(office, folder):
    other = office.slack.add_channel("plans")
    office.post("merger", channel=other)
    await office.fill(other)
    office.slack.conversations[other]["is_private"] = True
    office.slack.conversations["C0NOSUCH"] = None
    refused, missing = [(await office.search("merger", target)).text for target in (other, "C0NOSUCH")]
    assert refused == missing and "may not be read" in refused
    assert on_disk(folder) == b""


async def test_a_folder_outlives_the_reader_and_is_its_owners_alone(office, folder):
    office.thread("oldest", "the needle")
    office.chatter(50)
    await office.fill()
    office.new_reader(index_folder=folder)
    assert await office.matches("needle") == ["the needle"] and office.slack.count(REPLIES) == 1
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())] == [0o700, 0o600]


async def test_private_conversations_never_reach_the_disk(office, folder):
    group = office.slack.add_channel("group", is_mpim=True)
    for channel in (office.slack.add_channel("hr", private=True), office.slack.add_dm(office.mira), group):
        office.post("salary", channel=channel)
        assert await office.matches("salary", audience=Audience(channel, [office.mira])) == ["salary"]
    assert not folder.exists()


async def test_background_reading_writes_nothing_once_the_channel_is_private(office, folder):
    office.chatter(50)
    office.lift_limits()
    office.hurry()
    await office.search("anything")
    assert on_disk(folder)
    office.slack.conversations[office.channel]["is_private"] = True
    await office.settled()
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    ("event", "is_dropped"),
    [
        ({"type": "channel_left"}, True),
        ({"type": "message", "subtype": "channel_convert_to_private"}, True),
        ({"type": "member_left_channel", "user": HOME_TEAM.bot_user}, True),
        ({"type": "member_left_channel", "user": "U0SOMEONE"}, False),
    ],
)
async def test_an_event_drops_a_channel_even_before_this_readers_first_search(
    office, folder, event, is_dropped
):
    office.post("needle")
    await office.search("needle")
    office.new_reader(index_folder=folder).note_event(event | {"channel": office.channel})
    assert (b"needle" not in on_disk(folder)) == is_dropped


async def test_a_channel_that_the_bot_left_unnoticed_is_dropped_after_a_search_elsewhere(office, folder):
    other = office.slack.add_channel("plans")
    office.post("merger", channel=other)
    await office.search("merger", other)
    await office.reader.close()
    office.slack.conversations[other]["is_member"] = False
    office.chatter(20)
    office.new_reader(index_folder=folder)
    await office.fill()
    assert b"merger" not in on_disk(folder) and b"indeed" in on_disk(folder)


@pytest.mark.parametrize("harm", ["garbage", "cut short", "scrambled", "locked", "deleted", "unwritable"])
async def test_a_broken_index_costs_only_speed(office, folder, monkeypatch, harm):
    monkeypatch.setattr(index, "LOCK_SECONDS", 0.01)
    office.thread("root", "the needle")
    await office.fill()
    (path,) = folder.iterdir()
    content = path.read_bytes()
    with contextlib.closing(sqlite3.connect(path)) as db:
        damage = {
            "garbage": b"x" * 9_000,
            "cut short": content[:9_000],
            "scrambled": content[:4_096] + content[:4_095:-1],
        }
        if harm in damage:
            path.write_bytes(damage[harm])
        elif harm == "locked":
            db.execute("BEGIN EXCLUSIVE")
        else:
            shutil.rmtree(folder)
        if harm == "unwritable":
            folder.touch()
        for _ in range(2):
            assert await office.matches("needle") == ["the needle"]
    if harm not in ("locked", "unwritable"):
        assert b"needle" in on_disk(folder)


async def test_memory_is_bounded(office, monkeypatch):
    monkeypatch.setattr(indexes, "MAX_MEMORY_BYTES", 150_000)
    office.lift_limits()
    for number in range(8):
        office.post("needle", channel=(channel := office.slack.add_channel(f"c{number}")))
        assert await office.matches("needle", target=channel) == ["needle"]
    assert len(office.reader._indexes.channels) <= 4


WRITER = """
import sys
from pathlib import Path
from slack_context import Settings
from slack_context.search.index import ChannelIndex
index = ChannelIndex(Settings(), Path(sys.argv[1]))
for number in range(100):
    index.add([{"ts": f"{sys.argv[2]}.{number:06}", "text": "word"}])
"""


@pytest.mark.slow
def test_two_processes_share_a_file(tmp_path):
    path = tmp_path / "new" / "C1.index"
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, path, second]) for second in "12"]
    assert [writer.wait() for writer in writers] == [0, 0]
    with contextlib.closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT count(*) FROM words('word')").fetchone() == (200,)


PROGRAM = """
import sys
from slack_context import Audience
from slack_context.sync import ThreadReader
from slack_context.testing import Workspace
slack = Workspace()
mira, channel = slack.add_person("Mira"), slack.add_channel("alerts")
threads = [slack.thread(*[{"user": mira, "text": "hay"}] * 2, channel=channel) for _ in range(99)]
reader = ThreadReader(slack, index_folder=sys.argv[1])
reader.read(*threads[0])
assert "slack_context.search.index" not in sys.modules
assert "meanwhile" in reader.call_tool({"search": "needle"}, Audience(channel, [mira])).text
"""


@pytest.mark.slow
def test_a_turn_loads_no_index_and_a_search_keeps_no_process_alive(tmp_path):
    result = subprocess.run([sys.executable, "-c", PROGRAM, tmp_path], capture_output=True, timeout=50)
    assert (result.returncode, result.stderr) == (0, b"")
