"""Web API calls on reused connections, within a deadline."""

import asyncio
import copy
import logging
import math
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web.async_client import AsyncWebClient

from ..formats.quoting import label
from ..payload import Node, mapping, string
from .base import SourceError
from .concurrency import PerLoop

MAX_CONCURRENT_CALLS = 16
KEEP_ALIVE_SECONDS = 60
TIMEOUT = "timeout"

_ATTEMPTS = 3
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
        remedy = _REMEDIES.get(code, "see Slack's documentation of this method")
        if code == "missing_scope":
            scopes = label(needed) or _SCOPES.get(method, "that it needs")
            remedy = f"add the bot scope {scopes}, then reinstall the app"
        may_pass = code in (*_TRANSIENT, TIMEOUT, "ratelimited", "missing_scope")
        super().__init__(f"{method} failed with {self.code}: {remedy}", worth_retrying=may_pass)


class _Connections:
    def __init__(self, client: AsyncWebClient) -> None:
        self.slots = asyncio.Semaphore(MAX_CONCURRENT_CALLS)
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
        self._connections = PerLoop(lambda: _Connections(client))
        self._retry_at: dict[str, float] = {}
        self._optional_retry_at: dict[str, float] = {}

    async def call(
        self, method: str, deadline: float, *, grace: float = 0, optional: bool = False, **params: Any
    ) -> Node:
        """Call Slack, waiting out a rate limit that ends before `deadline`. Raises SlackError.

        A slow answer gets `grace` more seconds. An `optional` call is tried once, and never waits.
        """
        try:
            async with asyncio.timeout_at(None if deadline == math.inf else deadline + grace):
                if optional:
                    return await self._call_if_allowed(method, params)
                return await self._call_patiently(method, deadline, params)
        except TimeoutError:
            raise SlackError(method, TIMEOUT) from None

    async def _call_if_allowed(self, method: str, params: Node) -> Node:
        # A refusal here holds back only other optional calls: the next needed one may still get through.
        retry_at = max(self._retry_at.get(method, 0), self._optional_retry_at.get(method, 0))
        if retry_at > asyncio.get_running_loop().time():
            raise SlackError(method, "ratelimited")
        return await self._call_once(method, params, self._optional_retry_at)

    async def _call_patiently(self, method: str, deadline: float, params: Node) -> Node:
        loop = asyncio.get_running_loop()
        attempt = 0
        while True:
            retry_at = self._retry_at.get(method, 0.0)
            if retry_at >= deadline:
                raise SlackError(method, "ratelimited")
            await asyncio.sleep(retry_at - loop.time())
            try:
                return await self._call_once(method, params, self._retry_at)
            except SlackError as error:
                if error.code == "ratelimited":
                    continue
                attempt += 1
                if error.code not in _TRANSIENT or attempt == _ATTEMPTS:
                    raise
                # The first retry is at once: a kept connection may just have been closed.
                await asyncio.sleep(0.25 * (attempt - 1))

    async def _call_once(self, method: str, params: Node, retry_at: dict[str, float]) -> Node:
        connections = await self._connections.get()
        try:
            async with connections.slots:
                call = getattr(self._client_on(connections.session), method.replace(".", "_"))
                return mapping((await call(**params)).data)
        except SlackApiError as error:
            body = mapping(getattr(error.response, "data", None))
            code = string(body.get("error")) or "service_unavailable"
            if code == "ratelimited" or getattr(error.response, "status_code", None) == 429:
                retry_at[method] = asyncio.get_running_loop().time() + retry_after(error.response.headers)
                code = "ratelimited"
            raise SlackError(method, code, string(body.get("needed"))) from None
        except (aiohttp.ClientError, SlackClientError, OSError):
            raise SlackError(method, "connection_failed") from None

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
