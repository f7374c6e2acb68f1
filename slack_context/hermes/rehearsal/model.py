"""An OpenAI-compatible endpoint that records what it is sent."""

import itertools
import json
import time
from dataclasses import dataclass, field

from aiohttp import web

from ...payload import Node, nodes
from ..gateway.transcript import text_of
from .server import Server

ToolCall = tuple[str, Node]
"""A tool's name, and its arguments."""


@dataclass(frozen=True)
class Prompt:
    """One of the agent's requests to the model."""

    messages: list[Node]
    answer: str
    received_at: float
    tools: list[str] = field(default_factory=list)
    """The names of the tools that were offered."""
    call: ToolCall | None = None
    """What the model did in place of answering."""

    @property
    def newest(self) -> Node:
        return next(message for message in reversed(self.messages) if message["role"] == "user")

    @property
    def text(self) -> str:
        """Of the newest user message."""
        return text_of(self.newest["content"])

    @property
    def images(self) -> list[str]:
        """Of the newest user message, as data URLs."""
        return [part["image_url"]["url"] for part in nodes(self.newest["content"]) if "image_url" in part]

    @property
    def results(self) -> list[Node]:
        """Of the tools that were called since the newest user message."""
        in_turn = itertools.takewhile(lambda m: m["role"] != "user", reversed(self.messages))
        return [message for message in in_turn if message["role"] == "tool"][::-1]

    @property
    def result_texts(self) -> list[str]:
        return [text_of(result["content"]) for result in self.results]

    @property
    def system(self) -> str:
        return "\n".join(text_of(m.get("content")) for m in self.messages if m["role"] == "system")

    @property
    def conversation(self) -> str:
        return "\n".join(text_of(m.get("content")) for m in self.messages if m["role"] != "system")


class FakeModel(Server):
    def __init__(self) -> None:
        self.prompts: list[Prompt] = []
        self.script: list[ToolCall] = []
        """The tool to call in reply to each of the next requests. After those, it answers."""

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if not request.path.endswith("/chat/completions"):
            return web.json_response({"data": []}, status=404)
        received_at = time.perf_counter()
        body = json.loads(await request.content.read())
        tools = [tool["function"]["name"] for tool in nodes(body.get("tools"))]
        call = self.next_call(body["messages"]) if tools else None
        prompt = Prompt(body["messages"], self.next_answer(), received_at, tools, call)
        # Titles and summaries are asked for without tools.
        if tools:
            self.prompts.append(prompt)
        return await self.respond(prompt, stream=bool(body.get("stream")))

    def next_call(self, messages: list[Node]) -> ToolCall | None:
        return self.script.pop(0) if self.script else None

    def next_answer(self) -> str:
        return f"Answer number {len(self.prompts) + 1}."

    async def respond(self, prompt: Prompt, *, stream: bool) -> web.StreamResponse:
        reply: Node = {"content": prompt.answer}
        if prompt.call:
            function = {"name": prompt.call[0], "arguments": json.dumps(prompt.call[1])}
            call = {"index": 0, "id": f"call_{len(self.prompts)}", "type": "function", "function": function}
            reply = {"content": None, "tool_calls": [call]}
        choice = {
            "index": 0,
            "finish_reason": "tool_calls" if prompt.call else "stop",
            "delta" if stream else "message": {"role": "assistant", **reply},
        }
        usage = {"prompt_tokens": 10, "completion_tokens": 4, "total_tokens": 14}
        completion = {
            "id": "rehearsal",
            "created": 0,
            "model": "rehearsal",
            "choices": [choice],
            "usage": usage,
        }
        if stream:
            events = f"data: {json.dumps(completion)}\n\ndata: [DONE]\n\n"
            return web.Response(text=events, content_type="text/event-stream")
        return web.json_response(completion)
