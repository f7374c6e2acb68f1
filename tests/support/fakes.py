"""The fakes, with every awkward behaviour that Slack and models are reported to have."""

import asyncio
import itertools
import json
import math
import threading
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from functools import partial

import httpx
from aiohttp import web

from slack_context.hermes.rehearsal.model import FakeModel
from slack_context.hermes.rehearsal.slack import HOME_TEAM, FakeSlack
from slack_context.testing.workspace import ApiCall


@dataclass(frozen=True)
class Paging:
    newest_first: bool = False
    cap: int = 1000
    short: bool = False
    """Some pages hold few replies, or none, and are still not the last."""
    repeats_root: bool = True


PAGINGS = {
    "oldest first": Paging(),
    "newest first": Paging(newest_first=True),
    "oldest first, 15 a page": Paging(cap=15),
    "newest first, 15 a page": Paging(newest_first=True, cap=15),
    "oldest first, short pages": Paging(cap=200, short=True, repeats_root=False),
    "newest first, short pages": Paging(newest_first=True, cap=200, short=True),
}


def error(code, **fields):
    return web.json_response({"ok": False, "error": code, **fields})


def rate_limit(seconds):
    return web.json_response(
        {"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": str(seconds)}
    )


class Slack(FakeSlack):
    """On loopback inside a `with` block, and always a client in its own right, which is much quicker."""

    def __init__(self):
        super().__init__()
        self.paging = Paging()
        self.latency = 0.0
        self.faults = defaultdict(list)
        """By method or path, for its next calls: a response, seconds to hang, or None to behave."""
        self.calls_per_minute = {}
        """By method. Calls past it are answered with HTTP 429, and counted in `rate_limited`."""
        self.rate_limited = Counter()
        self.connections = set()
        self.busiest = 0
        self.messages_sent = 0
        self._busy = 0
        self._call_times = defaultdict(deque)
        self._short_sizes = itertools.cycle([7, 0, 200, 1, 60])

    @property
    def slack(self):
        """The `local` fixture is a client, and `local.slack` the Slack behind it."""
        return self

    def upload(self, name, content=None, mimetype="image/png", **fields):
        record = super().upload(name, content, "image/png", **fields)
        record["mimetype"] = mimetype
        return record

    def count(self, method, **params):
        return sum(name == method and params.items() <= given.items() for name, given, _ in self.calls)

    async def handle(self, request):
        if request.path == "/socket":
            return await super().handle(request)
        self.connections.add(request.transport)
        return await self._awkwardly(request.path.removeprefix("/api/"), partial(super().handle, request))

    async def respond(self, method, params):
        response = await self._awkwardly(method, partial(self.call, method, params, HOME_TEAM))
        return httpx.Response(response.status, headers=dict(response.headers), content=response.body)

    async def fetch(self, url, *, has_token):
        self.calls.append(ApiCall(url.path, {"host": url.host}, HOME_TEAM if has_token else None))
        response = await self._awkwardly(url.path, partial(super().fetch, url, has_token=has_token))
        if isinstance(response, httpx.Response):
            return response
        body = httpx.ByteStream(response.body or b"")
        return httpx.Response(response.status, headers=dict(response.headers), stream=body)

    async def _awkwardly(self, name, behave):
        self._busy += 1
        self.busiest = max(self.busiest, self._busy)
        try:
            await asyncio.sleep(self.latency)
            faults = self.faults[name]
            fault = faults.pop(0) if faults else None
            if isinstance(fault, int | float):
                await asyncio.sleep(fault)
            response = await behave()
            return fault if isinstance(fault, web.StreamResponse) else response
        finally:
            self._busy -= 1

    def download(self, request, team):
        self.calls.append(ApiCall(request.path, {"host": request.host}, team))
        return web.Response(text="OK") if request.path == "/upload/" else super().download(request, team)

    async def call(self, method, params, team):
        self.calls.append(ApiCall(method, params, team))
        if method in self.calls_per_minute:
            now, times = asyncio.get_running_loop().time(), self._call_times[method]
            while times and times[0] <= now - 60:
                times.popleft()
            if len(times) >= self.calls_per_minute[method]:
                self.rate_limited[method] += 1
                return rate_limit(math.ceil(times[0] + 60 - now) if times else 60)
            times.append(now)
        return await super().call(method, params, team)

    def answer(self, method, params, team):
        """Adds uploads, as Hermes makes them."""
        if method == "files.getUploadURLExternal":
            record = self.upload(params["filename"], b"uploaded", "text/plain")
            return {"file_id": record["id"], "upload_url": "https://files.slack.com/upload/"}
        if method == "files.completeUploadExternal":
            files = [self.file_records[file["id"]] for file in json.loads(params["files"])]
            message = {"user": team.bot_user, "bot_id": team.bot_id, "text": "", "files": files}
            self.post(params["channel_id"], params.get("thread_ts"), message)
            return {"files": files}
        return super().answer(method, params, team)

    def history(self, params):
        return super().history({**params, "limit": min(int(params.get("limit") or 100), self.paging.cap)})

    def page_of_replies(self, root, replies, params):
        done = int(params.get("cursor") or 0)
        size = min(int(params.get("limit") or 1000), self.paging.cap)
        if self.paging.short:
            size = min(size, next(self._short_sizes))
        page = (
            replies[::-1][done : done + size][::-1]
            if self.paging.newest_first
            else replies[done : done + size]
        )
        has_more = done + size < len(replies)
        self.messages_sent += 1 + len(page)
        return {
            "messages": [root, *page] if self.paging.repeats_root or not params.get("cursor") else page,
            "has_more": has_more,
            "response_metadata": {"next_cursor": f"0{done + size}" if has_more else ""},
        }


TOO_LONG = "prompt is too long: 250000 tokens > 200000 maximum"


class Model(FakeModel):
    def __init__(self):
        super().__init__()
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.refusal = None
        self.refusals_left = math.inf
        self.addition = ""
        """Goes after each answer's number."""
        self.reflexes = {}
        """By words in a turn's message, the tool to call first."""

    def next_call(self, messages):
        opening = str(messages[-1]["content"]) if messages[-1]["role"] == "user" else None
        reflexes = [call for words, call in self.reflexes.items() if opening is not None and words in opening]
        return reflexes[0] if reflexes else super().next_call(messages)

    def next_answer(self):
        return super().next_answer() + self.addition

    async def respond(self, prompt, *, stream):
        while not self.may_answer.is_set():
            await asyncio.sleep(0.01)
        if self.refusal and self.refusals_left:
            self.refusals_left -= 1
            return web.json_response({"error": {"message": self.refusal}}, status=400)
        return await super().respond(prompt, stream=stream)
