"""The middleware and the examples, on real Bolt."""

import asyncio
import contextlib
import json
import queue
import re
import ssl
import subprocess
import sys

import pytest
from slack_bolt import App, Assistant, BoltRequest
from slack_bolt.async_app import AsyncApp, AsyncAssistant, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.context.assistant.thread_context_store.file import FileAssistantThreadContextStore
from slack_sdk import WebClient

from slack_context.bolt import ThreadContextMiddleware, readers
from slack_context.hermes.rehearsal.gateway import offline_environment, typed
from slack_context.hermes.rehearsal.script import stage_alarm_thread
from slack_context.hermes.rehearsal.server import certificate, wait_for
from slack_context.hermes.rehearsal.slack import ASKER, BOT_TOKEN, HOME_TEAM, Team

from .chat.test_roles import DM, STAND_IN, link_to
from .conftest import OTHER_TEAM
from .support.messages import REPOSITORY, TOMAS, alarm, app, ours, said
from .support.providers import Providers

TEA = [
    {"role": "user", "content": "name two teas"},
    {"role": "assistant", "content": "Sencha, Assam"},
    {"role": "user", "content": "the second one"},
]


@contextlib.contextmanager
def running(example, slack, scratch):
    with Providers() as providers:
        tokens = {"SLACK_BOT_TOKEN": BOT_TOKEN, "SLACK_APP_TOKEN": "xapp-rehearsal"}
        environment = offline_environment(slack, scratch) | tokens | providers.environment
        del environment["PYTHONDONTWRITEBYTECODE"]
        process = subprocess.Popen([sys.executable, REPOSITORY / "examples" / example], env=environment)
        try:
            wait_for(lambda: slack.sockets or process.poll(), "the example to connect")
            yield providers
        finally:
            process.kill()
            process.wait()


def test_the_assistant_example_holds_a_conversation_in_each_thread(slack, tmp_path):
    slack.scopes += ",assistant:write"

    def ask(thread_ts, words):
        question = slack.post(DM, thread_ts, said(words))
        slack.announce(DM, question)
        thread = slack.threads[DM, thread_ts or question["ts"]]
        wait_for(lambda: thread[-1].get("bot_id"), "its answer in the thread", 10)
        return question["ts"]

    with running("assistant.py", slack, tmp_path) as providers:
        ask(ask(None, "name two teas"), "the second one")
        ask(None, "what time is it?")
        ask(slack.thread(STAND_IN, channel=DM)[1], "in the older pane")
    assert [[message["content"] for message in request["messages"]] for request in providers.requests] == [
        ["name two teas"],
        ["name two teas", "Answer 1.", "the second one"],
        ["what time is it?"],
        ["in the older pane"],
    ]


def test_the_async_example_uses_the_tool_for_its_audience(slack, tmp_path):
    public, private = (slack.thread(said(words, TOMAS)) for words in ("the runbook", "salaries"))
    slack.conversations[private[0]] = {"is_private": True}
    with running("mention_with_tool.py", slack, tmp_path) as providers:
        providers.tool_calls = [json.dumps({"target": link_to(place)}) for place in (public, private)]
        thread = stage_alarm_thread(slack)
        slack.announce(thread[0], slack.post(*thread, typed(ASKER, "no mention, so nothing is fetched")))
        slack.announce(thread[0], slack.post(*thread, typed(ASKER, "<@U0HERMES001> what broke?")))
        wait_for(lambda: slack.count("chat.postMessage"), "its answer", 10)
    question, *_, allowed, _, refused = map(json.dumps, providers.requests[-1]["input"])
    assert "Alarm State: ALARM" in question and "input_image" in question
    assert "> the runbook" in allowed and "may not be read" in refused
    assert slack.threads[thread][-1]["text"] == "Answer 3."
    assert slack.count("conversations.replies", ts=thread[1]) == 1


def tea_question(slack, team=HOME_TEAM, *, flat=False):
    """Posts a conversation in a DM, and returns the request for its last message."""
    channel, thread_ts = (
        (slack.new_id("D"), None) if flat else slack.thread(STAND_IN, channel=slack.new_id("D"))
    )
    for message in (said("name two teas"), ours("Sencha, Assam", team), said("the second one")):
        posted = slack.post(channel, thread_ts, message)
    event = posted | {"channel": channel, "channel_type": "im"}
    return {"type": "event_callback", "team_id": team.id, "event": event}


class CopyableTls(ssl.SSLContext):
    """For a lazy listener Bolt copies the client, which a plain SSLContext does not allow."""

    def __deepcopy__(self, memo):
        return self


def trusting_the_fake():
    context = CopyableTls(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=certificate()[0])
    return context


def blocking_app(**options):
    client = WebClient(None if "authorize" in options else BOT_TOKEN, ssl=trusting_the_fake())
    client.proxy = None
    return App(client=client, signing_secret="unused", **options)


def authorized(team):
    return AuthorizeResult(
        enterprise_id=None, team_id=team.id, bot_token=team.token, bot_user_id=team.bot_user
    )


@pytest.mark.parametrize("is_lazy", [False, True])
@pytest.mark.parametrize("order", [1, -1], ids=["before the assistant", "after it"])
def test_a_blocking_assistant(slack, order, is_lazy):
    app, assistant, got = blocking_app(), Assistant(), queue.Queue()

    def listener(read_chat):
        got.put(read_chat().to_anthropic())

    assistant.user_message(lazy=[listener])(lambda: None) if is_lazy else assistant.user_message(listener)
    with ThreadContextMiddleware() as middleware:
        for item in [middleware, assistant][::order]:
            app.use(item)
        app.dispatch(BoltRequest(body=tea_question(slack), mode="socket_mode"))
        assert got.get(timeout=5) == TEA


@pytest.mark.parametrize("is_lazy", [False, True])
@pytest.mark.parametrize("order", [1, -1], ids=["before the assistant", "after it"])
async def test_an_async_assistant(slack, client, order, is_lazy):
    client.ssl = trusting_the_fake()
    app, assistant, got = AsyncApp(client=client, signing_secret="unused"), AsyncAssistant(), asyncio.Queue()

    async def listener(read_chat):
        await got.put((await read_chat()).to_anthropic())

    async def nothing():
        pass

    assistant.user_message(lazy=[listener])(nothing) if is_lazy else assistant.user_message(listener)
    async with ThreadContextMiddleware() as middleware:
        for item in [middleware, assistant][::order]:
            app.middleware(item)
        await app.async_dispatch(AsyncBoltRequest(body=tea_question(slack), mode="socket_mode"))
        assert await asyncio.wait_for(got.get(), 5) == TEA


def test_each_workspace_has_its_own_token_and_identity_and_a_dm_is_flat(slack, monkeypatch):
    monkeypatch.setattr(readers, "MAX_KEPT", 1)
    slack.teams.append(OTHER_TEAM)
    teams, got = {team.id: team for team in slack.teams}, []
    app = blocking_app(authorize=lambda team_id: authorized(teams[team_id]), process_before_response=True)
    app.use(ThreadContextMiddleware())
    app.event("message")(lambda read_chat: got.append(read_chat().to_openai()))
    order = [HOME_TEAM, HOME_TEAM, OTHER_TEAM, HOME_TEAM]
    for team in order:
        app.dispatch(BoltRequest(body=tea_question(slack, team, flat=True), mode="socket_mode"))
    assert got == [TEA] * 4
    assert [team for method, _, team in slack.calls if method == "conversations.history"] == order
    assert slack.count("auth.test") == 3


def test_a_token_that_rotates_during_a_read_does_not_break_it(slack):
    rotated = Team(token="xoxb-rotated")
    slack.teams.append(rotated)
    tokens, got = [rotated, HOME_TEAM], queue.Queue()
    app = blocking_app(authorize=lambda: authorized(tokens.pop()))
    app.use(ThreadContextMiddleware())
    app.event("message")(lambda read_chat: got.put(read_chat().to_openai()))
    slack.faults["conversations.replies"].append(0.3)
    app.dispatch(BoltRequest(body=tea_question(slack), mode="socket_mode"))
    wait_for(lambda: not slack.faults["conversations.replies"], "the first read to start")
    app.dispatch(BoltRequest(body=tea_question(slack), mode="socket_mode"))
    assert [got.get(timeout=5), got.get(timeout=5)] == [TEA, TEA]
    assert [team for method, _, team in slack.calls if method == "conversations.replies"] == [
        rotated,
        HOME_TEAM,
    ]


@pytest.mark.parametrize(("team_id", "is_read"), [(HOME_TEAM.id, True), ("T0ANOTHER01", False)])
def test_an_org_wide_token_reads_only_in_the_events_workspace(slack, team_id, is_read):
    answer = slack.answer
    slack.answer = lambda method, *more: (
        answer(method, *more) | {"is_enterprise_install": method == "auth.test"}
    )
    app, got = blocking_app(process_before_response=True), []
    link = link_to(slack.thread(said("the runbook", TOMAS)))
    app.use(ThreadContextMiddleware())
    app.event("message")(lambda call_tool: got.append(call_tool({"target": link}).text))
    org = {"authorizations": [{"enterprise_id": "E1", "team_id": None}], "context_team_id": team_id}
    app.dispatch(BoltRequest(body=tea_question(slack) | org, mode="socket_mode"))
    assert ("> the runbook" in got[0]) == is_read


def test_a_slash_command_is_the_question_and_the_middlewares_trust_serves_every_argument(slack):
    slack.post("C0GENERAL01", None, said("lunch?", TOMAS))
    app, got = blocking_app(process_before_response=True), []
    app.use(ThreadContextMiddleware(is_trusted=ASKER.__eq__))

    @app.command("/ask")
    def listener(ack, read_chat, read_thread, call_tool):
        ack()
        got.extend([*read_chat().turns[0].parts, read_thread(flat=True).text, call_tool({}).text])

    body = {"command": "/ask", "text": "who is hungry?", "user_id": ASKER, "channel_id": "C0GENERAL01"}
    app.dispatch(BoltRequest(body=body, mode="socket_mode"))
    assert got.pop(1) == "who is hungry?"
    assert ["Tomas [unverified" in text for text in got] == [True] * 3


@pytest.mark.parametrize("kind", ["edit", "reaction", "button"])
async def test_other_requests_about_a_message_read_its_thread(slack, client, kind):
    channel, thread_ts = slack.thread(alarm())
    root = slack.threads[channel, thread_ts][0]
    events = {
        "edit": {
            "type": "message",
            "subtype": "message_changed",
            "channel": channel,
            "message": root,
            "ts": "9.9",
        },
        "reaction": {"type": "reaction_added", "user": ASKER, "item": {"channel": channel, "ts": thread_ts}},
    }
    button = {
        "type": "block_actions",
        "channel": {"id": channel},
        "message": root,
        "actions": [{"action_id": "go"}],
    }
    body = {"type": "event_callback", "event": events[kind]} if kind in events else button
    body["team_id"] = HOME_TEAM.id
    app, texts = AsyncApp(client=client, signing_secret="unused", process_before_response=True), []

    async def listener(ack, read_thread, read_chat):
        await ack()
        texts.extend([(await read_thread()).text, (await read_chat()).turns[0].parts[0]])

    async with ThreadContextMiddleware() as middleware:
        app.use(middleware)
        (app.event(events[kind]["type"]) if kind in events else app.action("go"))(listener)
        await app.async_dispatch(AsyncBoltRequest(body=body, mode="socket_mode"))
    assert ["HTTPCode_Target_5XX_Count" in text for text in texts] == [True, True]


def heard(slack, body, listener, **options):
    """What `listener` returns for one request to a blocking app, on a workspace in memory."""
    app, got = App(client=slack.blocking_client, signing_secret="-", process_before_response=True), []
    app.use(ThreadContextMiddleware(client=slack, **options))

    def listen(ack, context):
        ack()
        got.append(listener(context))

    if body["type"] == "message_action":
        app.shortcut(body["callback_id"])(listen)
    else:
        app.event(body["type"])(listen)
        body = slack.envelope(body)
    app.dispatch(BoltRequest(body=body, mode="socket_mode"))
    return got[0]


@pytest.mark.parametrize(
    ("scope", "fields", "options", "is_flat"),
    [
        ("", {}, {}, True),
        ("assistant:write", {}, {}, False),
        ("", {"app_context": {}}, {}, False),
        ("assistant:write", {}, {"flat": True}, True),
        ("", {}, {"flat": False}, False),
    ],
)
def test_a_top_level_dm_starts_a_conversation_only_in_an_agent_app(local, scope, fields, options, is_flat):
    local.scopes += f",{scope}"
    for message in (said("name two teas"), ours("Sencha, Assam")):
        local.post(DM, None, message)
    chat, result = heard(
        local,
        local.ask(DM, None, "the second one", user=ASKER, **fields),
        lambda context: (context["read_chat"](**options), context["call_tool"]({}, **options)),
    )
    assert chat.to_openai() == (TEA if is_flat else TEA[-1:])
    assert ("Sencha" in result.text) == is_flat


def test_an_app_that_mentions_the_agent_reads_as_this_channel_may(local):
    public, private = (local.thread(said(words, TOMAS))[0] for words in ("the runbook", "salaries"))
    local.conversations[private] = {"is_private": True}
    channel = local.new_id("C")
    event = local.post(channel, None, app("<@U0HERMES001> 5xx")) | {"type": "app_mention", "channel": channel}
    allowed, refused = heard(
        local, event, lambda context: [context["call_tool"]({"target": c}).text for c in (public, private)]
    )
    assert "> the runbook" in allowed and "may not be read" in refused


def test_the_agent_views_open_message_brings_its_thread(local):
    channel, ts = local.thread(said("the outage", TOMAS), said("the cause", TOMAS))
    entity = {"type": "slack#/types/message_context", "value": {"channel_id": channel, "message_ts": ts}}
    event = local.ask(DM, None, "summarise this", user=ASKER, app_context={"entities": [entity]})
    results = heard(local, event, lambda context: [context[name]() for name in ("read_chat", "read_thread")])
    assert ["> the cause" in str(result) for result in results] == [True, True]


@pytest.mark.parametrize("has_own_store", [False, True])
def test_the_channel_that_is_open_beside_the_assistant_pane_is_named(local, tmp_path, has_own_store):
    first, second, secret = (local.add_channel(name, private=name == "pay") for name in ("a", "b", "pay"))
    app, told = App(client=local.blocking_client, signing_secret="-", process_before_response=True), []
    store = FileAssistantThreadContextStore(str(tmp_path)) if has_own_store else None
    assistant, thread = Assistant(thread_context_store=store), local.thread(STAND_IN, channel=DM)

    @assistant.thread_started
    def greet(say, payload, save_thread_context, read_chat):
        told.append(str(read_chat()))
        say("Hello", blocks=[{"type": "divider"}])
        save_thread_context(payload["assistant_thread"]["context"])

    @assistant.user_message
    def reply(read_chat):
        local.calls.clear()
        told.append(str(read_chat()))

    def send(event):
        app.dispatch(BoltRequest(body=local.envelope(event), mode="socket_mode"))

    app.use(assistant)
    app.use(ThreadContextMiddleware(client=local))
    for kind, channel in (("started", first), ("context_changed", second), ("context_changed", secret)):
        pane = {
            "user_id": ASKER,
            "channel_id": DM,
            "thread_ts": thread[1],
            "context": {"channel_id": channel},
        }
        send({"type": f"assistant_thread_{kind}", "assistant_thread": pane})
        send(local.ask(*thread, "summarise this", user=ASKER))
        assert local.count("conversations.replies", limit="4") == 0
    latest = [re.findall(r"has this channel open: #(\w+)", text)[-1] for text in told]
    assert latest == ["a", "a", "b", secret]


@pytest.mark.parametrize("argument", ["read_chat", "read_thread"])
@pytest.mark.parametrize("place", [0, 2])
def test_a_shortcut_marks_the_message_that_it_was_used_on(local, argument, place):
    thread = local.thread(*(said(f"message {number}", TOMAS) for number in range(4)))
    body = {
        "type": "message_action",
        "callback_id": "explain",
        "team": {"id": HOME_TEAM.id},
        "channel": {"id": thread[0]},
        "user": {"id": ASKER},
        "message": local.threads[thread][place],
    }
    text = str(heard(local, body, lambda context: context[argument]()))
    whole, marked = text.split("The asker has this open")
    assert whole.count("> message") == 4 and re.findall("message .", marked) == [f"message {place}"]


def test_events_keep_the_index_current_and_it_is_kept_in_the_folder(local, tmp_path):
    channel = local.add_channel("ops")
    threads = [
        local.thread(said(f"topic {n}", TOMAS), said("a reply", TOMAS), channel=channel) for n in range(15)
    ]
    app, found = App(client=local.blocking_client, signing_secret="-", process_before_response=True), []
    app.command("/find")(lambda ack, call_tool: (ack(), found.append(call_tool({"search": "walrus"}).text)))
    app.event("message")(lambda: None)
    search = {"command": "/find", "user_id": ASKER, "channel_id": channel, "team_id": HOME_TEAM.id}
    with ThreadContextMiddleware(client=local, index_folder=tmp_path) as middleware:
        app.use(middleware)
        app.dispatch(BoltRequest(body=search, mode="socket_mode"))
        # An edit leaves a thread's numbers as they were, so only its event tells of it.
        reply = local.threads[threads[3]][1]
        reply.update(said("the walrus", TOMAS))
        edit = {"type": "message", "subtype": "message_changed", "channel": channel, "message": reply}
        for body in (local.envelope(edit), search):
            app.dispatch(BoltRequest(body=body, mode="socket_mode"))
    assert ["> the walrus" in text for text in found] == [False, True]
    assert list(tmp_path.glob(f"{channel}*"))
