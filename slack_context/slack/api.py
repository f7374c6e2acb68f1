"""Web API calls on reused connections, within a deadline."""

import asyncio
import copy
import logging
import math
from dataclasses import dataclass
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web.async_client import AsyncWebClient

from ..formats.quoting import label
from ..payload import Node, mapping, string
from .base import SourceError
from .concurrency import PerLoop
from .pacing import Pacer, Priority

MAX_CONCURRENT_CALLS = 16
KEEP_ALIVE_SECONDS = 60
TIMEOUT = "timeout"

_ATTEMPTS = 3
_UNREADABLE = "an unreadable answer"
_TRANSIENT = {"internal_error", "fatal_error", "service_unavailable", "request_timeout", "connection_failed"}
_NEW_TOKEN = "check the bot token (xoxb-…), and reinstall the app if it was revoked"
_INVITE = "invite the bot to the channel (/invite), and check that the token is for this workspace"
_REMEDIES = {
    **dict.fromkeys(
        ["not_authed", "invalid_auth", "token_expired", "token_revoked", "account_inactive"], _NEW_TOKEN
    ),
    **dict.fromkeys(["not_in_channel", "channel_not_found"], _INVITE),
    "thread_not_found": "check the link; the message may have been deleted",
    "ratelimited": "Slack asked for a longer wait than the timeout allows; try later or raise the timeout",
    TIMEOUT: "check the connection to Slack, or raise the timeout",
    "connection_failed": "check the connection to Slack, and the proxy setting",
}
_SCOPES = {
    **dict.fromkeys(
        ["conversations.replies", "conversations.history"],
        "channels:history, groups:history, im:history and mpim:history",
    ),
    **dict.fromkeys(
        ["conversations.info", "conversations.members"], "channels:read, groups:read, im:read and mpim:read"
    ),
    "users.list": "users:read",
    "users.info": "users:read",
    "bots.info": "users:read",
    "files.info": "files:read",
}

# slack_sdk logs whole responses at DEBUG.
_SILENT = logging.Logger("slack_context.silent", logging.CRITICAL)


class SlackError(SourceError):
    """A failed call, with its remedy."""

    def __init__(self, method: str, code: str, needed: str = "") -> None:
        self.code = label(code, 40)
        self.is_transient = code in _TRANSIENT or code.startswith("HTTP 5")
        remedy = _REMEDIES.get(code, "see Slack's documentation of this method")
        if code.startswith("HTTP 5"):
            remedy = "Slack or a proxy had a fault; try later"
        elif code.startswith("HTTP ") or code == _UNREADABLE:
            remedy = "that is not how Slack's API answers; check the client's base_url, and the proxy setting"
        if code == "missing_scope":
            scopes = label(needed) or _SCOPES.get(method, "that it needs")
            remedy = f"add the bot scope {scopes}, then reinstall the app"
        may_pass = self.is_transient or code in (TIMEOUT, "ratelimited", "missing_scope")
        super().__init__(f"{method} failed with {self.code}: {remedy}", worth_retrying=may_pass)


class OutOfCalls(SlackError):
    """A call that was not made, because it may not wait for the rate limit."""

    def __init__(self, method: str, reason: str) -> None:
        super().__init__(method, "ratelimited")
        self.args = (f"{reason}; try again in a minute",)


@dataclass(frozen=True)
class _Request:
    method: str
    params: Node
    priority: Priority
    is_optional: bool

    @property
    def may_wait(self) -> bool:
        return self.priority == "turn" and not self.is_optional


class _Connections:
    def __init__(self, client: AsyncWebClient) -> None:
        # Apart, so that a turn never queues behind a search.
        self.turn_slots = asyncio.Semaphore(MAX_CONCURRENT_CALLS)
        self.other_slots = asyncio.Semaphore(MAX_CONCURRENT_CALLS)
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(keepalive_timeout=KEEP_ALIVE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=client.timeout),
            trust_env=client.trust_env_in_session,
        )

    async def close(self) -> None:
        await self.session.close()


class Api:
    """Calls Slack as `client` would, with its token, proxy and TLS settings. `client` is not changed."""

    def __init__(self, client: AsyncWebClient) -> None:
        self.client = client
        self.pacer = Pacer()
        self._connections = PerLoop(lambda: _Connections(client))
        self._retry_at: dict[str, float] = {}
        self._impatient_retry_at: dict[str, float] = {}

    async def call(
        self,
        method: str,
        deadline: float,
        *,
        grace: float = 0,
        optional: bool = False,
        priority: Priority = "turn",
        **params: Any,
    ) -> Node:
        """Call Slack. Raises SlackError.

        A turn's call waits out a rate limit that ends before `deadline`, and any other fails at once. A slow
        answer gets `grace` more seconds. An `optional` call is tried once, and never waits.
        """
        request = _Request(method, params, priority, optional)
        try:
            async with asyncio.timeout_at(None if deadline == math.inf else deadline + grace):
                return await self._call_with_retries(request, deadline)
        except TimeoutError:
            raise SlackError(method, TIMEOUT) from None

    async def _call_with_retries(self, request: _Request, deadline: float) -> Node:
        attempt = 0
        while True:
            await self._wait_until_allowed(request, deadline)
            try:
                return await self._call_once(request)
            except SlackError as error:
                if error.code == "ratelimited":
                    continue
                attempt += 1
                if request.is_optional or not error.is_transient or attempt == _ATTEMPTS:
                    raise
                # The first retry is at once: a kept connection may just have been closed.
                await asyncio.sleep(0.25 * (attempt - 1))

    async def _wait_until_allowed(self, request: _Request, deadline: float) -> None:
        method, now = request.method, asyncio.get_running_loop().time()
        retry_at = self._retry_at.get(method, 0.0)
        if request.may_wait:
            if retry_at >= deadline:
                raise SlackError(method, "ratelimited")
            if retry_at > now:
                await asyncio.sleep(retry_at - now)
        elif max(retry_at, self._impatient_retry_at.get(method, 0.0)) > now:
            raise OutOfCalls(method, "Slack's rate limit is used up")
        if not self.pacer.take(method, request.priority):
            raise OutOfCalls(method, "this minute's share of Slack's rate limit is used up")

    async def _call_once(self, request: _Request) -> Node:
        method, connections = request.method, await self._connections.get()
        try:
            async with connections.turn_slots if request.priority == "turn" else connections.other_slots:
                call = getattr(self._client_on(connections.session), method.replace(".", "_"))
                answer = mapping((await call(**request.params)).data)
        except SlackApiError as error:
            raise self._failure(request, error.response) from None
        except (aiohttp.ClientError, SlackClientError, OSError):
            raise SlackError(method, "connection_failed") from None
        except (AttributeError, ValueError):
            # slack_sdk trips over plain text, and over JSON that is not an object.
            raise SlackError(method, _UNREADABLE) from None
        self.pacer.note_page(method, answer, request.params.get("limit") or 0)
        return answer

    def _failure(self, request: _Request, response: Any) -> SlackError:
        body = mapping(getattr(response, "data", None))
        # For broken JSON, slack_sdk hands over aiohttp's own response.
        status = getattr(response, "status_code", None) or getattr(response, "status", 200)
        code = string(body.get("error")) or (_UNREADABLE if status == 200 else f"HTTP {status}")
        if code == "ratelimited" or status == 429:
            # Refusing a call that never waits must not hold back a turn's call, which may still get through.
            retry_at = self._retry_at if request.may_wait else self._impatient_retry_at
            retry_at[request.method] = asyncio.get_running_loop().time() + retry_after(response.headers)
            self.pacer.note_refusal(request.method)
            code = "ratelimited"
        return SlackError(request.method, code, string(body.get("needed")))

    def _client_on(self, session: aiohttp.ClientSession) -> AsyncWebClient:
        client = copy.copy(self.client)
        client.retry_handlers = []
        client._logger = _SILENT
        if client.session is None or client.session.closed:
            client.session = session
        return client

    async def close(self) -> None:
        await self._connections.close()


def retry_after(headers: Any) -> float:
    value = str(headers.get("Retry-After") or headers.get("retry-after") or "")
    return max(float(value), 0.1) if value.replace(".", "", 1).isdecimal() else 1.0


def next_cursor(page: Node) -> str:
    return string(mapping(page.get("response_metadata")).get("next_cursor"))
