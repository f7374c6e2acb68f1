"""Clients that are answered in this process, as the workspace of `slack_context.testing` is."""

from typing import Any, Self

import httpx
from slack_sdk import WebClient
from slack_sdk.web import SlackResponse
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from ..payload import Node
from .background import wait_for


class InMemoryClient(AsyncWebClient):
    """An async client whose calls and downloads open no connection."""

    async def respond(self, method: str, params: Node) -> httpx.Response:
        raise NotImplementedError

    async def fetch(self, url: httpx.URL, *, has_token: bool) -> httpx.Response:
        raise NotImplementedError

    async def api_call(self, api_method: str, **request: Any) -> AsyncSlackResponse:
        response = AsyncSlackResponse(client=self, **await self.exchange(api_method, request))
        response.validate()  # type: ignore[no-untyped-call]
        return response

    async def exchange(self, method: str, request: Node) -> Node:
        """The fields of slack_sdk's response to a request."""
        form = {name: value for name, value in (request.get("params") or {}).items() if value is not None}
        params = {name: str(int(value) if isinstance(value, bool) else value) for name, value in form.items()}
        response = await self.respond(method, params | (request.get("json") or {}))
        return {
            "http_verb": "POST",
            "api_url": self.base_url + method,
            "req_args": {"params": params},
            "data": response.json() if response.content.startswith(b"{") else {},
            "headers": response.headers,
            "status_code": response.status_code,
        }

    def __copy__(self) -> Self:
        """A reader copies its client, and there must be only one workspace."""
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


class BlockingClient(WebClient):
    """The same, for code that needs a `WebClient`."""

    def __init__(self, twin: InMemoryClient) -> None:
        super().__init__(twin.token)
        self.twin = twin

    def api_call(self, api_method: str, **request: Any) -> SlackResponse:
        response = SlackResponse(client=self, **wait_for(self.twin.exchange(api_method, request)))
        response.validate()  # type: ignore[no-untyped-call]
        return response
