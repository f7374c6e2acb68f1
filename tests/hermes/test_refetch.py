"""Every way in which a session can exist and still start empty, in channels and direct messages."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from slack_context.formats.quoting import FRAME_START
from slack_context.hermes.rehearsal.gateway import typed
from slack_context.hermes.rehearsal.slack import ASKER

from ..support.commands import failed_turn, run
from ..support.fakes import TOO_LONG
from ..support.messages import alarm, app

METRIC = "HTTPCode_Target_5XX_Count"


def answered_threads(gateway):
    """One in a channel and one in a direct message, each with the agent's answer."""
    slack = gateway.slack
    threads = [
        slack.thread(alarm(files=[slack.upload("graph.png")]), channel=slack.new_id(kind)) for kind in "CD"
    ]
    return [(thread, gateway.ask(*thread, "what broke?").answer) for thread in threads]


def assert_restored(gateway, threads, *, keeps_history=True):
    for thread, answer in threads:
        # Without a mention, to test the wake rule too. From 0.20 stock Hermes ignores such replies itself.
        prompt = gateway.ask(*thread, "still there?", mention=gateway.minor >= 20)
        assert prompt.text.count(METRIC) == prompt.conversation.count(METRIC) == 1
        assert answer in prompt.text
        assert len(prompt.images) == 1
        later = gateway.ask(*thread, "thanks")
        assert later.conversation.count(METRIC) == 1
        assert (FRAME_START not in later.text) == keeps_history


def edit_sessions(gateway, change, threads):
    """While the gateway is stopped. Later versions keep the entries in two places."""
    path = gateway.home / "sessions" / "sessions.json"
    entries = json.loads(path.read_text())
    keys = [key for key in entries for channel, _ in threads if channel in key]
    for key in keys:
        entries[key].update(change)
        sql(
            gateway,
            "UPDATE gateway_routing SET entry_json = ? WHERE session_key = ?",
            json.dumps(entries[key]),
            key,
        )
    path.write_text(json.dumps(entries))
    return keys


def sql(gateway, statement, *values):
    with closing(sqlite3.connect(gateway.home / "state.db", timeout=10)) as database, database:
        table = statement.split()[1]
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone():
            database.execute(statement, values)


def stopped_cleanly(gateway):
    (gateway.home / ".clean_shutdown").touch()


@pytest.mark.slow
@pytest.mark.usually_on("0.19", "0.22-rebuilt")
def test_restarts_keep_what_is_held_and_a_suspension_restores_it(target, new_gateway):
    gateway = new_gateway(*target)
    with gateway:
        threads = answered_threads(gateway)
    stopped_cleanly(gateway)
    with gateway:
        for thread, _ in threads:
            gateway.slack.post(*thread, app("Rolled back to v3"))
            prompt = gateway.ask(*thread, "after the restart", mention=False)
            assert "Rolled back to v3" in prompt.text
            assert prompt.conversation.count(METRIC) == 1
    keys = edit_sessions(gateway, {}, [thread for thread, _ in threads])
    (gateway.home / ".restart_failure_counts").write_text(json.dumps(dict.fromkeys(keys, 3)))
    with gateway:
        trace = ["trace", threads[0][0][1]]
        assert "suspended" in run(*trace, env={"HERMES_HOME": gateway.home}).stdout
        assert_restored(gateway, threads)
        sessions = json.loads(run(*trace, "--json", env={"HERMES_HOME": gateway.home}).stdout)["sessions"]
    assert [[turn["context"] for turn in session["turns"]] for session in sessions] == [
        [True, True],
        [True, False],
    ]


@pytest.mark.exhaustive
def test_an_expired_session_gets_the_thread_again(target, new_gateway):
    gateway = new_gateway(*target, session_reset={"mode": "both", "idle_minutes": 7 * 24 * 60, "at_hour": 4})
    if gateway.minor > 20:
        pytest.skip("this Hermes does not expire sessions")
    days_ago = {days: (datetime.now() - timedelta(days)).isoformat() for days in (2, 30)}
    expiries = {"idle": {"updated_at": days_ago[30]}, "daily": {"updated_at": days_ago[2]}}
    if gateway.minor >= 18:
        expiries["stale resume"] = {"resume_pending": True, "last_resume_marked_at": days_ago[2]}
    with gateway:
        threads = {name: answered_threads(gateway) for name in expiries}
    stopped_cleanly(gateway)
    for name, change in expiries.items():
        edit_sessions(gateway, change, [thread for thread, _ in threads[name]])
    with gateway:
        for name in expiries:
            assert_restored(gateway, threads[name])


@pytest.mark.slow
def test_a_session_ended_in_the_database_gets_the_thread_again(gateway):
    if gateway.minor < 18:
        pytest.skip("this Hermes ignores an ended row")
    threads = answered_threads(gateway)
    for (channel, _), _ in threads:
        sql(
            gateway,
            "UPDATE sessions SET ended_at = ?, end_reason = 'session_reset' WHERE chat_id = ?",
            time.time(),
            channel,
        )
    # Stock 0.18 goes on writing to the ended session, so every turn starts empty.
    assert_restored(gateway, threads, keeps_history=gateway.minor != 18)


@pytest.mark.slow
def test_after_compression_is_exhausted_the_session_has_the_thread_once(gateway):
    threads = answered_threads(gateway)
    gateway.model.refusal = TOO_LONG
    for thread, _ in threads:
        failed_turn(gateway, thread, "one too many")
    gateway.model.refusal = None
    if gateway.minor not in (18, 19):
        assert_restored(gateway, threads)
        return
    # These two lose the flag that causes the reset, so their sessions keep the thread.
    for thread, answer in threads:
        prompt = gateway.ask(*thread, "still there?")
        assert (prompt.conversation.count(METRIC), prompt.conversation.count(answer)) == (1, 1)
        assert FRAME_START not in prompt.text


def test_after_new_the_thread_comes_again_without_our_answers(gateway):
    for thread, answer in answered_threads(gateway):
        gateway.command(*thread, "new")
        gateway.command(*thread, "status")
        prompt = gateway.ask(*thread, "what broke?", mention=False)
        assert prompt.conversation.count(METRIC) == 1
        assert answer not in prompt.conversation


@pytest.mark.slow
def test_asking_the_same_again_after_a_reset_is_no_proof_of_history(gateway):
    ((thread, _), _) = answered_threads(gateway)
    gateway.ask(*thread, "any update?")
    gateway.command(*thread, "new")
    assert METRIC in gateway.ask(*thread, "any update?").text


@pytest.mark.slow
def test_a_session_made_by_a_command_gets_the_thread(gateway):
    for kind, command in (("C", "<@U0HERMES001> /status"), ("D", "!status")):
        thread = gateway.slack.thread(alarm(), channel=gateway.slack.new_id(kind))
        earlier, sent = len(gateway.model.prompts), gateway.send(*thread, typed(ASKER, command))
        gateway.wait_for_reply(*thread, "", after=sent["ts"])
        assert len(gateway.model.prompts) == earlier
        assert METRIC in gateway.ask(*thread, "what broke?", mention=False).text
