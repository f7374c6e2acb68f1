"""A fake of the three model APIs, for the providers' own packages to call."""

import io
import json
from typing import NamedTuple

from aiohttp import web
from pypdf import PdfWriter

from slack_context.hermes.rehearsal.server import Server


def pdf(pages=1, password=None):
    writer = PdfWriter()
    for _ in range(pages):
        writer.add_blank_page(72, 72)
    if password:
        writer.encrypt(password)
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


class Providers(Server):
    def __init__(self):
        self.requests = []
        self.tool_calls = []
        """Arguments as JSON. The model calls the tool with each of these before it answers in words."""

    @property
    def environment(self):
        url = f"http://127.0.0.1:{self.port}"
        keys = {"ANTHROPIC_API_KEY": "none", "OPENAI_API_KEY": "none", "MODEL": "a-model"}
        return {"ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": f"{url}/v1", **keys}

    async def handle(self, request):
        apis = {"/v1/messages": _message, "/v1/chat/completions": _completion, "/v1/responses": _response}
        if request.path not in apis:
            return web.Response(status=404)
        body = json.loads(await request.content.read())
        self.requests.append(body)
        names = [tool.get("function", tool)["name"] for tool in body.get("tools", [])]
        name = next((name for name in names if name.endswith("slack_read")), "")
        number = len(self.requests)
        call = Call(f"call_{number}", name, self.tool_calls.pop(0)) if name and self.tool_calls else None
        answer = {"id": f"r{number}", "model": body["model"], **apis[request.path](f"Answer {number}.", call)}
        return _streamed(answer) if body.get("stream") else web.json_response(answer)


class Call(NamedTuple):
    id: str
    name: str
    arguments: str


def _message(text, call):
    block = {"type": "text", "text": text}
    if call:
        block = {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
    return {
        "type": "message",
        "role": "assistant",
        "content": [block],
        "stop_reason": "tool_use" if call else "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def _streamed(message):
    """An answer of the Messages API, as its events."""
    (block,) = message["content"]
    if block["type"] == "text":
        start, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        start = block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    events = {
        "message_start": {"message": message | {"content": [], "stop_reason": None}},
        "content_block_start": {"index": 0, "content_block": start},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]},
        "message_stop": {},
    }
    lines = (
        f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in events.items()
    )
    return web.Response(text="".join(lines), content_type="text/event-stream")


def _completion(text, call):
    message = {"role": "assistant", "content": None if call else text}
    if call:
        function = {"name": call.name, "arguments": call.arguments}
        message["tool_calls"] = [{"type": "function", "id": call.id, "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    return {"object": "chat.completion", "created": 1, "choices": [choice]}


def _response(text, call):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"type": "message", "id": "m1", "role": "assistant", "status": "completed", "content": content}
    if call:
        item = {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
    return {"object": "response", "created_at": 1, "status": "completed", "output": [item]}
