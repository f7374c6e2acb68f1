"""The workspace in memory, as a user's tests would use it. Any connection fails these tests."""

import json
import random
import socket
import subprocess
import sys

import pytest
from slack_bolt import App, BoltRequest
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from slack_sdk.errors import SlackApiError

from slack_context import Audience, ThreadReader, read_chat, read_thread, sync
from slack_context.bolt import ThreadContextMiddleware
from slack_context.cli.payloads.anonymise import anonymise
from slack_context.data import ALARM_THREAD, GRAPH, alarm_thread
from slack_context.formats.parts import ANTHROPIC
from slack_context.frameworks.turn_tool import TurnTool
from slack_context.testing import Workspace

from ..support.messages import FIXTURES


@pytest.fixture
def slack(monkeypatch):
    attempts = []
    for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect")):
        monkeypatch.setattr(owner, name, lambda *arguments, **_: attempts.append(arguments))
    yield Workspace()
    assert attempts == []


@pytest.fixture
def event(slack):
    thread = slack.load(ALARM_THREAD, files={"orders-5xx.png": GRAPH})
    return slack.ask(*thread, "what broke?", user=slack.add_person("Kenji"))


async def test_both_readers_see_the_alarms_graph(slack, event):
    thread = event["channel"], event["thread_ts"]
    chat = await read_chat(slack, *thread, trigger=event)
    assert [media.data for media in chat.media] == [GRAPH] and "Alarm State: ALARM" in str(chat)
    for client in (slack, slack.blocking_client):
        assert sync.read_chat(client, *thread, trigger=event) == chat


async def test_an_async_app_reads_answers_and_gives_a_framework_its_tool(slack, event):
    app = AsyncApp(token="xoxb-any", signing_secret="-", process_before_response=True)
    app.use(ThreadContextMiddleware())

    @app.event("app_mention")
    async def answer(read_chat, call_tool, say):
        chat = await read_chat()
        parts = await TurnTool(ANTHROPIC, call_tool, None, chat).answer({})
        await say(f"{len(chat.media)} {parts[-1]['type']}", thread_ts=event["thread_ts"])

    app.use(ThreadContextMiddleware(client=slack))
    await app.async_dispatch(AsyncBoltRequest(body=slack.envelope(event), mode="socket_mode"))
    assert slack.threads[event["channel"], event["thread_ts"]][-1]["text"] == "1 image"


def test_a_blocking_app_reads_and_streams_its_answer(slack, event):
    app = App(client=slack.blocking_client, signing_secret="-", process_before_response=True)
    app.use(ThreadContextMiddleware(client=slack))

    @app.event("app_mention")
    def answer(read_chat, say_stream):
        stream = say_stream(buffer_size=1)
        stream.append(markdown_text="I see ")
        stream.stop(markdown_text=read_chat().media[0].name)

    app.dispatch(BoltRequest(body=slack.envelope(event), mode="socket_mode"))
    assert slack.threads[event["channel"], event["thread_ts"]][-1]["text"] == "I see orders-5xx.png"


def test_one_app_can_be_tested_on_one_workspace_after_another(slack):
    app = App(
        token="xoxb-any", token_verification_enabled=False, signing_secret="-", process_before_response=True
    )
    app.use(ThreadContextMiddleware())
    app.event("app_mention")(lambda read_chat, say: say(read_chat().messages[0].text))
    for workspace, words in ((slack, "first"), (Workspace(), "second")):
        app.use(ThreadContextMiddleware(client=workspace))
        mira = workspace.add_person("Mira")
        event = workspace.ask(*workspace.thread({"user": mira, "text": words}), "what?", user=mira)
        app.dispatch(BoltRequest(body=workspace.envelope(event), mode="socket_mode"))
        assert workspace.calls[-1].params["text"] == words


async def test_the_access_rule_runs_on_its_people_and_channels(slack):
    mira, guest = slack.add_person("Mira"), slack.add_person("Gus", guest=True)
    places = {
        "public": slack.add_channel("alerts"),
        "private": slack.add_channel("pay", private=True),
        "not joined": slack.add_channel("random", is_member=False),
    }
    for channel in places.values():
        slack.post(channel, None, {"user": mira, "text": "the words"})

    async def readable(channel, asker):
        reader, audience = ThreadReader(slack), Audience(channel, [asker])
        results = {name: await reader.call_tool({"target": to}, audience) for name, to in places.items()}
        return [name for name, result in results.items() if "the words" in result.text]

    assert await readable(slack.add_channel("help"), mira) == ["public"]
    assert await readable(slack.add_dm(mira), mira) == ["public"]
    assert await readable(slack.add_dm(guest), guest) == []
    assert await readable(slack.add_channel("vendors", members=[mira, guest]), mira) == []
    assert "channel_not_found" in (await read_thread(slack, "C0MISTYPED1", None)).failure


async def test_every_fixture_loads_and_each_of_its_images_arrives(slack):
    with_images = 0
    for path in FIXTURES.glob("*.json"):
        context = await read_thread(slack, *slack.load(path))
        files = [file for message in context.messages for file in message.files]
        images = [file for file in files if not file.id or file.name.endswith(".png")]
        assert (path.name, context.failure, [f.problem for f in images if f.problem]) == (path.name, "", [])
        with_images += bool(context.media)
    assert with_images >= 5


async def test_a_recording_keeps_its_thread_and_its_picture(slack, tmp_path):
    thread = alarm_thread()
    (tmp_path / "alarm.json").write_text(
        json.dumps(anonymise("C0ALERTS001", thread["names"], thread["messages"]))
    )
    context = await read_thread(slack, *slack.load(tmp_path / "alarm.json"))
    assert [media.is_image for media in context.media] == [True] and len(context.messages) == 4


@pytest.mark.parametrize(
    "source",
    [
        {"image_url": "https://graphs.example.com/g.png"},
        {"slack_file": {"id": "F0GRAPH0001"}},
        {"slack_file": {"url": "https://files.slack.com/files-pri/T0EXAMPLE01-F0GRAPH0001/g.png"}},
    ],
)
async def test_an_image_block_gets_a_picture_however_it_names_its_image(slack, tmp_path, source):
    alert = {"bot_id": "B1", "blocks": [{"type": "image", "alt_text": "graph", **source}]}
    (tmp_path / "alert.json").write_text(json.dumps(alert))
    context = await read_thread(slack, *slack.load(tmp_path / "alert.json"))
    assert [media.is_image for media in context.media] == [True], context.text


@pytest.mark.parametrize("content", ["{", "[]", '{"format": 2, "messages": []}'])
def test_a_file_that_cannot_be_loaded_is_named(slack, tmp_path, content):
    (tmp_path / "bad.json").write_text(content)
    with pytest.raises(ValueError, match=r"bad\.json: "):
        slack.load(tmp_path / "bad.json")


@pytest.mark.parametrize("seed", range(10))
async def test_the_pages_of_a_history_hold_each_top_level_message_once(slack, seed):
    chance, channel, roots, top_level = random.Random(seed), slack.add_channel("a"), [], []
    for second in range(100, 160):
        root, fields = (
            chance.choice([None, *roots[-2:]]),
            chance.choice([{}, {"subtype": "thread_broadcast"}]),
        )
        ts = slack.post(channel, root, {"ts": f"{second}.000000", **(fields if root else {})})["ts"]
        roots += [ts] * (not root)
        top_level += [ts] * bool(fields or not root)
    bounds = chance.choice([{}, {"oldest": "120.000000"}, {"oldest": "110.000000", "latest": "150.000000"}])
    found, cursor = [], None
    while cursor != "":
        page = await slack.conversations_history(channel=channel, limit=7, cursor=cursor, **bounds)
        found += [message["ts"] for message in page["messages"]]
        cursor = page["response_metadata"]["next_cursor"]
    assert sorted(found) == [
        ts for ts in top_level if bounds.get("oldest", "") < ts < bounds.get("latest", "9")
    ]


async def test_an_optional_scope_must_be_granted(slack):
    channel = slack.add_channel("a")
    slack.post(channel, None, {"text": "the runbook", "pinned_to": [channel]})
    with pytest.raises(SlackApiError, match="missing_scope"):
        await slack.pins_list(channel=channel)
    slack.scopes += ",pins:read"
    assert [pin["message"]["text"] for pin in (await slack.pins_list(channel=channel))["items"]] == [
        "the runbook"
    ]


def test_it_needs_none_of_the_extras():
    code = "import sys; from slack_context.testing import Workspace; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"cryptography", "psutil", "pytest", "slack_bolt"}.isdisjoint(loaded)
