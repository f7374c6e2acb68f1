"""What is sent to each provider, through its own package, and under its own types."""

import base64
import os
import shutil
import subprocess
import sys

import pytest

from slack_context import (
    Audience,
    Chat,
    ChatTurn,
    Media,
    ThreadContext,
    anthropic_tool,
    openai_tool,
    read_thread,
    responses_tool,
)
from slack_context.hermes.rehearsal.slack import ASKER, png

from ..support.messages import REPOSITORY, TOMAS, ours, said
from ..support.providers import Providers, pdf

PDF = pdf()


@pytest.fixture
async def results(talk):
    """A chat with an image and a PDF, and a tool's result with both."""
    slack = talk(channel="C1", over="client").slack
    image, report = slack.upload("a.png", png(1)), slack.upload("report", PDF, "application/octet-stream")
    session = talk(said("look", TOMAS, files=[image]), said("hm", TOMAS), ours("grey"), over="client")
    chat = await session.ask(said("and this?", files=[report]))
    return chat, await session.reader.call_tool({}, Audience(session.channel, [ASKER], session.thread_ts))


@pytest.mark.slow
async def test_the_real_packages_send_the_messages_as_they_are(results):
    import anthropic
    import openai

    chat, _ = results
    with Providers() as fake:
        url = fake.environment["ANTHROPIC_BASE_URL"]
        with anthropic.Anthropic(api_key="none", base_url=url) as claude:
            claude.messages.create(
                model="m", max_tokens=9, messages=chat.to_anthropic(), tools=[anthropic_tool()]
            )
        with openai.OpenAI(api_key="none", base_url=f"{url}/v1") as gpt:
            gpt.chat.completions.create(model="m", messages=chat.to_openai(), tools=[openai_tool()])
            gpt.responses.create(model="m", input=chat.to_responses(), tools=[responses_tool()])
    sent = [request.get("messages") or request["input"] for request in fake.requests]
    assert sent == [chat.to_anthropic(), chat.to_openai(), chat.to_responses()]


async def test_each_file_is_a_part_beside_its_message(results):
    chat, _ = results
    sent = [chat.to_anthropic(), chat.to_openai(), chat.to_responses()]
    kinds = [
        ("text", "image", "document"),
        ("text", "image_url", "file"),
        ("input_text", "input_image", "input_file"),
    ]
    for (first, answer, last), (text, image, document) in zip(sent, kinds, strict=True):
        assert [part["type"] for part in first["content"]] == [text, text, image, text]
        assert "> look" in first["content"][0]["text"] and "> hm" in first["content"][3]["text"]
        assert answer == {"role": "assistant", "content": "grey"}
        assert [part["type"] for part in last["content"]] == [text, text, document, text]
        assert base64.b64encode(PDF).decode() in str(last["content"][2])
        assert "application/pdf" in str(last["content"][2])
    assert sent[1][2]["content"][2]["file"]["filename"] == "report.pdf"


@pytest.mark.parametrize(
    ("content", "mimetype", "words"),
    [
        (PDF, "application/pdf", "[PDF: it]"),
        (
            pdf(password="secret"),
            "application/pdf",
            "[it could not be sent to you: it is encrypted]",
        ),
        (PDF[:90], "application/pdf", "[it could not be sent to you: it is damaged]"),
        (
            pdf(101),
            "application/pdf",
            "[it could not be sent to you: it has 101 pages, and a request can hold 100]",
        ),
        (b"PK\3\4", "application/zip", "[it could not be sent to you: only images and PDFs can be]"),
        (b"a line", "text/plain", None),
    ],
    ids=["pdf", "encrypted", "damaged", "long", "zip", "text"],
)
async def test_a_contexts_file_is_sent_or_said_to_be_missing(slack, client, content, mimetype, words):
    context = await read_thread(
        client, *slack.thread(said("", files=[slack.upload("it", content, mimetype)]))
    )
    for parts in (context.to_anthropic(), context.to_openai(), context.to_responses()):
        assert [part.get("text") for part in parts[1:]] == [words] * bool(words) + [None] * (content is PDF)


@pytest.mark.parametrize(
    ("file", "count", "limit"),
    [
        (Media("a", "image/png", b"x", ""), 21, "20 images"),
        (Media("a", "image/png", bytes(3_700_000), ""), 6, "22 MB"),
        (Media("a", "application/pdf", b"x", "", pages=40), 3, "can hold 100"),
    ],
)
def test_a_requests_limits_cost_the_oldest_file_and_not_the_questions(file, count, limit):
    turns = [ChatTurn("user", ("see", file)), ChatTurn("assistant", ("seen",))] * count
    first, *others = Chat(tuple(turns[:-1])).to_anthropic()[::2]
    assert limit in first["content"][1]["text"]
    assert [len(message["content"]) for message in others] == [3] * (count - 1)


def test_a_pdf_with_text_counts_once_and_one_that_does_not_fit_is_still_there_as_text():
    files = [Media(name, "application/pdf", b"x", "", is_text=True, pages=60) for name in ("old", "new")]
    _, old, label, new = ThreadContext("their text", tuple(files)).to_anthropic()
    assert old["text"].startswith("[old was sent to you only as text: it has 60 pages")
    assert (label["text"], new["type"]) == ("[PDF: new]", "document")


BOLT_IS_UNTYPED = ["--allow-untyped-calls", "--allow-untyped-decorators"]
PROGRAM = """
import anthropic, openai
from anthropic.types import MessageParam, ToolResultBlockParam
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputItemParam
from slack_context import Chat, ThreadContext, anthropic_tool, openai_tool, responses_tool

def use(claude: anthropic.Anthropic, gpt: openai.OpenAI, chat: Chat, result: ThreadContext) -> None:
    messages = chat.to_anthropic()
    content = result.to_anthropic()
    block: ToolResultBlockParam = {"type": "tool_result", "tool_use_id": "1", "content": content}
    messages += [{"role": "user", "content": [block]}, {"role": "user", "content": result.to_anthropic()}]
    claude.messages.create(model="m", max_tokens=9, messages=messages, tools=[anthropic_tool()])
    more: ChatCompletionMessageParam = {"role": "user", "content": result.to_openai()}
    gpt.chat.completions.create(model="m", messages=[*chat.to_openai(), more], tools=[openai_tool()])
    gpt.responses.create(model="m", input=chat.to_responses(), tools=[responses_tool()])
    # With --strict, each of these is an error unless the types really tell the providers apart.
    wrong_messages: list[MessageParam] = chat.to_openai()  # type: ignore[assignment]
    wrong_tool: anthropic.types.ToolParam = openai_tool()  # type: ignore[assignment]
"""


@pytest.mark.slow
async def test_the_results_the_adapters_and_the_examples_have_the_providers_types(results, tmp_path):
    chat, result = results
    # The values themselves are checked too, as the methods only claim their types.
    values = {
        "MessageParam": [
            *chat.to_anthropic(),
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "1", "content": result.to_anthropic()}],
            },
        ],
        "ChatCompletionMessageParam": [*chat.to_openai(), {"role": "user", "content": result.to_openai()}],
        "ResponseInputItemParam": [
            *chat.to_responses(),
            {"type": "function_call_output", "call_id": "1", "output": result.to_responses()},
        ],
    }
    assert len(result.media) == 2
    program = PROGRAM + "".join(f"sent_{kind}: list[{kind}] = {value!r}\n" for kind, value in values.items())
    (tmp_path / "program.py").write_text(program)
    # One run checks all that needs the real packages' types, as reading those is what takes the time.
    shutil.copy(REPOSITORY / "tests" / "frameworks" / "agents.py", tmp_path / "in_each_framework.py")
    programs = ["program.py", "in_each_framework.py", *sorted((REPOSITORY / "examples").glob("*.py"))]
    adapters = sorted((REPOSITORY / "slack_context" / "frameworks").glob("*.py"))
    checked = subprocess.run(
        [
            sys.executable,
            "-m",
            "mypy",
            "--strict",
            *BOLT_IS_UNTYPED,
            "--explicit-package-bases",
            *programs,
            *adapters,
        ],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": str(REPOSITORY)},
        capture_output=True,
        text=True,
    )
    assert checked.returncode == 0, checked.stdout
