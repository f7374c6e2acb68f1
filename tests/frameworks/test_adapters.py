"""What a model receives through each real framework."""

import asyncio
import base64
import io
import json
import random
import subprocess
import sys

import pytest
from PIL import Image

from slack_context import Audience, ThreadContext, ThreadReader, sync
from slack_context.formats.parts import ANTHROPIC
from slack_context.frameworks.turn_tool import TurnTool
from slack_context.testing import Workspace
from slack_context.testing.workspace import png

from ..support.messages import app
from ..support.providers import pdf
from . import agents

ROUTES = [
    ("openai_agents", "responses"),
    ("openai_agents", "completions"),
    ("claude_agent_sdk", "messages"),
    *(
        (name, api)
        for name in ("pydantic_ai", "langgraph")
        for api in ("messages", "responses", "completions")
    ),
]
FILE_KEYS = {"data", "url", "image_url", "file_data"}


class Scene:
    """A question in #help, with an image and a PDF in its thread, and others in #alerts."""

    def __init__(self, question="and the alarm?"):
        self.slack = slack = Workspace()
        mira, tomas = slack.add_person("Mira"), slack.add_person("Tomas")
        self.alerts, self.secret = slack.add_channel("alerts"), slack.add_channel("pay", private=True)
        slack.thread({"user": tomas, "text": "salaries"}, channel=self.secret)
        self.there = [slack.upload("graph.png", png(2)), slack.upload("runbook.pdf", pdf(2))]
        self.alarm = "/".join(slack.thread(app("5xx\u200b is high", files=self.there), channel=self.alerts))
        files = [slack.upload("photo.png", png(1)), slack.upload("report.pdf", pdf(1))]
        self.thread = slack.thread(
            {"user": tomas, "text": "look\u200b at these", "files": files},
            {"user": slack.agent, "text": "It is grey."},
            channel=slack.add_channel("help"),
        )
        self.event = slack.ask(*self.thread, question, user=mira)
        self.reader, self.audience = ThreadReader(slack), Audience.of(self.event)

    async def chat(self):
        return await self.reader.read_chat(*self.thread, trigger=self.event)


def strings(value, key=""):
    """Each string in a request, with its key."""
    if isinstance(value, dict | list):
        for name, child in value.items() if isinstance(value, dict) else ((key, item) for item in value):
            yield from strings(child, name)
    elif isinstance(value, str):
        yield key, value


def files_in(messages):
    return [base64.b64decode(text.split(",")[-1]) for key, text in strings(messages) if key in FILE_KEYS]


def words_in(messages):
    return "\n".join(text for key, text in strings(messages) if key in ("text", "content", "output"))


def messages_of(request):
    return request.get("messages") or request["input"]


@pytest.mark.slow
@pytest.mark.parametrize(("framework", "api"), ROUTES)
async def test_the_history_and_the_tools_results_arrive_with_their_files(model, framework, api):
    scene = Scene()
    model.tool_calls = [json.dumps({"target": target}) for target in (scene.alarm, scene.secret)]
    answer = await getattr(agents, framework)(api, await scene.chat(), scene.reader, scene.audience)
    assert answer == "Answer 3."
    first, _, last = map(messages_of, model.requests)

    assert files_in(first) == [png(1), pdf(1)]
    told = words_in(first)
    assert told.index("\n> look at these") < told.index("It is grey.") < told.index("and the alarm?")
    roles = [message["role"] for message in first if message["role"] != "system"]
    assert roles == (["user"] if framework == "claude_agent_sdk" else ["user", "assistant", "user"])

    told, sent = words_in(last), files_in(last)[2:]
    assert "> 5xx is high" in told and "may not be read" in told and "salaries" not in told
    assert "\u200b" not in told and "base64" not in told
    if api == "completions" and framework != "pydantic_ai":
        assert sent == [] and "[graph.png could not be sent to you" in told
    elif framework == "claude_agent_sdk":
        assert sent == [png(2)] and "[runbook.pdf could not be sent to you" in told
    else:
        assert sent == [png(2), pdf(2)]


@pytest.mark.slow
async def test_claude_code_opens_no_file_that_slack_names_and_takes_a_heavy_image(model, tmp_path):
    (tmp_path / "notes.txt").write_text("the local file's words")
    scene = Scene(f"what is in @{tmp_path / 'notes.txt'} then?")
    noise = Image.frombytes("RGB", (900, 900), random.Random(1).randbytes(900 * 900 * 3))
    noise.save(heavy := io.BytesIO(), "PNG")
    scene.there[:] = [scene.slack.upload("noise.png", heavy.getvalue())]
    model.tool_calls = [json.dumps({"target": scene.alarm})]
    assert await agents.claude_agent_sdk("", await scene.chat(), scene.reader, scene.audience) == "Answer 2."
    last = messages_of(model.requests[-1])
    assert "notes.txt" in words_in(last) and "the local file's words" not in json.dumps(last)
    assert len(files_in(last)[-1]) > 300_000


@pytest.mark.slow
async def test_a_graph_that_is_run_blocking_can_call_the_tool(model):
    from langchain.agents import create_agent

    from slack_context.frameworks.langgraph import slack_history, slack_tool

    scene = Scene()
    model.tool_calls = [json.dumps({"target": scene.alarm})]
    agent = create_agent("anthropic:m", [slack_tool(sync.ThreadReader(scene.slack), scene.audience)])
    await asyncio.to_thread(agent.invoke, {"messages": slack_history(await scene.chat())})
    assert files_in(model.requests[-1]["messages"]) == [png(1), pdf(1), png(2), pdf(2)]


@pytest.mark.parametrize("reader", [ThreadReader, sync.ThreadReader])
async def test_the_model_cannot_choose_the_audience(reader):
    scene = Scene()
    tool = TurnTool(ANTHROPIC, reader(scene.slack), scene.audience, None)
    assert "> 5xx is high" in words_in(await tool.answer({"target": scene.alarm}))
    told = words_in(await tool.answer({"target": scene.secret, "audience": scene.secret}))
    assert "There is no argument audience" in told
    with pytest.raises(TypeError, match="needs an audience"):
        TurnTool(ANTHROPIC, reader(scene.slack), None, None)


async def test_a_turns_results_and_its_history_share_the_room_of_one_request():
    scene = Scene()
    scene.there[:] = [scene.slack.upload("long.pdf", pdf(50))]
    for chat, fitting in ((None, 2), (await scene.chat(), 1)):
        tool = TurnTool(ANTHROPIC, ThreadReader(scene.slack), scene.audience, chat)
        results = [await tool.answer({"target": scene.alarm}) for _ in range(3)]
        assert len(files_in(results)) == fitting
        assert "it has 50 pages, and a request can hold 100 in all" in words_in(results[-1])


def test_no_framework_is_imported_until_its_adapter_is():
    code = "import sys, slack_context.bolt, slack_context.frameworks.turn_tool; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"agents", "claude_agent_sdk", "pydantic_ai", "langchain_core", "openai"}.isdisjoint(loaded)


@pytest.mark.slow
async def test_claude_code_does_not_cut_a_long_result(model):
    scene, text = Scene(), "語 " * 60_000 + "the end"
    model.tool_calls = ["{}"]
    await agents.claude_agent_sdk("", await scene.chat(), lambda _: ThreadContext(text), None)
    assert text in words_in(messages_of(model.requests[-1]))


@pytest.mark.slow
async def test_a_tool_of_ones_own_that_returns_the_result_sends_its_safe_text(model):
    from agents import Agent, RunConfig, Runner, function_tool
    from langchain.agents import create_agent
    from pydantic_ai import Agent as PydanticAgent

    scene = Scene()

    async def slack_read() -> ThreadContext:
        """Read the alarm."""
        return await scene.reader.call_tool({"target": scene.alarm}, scene.audience)

    untraced = RunConfig(tracing_disabled=True)
    for run in (
        lambda: Runner.run(Agent(name="a", tools=[function_tool(slack_read)]), "?", run_config=untraced),
        lambda: PydanticAgent("anthropic:m", tools=[slack_read]).run("?"),
        lambda: create_agent("anthropic:m", [slack_read]).ainvoke({"messages": "?"}),
    ):
        model.tool_calls = ["{}"]
        await run()
        sent = json.dumps(model.requests[-1])
        assert sent.count("5xx") == sent.count("> 5xx is high") == 1 and "url_private" not in sent
