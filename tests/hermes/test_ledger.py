"""The thread records, and the proof that a turn arrived."""

import asyncio
import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from slack_context import read_thread
from slack_context.hermes.doctor.trace import trace_thread
from slack_context.hermes.gateway import beacon, session_posts
from slack_context.hermes.gateway.briefer import Briefer, proof_line
from slack_context.hermes.gateway.briefing import Briefing
from slack_context.hermes.gateway.events import MessageId
from slack_context.hermes.gateway.host import StoredSessions
from slack_context.hermes.gateway.ledger import FORMAT, Checkpoint, Ledger, Record, Session
from slack_context.hermes.gateway.threads import Arrival, ThreadState
from slack_context.hermes.gateway.transcript import arrived, user_lines
from slack_context.payload import digest

from ..support.messages import said

RELEASED = Path(__file__).with_name("released")
(RECORD,) = RELEASED.glob("C*.json")
STORED = json.loads((RELEASED / "session.json").read_bytes())
SESSION = Session("one", "monday", digest(""))


@pytest.fixture
def home(tmp_path):
    """As version 0.1.0 left it, after three turns in one thread."""
    (tmp_path / "slack-context" / "threads").mkdir(parents=True)
    shutil.copy(RECORD, tmp_path / "slack-context" / "threads")
    with closing(sqlite3.connect(tmp_path / "state.db")) as database, database:
        for table in ("sessions", "messages"):
            columns = list(STORED[table][0])
            database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            database.executemany(f"INSERT INTO {table} VALUES (:{', :'.join(columns)})", STORED[table])
    return tmp_path


def test_a_released_record_migrates_with_its_cursors_untouched(home):
    old, ledger = json.loads(RECORD.read_bytes()), Ledger(home)
    ledger.update(RECORD.stem, lambda record: None)
    new = json.loads((home / "slack-context" / "threads" / RECORD.name).read_bytes())
    assert (old["format"], new["format"]) == (1, FORMAT)
    record = ledger.load(RECORD.stem)
    assert [turn.cursor for turn in record.checkpoints] == [turn["cursor"] for turn in old["turns"]]
    assert record.sessions == old["sessions"]
    assert Ledger.key(*RECORD.stem.split("-")[:2], "xoxb-1-1") == RECORD.stem


@pytest.mark.parametrize("kept", range(4))
def test_a_released_record_still_proves_its_turns(home, kept):
    turns = Ledger(home).load(RECORD.stem).checkpoints
    history = [row for row in STORED["messages"] if row["role"] == "user"][:kept]
    assert arrived(turns, turns[0].session, user_lines(history), lambda: ([], history)) == turns[:kept]


def test_a_released_session_keeps_its_answers_and_is_shown_others_posts_from_the_upgrade_on(home):
    is_from_session = session_posts.recogniser(Ledger(home), RECORD.stem)
    assert is_from_session({"ts": f"{session_posts.WATCHED_SINCE - 1:.6f}"})
    assert not is_from_session({"ts": f"{session_posts.WATCHED_SINCE + 1:.6f}"})


def test_trace_reads_a_released_session(home):
    (session,) = trace_thread(home, RECORD.stem.split("-")[1])["sessions"]
    assert [(turn["outcome"], turn["by"]) for turn in session["turns"]] == [
        ("delivered", "slack-context"),
        ("delivered", "slack-context"),
        ("unknown", None),
    ]


@pytest.mark.parametrize("damage", [b"", b'{"format": 1, "turns": [3]}', b"\xff\xfe{", b'{"format": 99}'])
def test_a_damaged_record_is_empty(home, damage):
    (home / "slack-context" / "threads" / RECORD.name).write_bytes(damage)
    assert Ledger(home).load(RECORD.stem) == Record()


def test_without_a_state_folder_records_stay_in_memory_and_the_beacon_moves(tmp_path):
    (tmp_path / "slack-context").write_text("a file is in the way")
    errors = []
    ledger = Ledger(tmp_path, errors.append)
    ledger.update("thread", lambda record: record.sessions.append("one"))
    assert (ledger.load("thread").sessions, len(errors)) == (["one"], 1)
    beacon.announce(tmp_path, "plugin", {}, {"problem": "remedy"})
    assert beacon.announcement(tmp_path, os.getpid())["warnings"] == {"problem": "remedy"}
    assert beacon.announcement(tmp_path, 0) == {}


def asked(text, time):
    return {"role": "user", "content": f"[Mira] {text}", "timestamp": time}


@pytest.mark.parametrize("has_arrived", [True, False])
@pytest.mark.parametrize("first_asking", ["erased", "kept", "copied"])
def test_after_compression_only_the_turns_own_row_is_proof(first_asking, has_arrived):
    turn = Checkpoint(SESSION, digest("go on"), 2, {}, "2.0", received_at=200)
    rows = [asked("go on", 100)] * ["erased", "kept", "copied"].index(first_asking) + [asked("other", 150)]
    rows += [asked("go on", 200)] * has_arrived
    compressed = SESSION._replace(summary="new")
    assert arrived([turn], compressed, user_lines(rows), lambda: (["one"], rows)) == [turn] * has_arrived


def test_rows_from_before_an_earlier_compression_are_no_proof():
    turn = Checkpoint(SESSION, digest("go on"), 1, {}, "2.0", received_at=200)
    history = [asked("other", 150)]
    assert (
        arrived([turn], SESSION, user_lines(history), lambda: (["one"], [asked("go on", 100), *history]))
        == []
    )


def test_a_line_that_every_frame_has_is_not_chosen_as_proof():
    assert proof_line("opening\nnews\nend", user_lines([asked("opening\nend", 1)])) == digest("news")


def question(message, received_at, handed_over_at=None):
    flags = {"command": None, "is_authorised": True, "had_session": False, "is_behind_a_turn": False}
    ids = MessageId("T", "C", message["ts"])
    arrival = Arrival(ids, message, None, None, ThreadState(), "thread", received_at, **flags)
    arrival.handed_over_at = handed_over_at or received_at
    return arrival


def beside(arrival, waiting, started=()):
    arrival.thread.waiting.update({other.id: other for other in waiting})
    arrival.thread.started.update({other.id: "thread" for other in started})
    return arrival


@pytest.fixture
def briefer(tmp_path):
    hermes = SimpleNamespace(session=lambda source: None, stored=StoredSessions(None))
    return Briefer(hermes, Ledger(tmp_path))


@pytest.mark.parametrize(
    ("received_at", "handed_over_at", "is_starting", "is_awaited"),
    [(11, 11, False, True), (9, 11, False, True), (9, 9, True, True), (9, 9, False, False)],
    ids=["came later", "was queued later", "is being set up", "may have been dropped"],
)
def test_an_overtaken_question_is_left_to_its_own_turn(
    briefer, received_at, handed_over_at, is_starting, is_awaited
):
    first = question({"ts": "1.0"}, received_at, handed_over_at)
    plan = briefer.plan(beside(question({"ts": "2.0"}, 10), [first], [first] * is_starting), "second", [])
    assert plan.request.also_answering == [first.message] * is_awaited


async def test_that_questions_own_turn_goes_on_from_the_last_cursor(briefer):
    second, first = question({"ts": "2.0"}, 10), question({"ts": "1.0"}, 11)
    plan = briefer.plan(beside(second, [first]), "second", [])
    await briefer.record(second, plan, Briefing("delivered", "frame", {"cursor": 1}), "second")
    assert briefer.plan(first, "first", [asked("frame", 10)]).request.since == {"cursor": 1}


async def test_if_hermes_then_drops_that_question_it_alone_is_shown(briefer, slack, client):
    thread = slack.thread(said("the root"))
    first, second, third = (
        question(slack.post(*thread, said(words)), received_at)
        for words, received_at in (("first", 11), ("second", 10), ("third", 12))
    )

    async def take_turn(arrival, history, waiting):
        plan = briefer.plan(beside(arrival, waiting), arrival.message["text"], history)
        options = {"since": plan.request.since, "also_answering": plan.request.also_answering}
        context = await read_thread(client, *thread, trigger=arrival.message, **options)
        await briefer.record(arrival, plan, Briefing.from_context(context, []), arrival.message["text"])
        history.append(asked(context.text, arrival.received_at))
        return [message.text for message in context.messages]

    history = []
    assert await take_turn(second, history, [first]) == ["the root"]
    assert await take_turn(third, history, [first]) == ["first"]
    assert await take_turn(question(slack.post(*thread, said("fourth")), 13), history, [first]) == []


async def test_a_post_that_is_cancelled_on_its_way_is_known_by_its_text(tmp_path, slack, client):
    ledger, (channel, thread_ts) = Ledger(tmp_path), slack.thread(said("the root"))
    session_posts.watch()
    slack.latency = 1
    with session_posts.unmarked(), pytest.raises(TimeoutError):
        session_posts.mark(ledger, "thread")
        async with asyncio.timeout(0.05):
            await client.chat_postMessage(channel=channel, thread_ts=thread_ts, text="running a tool")
    is_from_session, ts = session_posts.recogniser(ledger, "thread"), f"{time.time():.6f}"
    assert is_from_session({"ts": ts, "text": "running a tool"})
    assert not is_from_session({"ts": ts, "text": "Backup failed"})
