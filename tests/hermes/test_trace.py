"""`trace`, on what real gateways stored."""

import json
import sqlite3
from contextlib import closing

import pytest

from slack_context.hermes.doctor.trace import describe, trace_thread

from ..support.commands import run
from ..support.fakes import error
from ..support.messages import alarm, said
from ..support.releases import release


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_trace_lists_sessions_resets_and_what_each_turn_got(gateway):
    channel, thread_ts = thread = gateway.slack.thread(
        alarm(files=[gateway.slack.upload("a.png")]), said("a remark")
    )
    first = gateway.ask(*thread, "what broke?")
    gateway.ask(*thread, "and now?")
    gateway.command(*thread, "new")
    gateway.slack.faults["conversations.replies"] += [error("missing_scope") for _ in range(4)]
    gateway.ask(*thread, "again")
    link = f"https://example.slack.com/archives/{channel}/p1773300793100481?thread_ts={thread_ts}"
    result = run("trace", link, "--json", "--hermes", gateway.root, env={"HERMES_HOME": gateway.home})
    old, new = json.loads(result.stdout)["sessions"]
    frame = first.text[first.text.index("[Thread context") : first.text.index("\n\n[New message]")]
    assert [(t["outcome"], t["characters"], t["messages"], t["images"]) for t in old["turns"]] == [
        ("delivered", len(frame), 2, 1),
        ("nothing new", 0, 0, 0),
    ]
    assert [turn["outcome"] for turn in new["turns"]] == ["failed"]
    assert old["state"].endswith(
        ": closed, for a reason that is unknown" if gateway.minor == 18 else ": reset"
    )
    assert new["state"] == "current"
    assert "missing_scope" in new["turns"][0]["notes"][0]
    assert "remark" not in result.stdout
    described = describe(json.loads(result.stdout))
    assert all(words in described for words in ("context delivered", "nothing was new", "the read failed"))
    assert "unknown" in describe(
        trace_thread(gateway.scratch, "1700000000.000001", gateway.home / "checkout")
    )


@pytest.mark.slow
def test_trace_writes_nothing_and_names_bad_input(new_gateway):
    with new_gateway(release("0.19"), "stock") as gateway:
        thread = gateway.slack.thread(said("hello"))
        gateway.ask(*thread, "what was said?")
    environment = {"HERMES_HOME": gateway.home}
    assert "delivered by stock Hermes" in run("trace", thread[1], env=environment).stdout
    with closing(sqlite3.connect(gateway.home / "state.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    before = snapshot(gateway.home)
    assert "delivered by stock Hermes" in run("trace", thread[1], env=environment).stdout
    assert snapshot(gateway.home) == before
    assert "not a link" in run("trace", "yesterday", env=environment).stderr
    assert "no state.db" in run("trace", thread[1], env={"HERMES_HOME": gateway.scratch}).stderr
