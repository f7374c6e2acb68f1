"""The search index in a gateway, and what the asker has open."""

import stat

import pytest

from slack_context.access import REFUSED
from slack_context.hermes.gateway.config import read_settings
from slack_context.hermes.gateway.readers import Readers
from slack_context.hermes.gateway.storage import index_folder
from slack_context.hermes.rehearsal.gateway import typed
from slack_context.hermes.rehearsal.slack import ASKER
from slack_context.hermes.setup import plugin

from ..support.access import stage_place
from ..support.messages import TOMAS, said


def words_on_disk(home):
    return b"".join(path.read_bytes() for path in index_folder(home).glob("*"))


@pytest.mark.exhaustive
def test_the_index_is_on_disk_fills_after_the_turn_and_hears_of_an_edit(new_gateway, target):
    with new_gateway(*target) as gateway:
        slack = gateway.slack
        channel = slack.add_channel("ops")
        threads = [slack.thread(said("a root"), said(f"fix{n}", TOMAS), channel=channel) for n in range(38)]
        here = slack.thread(said("hello"))

        def search(words):
            return gateway.ask(*here, "find it", reads=[{"target": channel, "search": words}]).result_texts[0]

        assert "> fix0" not in search("fix0")
        gateway.wait_for(lambda: b"fix0" in words_on_disk(gateway.home), "the oldest thread", 40)
        assert stat.S_IMODE(index_folder(gateway.home).stat().st_mode) == 0o700
        # An edit changes none of the numbers by which a search knows that a thread has changed.
        reply = slack.threads[threads[20]][1]
        reply |= said("drain the queue", TOMAS)
        change = {"type": "message", "subtype": "message_changed", "channel": channel, "message": reply}
        slack.send_event(change | {"ts": reply["ts"], "channel_type": "channel"})
        gateway.settle(0.3)
        assert "drain the queue" in search("queue")


def test_the_setting_and_uninstall_each_remove_the_index(tmp_path, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(tmp_path))
    for remove in (
        lambda: Readers(read_settings({"thread_context_index_on_disk": False})[0], offers_tool=True),
        lambda: plugin.uninstall(tmp_path),
    ):
        index_folder(tmp_path).mkdir(parents=True)
        Readers(read_settings({})[0], offers_tool=True)
        assert index_folder(tmp_path).exists()
        remove()
        assert not index_folder(tmp_path).exists()


@pytest.mark.usually_on("0.19", "0.22")
def test_what_the_asker_has_open_is_told_once_and_again_when_it_changes(gateway):
    slack = gateway.slack
    deploys, private = slack.add_channel("deploys"), slack.add_channel("layoffs", private=True)
    there = slack.thread(said("v7 is out", TOMAS), said("and rolled back", TOMAS), channel=deploys)
    thread = slack.thread(said("hi"), channel=stage_place(slack, "own DM", ASKER))

    def open_in_pane(kind, channel):
        pane = {"user_id": ASKER, "channel_id": thread[0], "thread_ts": thread[1]}
        slack.send_event({"type": kind, "assistant_thread": pane | {"context": {"channel_id": channel}}})
        gateway.settle()

    open_in_pane("assistant_thread_started", deploys)
    assert f"#deploys ({deploys})" in gateway.ask(*thread, "summarise this").text
    assert deploys not in gateway.ask(*thread, "shorter").text
    open_in_pane("assistant_thread_context_changed", private)
    text = gateway.ask(*thread, "and this?").text
    assert ("layoffs" in text, REFUSED in text) == (False, True)

    value = {"channel_id": deploys, "message_ts": there[1]}
    in_agent_view = {"app_context": {"entities": [{"type": "slack#/types/message_context", "value": value}]}}
    dm, earlier = stage_place(slack, "own DM", ASKER), len(gateway.model.prompts)
    gateway.send(dm, None, typed(ASKER, "what happened here?") | in_agent_view)
    prompt = gateway.prompt_with("what happened here?", earlier)
    gateway.wait_for_reply(dm, None, prompt.answer)
    assert [prompt.text.count(words) for words in ("and rolled back", "Slack app context")] == [1, 0]
