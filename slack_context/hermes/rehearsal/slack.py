"""The in-memory workspace on loopback, with Socket Mode, as Hermes needs it."""

import json
import time

from aiohttp import web

from ...payload import Node
from ...testing.web_api import Team
from ...testing.workspace import Workspace, png
from .server import Server

__all__ = ["ASKER", "BOT_TOKEN", "HOME_TEAM", "FakeSlack", "Team", "png"]

HOME_TEAM = Team()
BOT_TOKEN = HOME_TEAM.token
ASKER = "U0MIRA00001"


class FakeSlack(Workspace, Server):
    """Any id names a conversation here, which the asker and the agent are in unless `members` differs."""

    uses_tls = True

    def __init__(self) -> None:
        super().__init__(agent=HOME_TEAM.bot_user)
        self.names = {ASKER: "Mira", HOME_TEAM.bot_user: "hermes"}
        self.sockets: list[web.WebSocketResponse] = []
        self.last_call = 0.0

    def problem_with(self, channel: str, method: str) -> str:
        return "channel_not_found" if self.conversations.get(channel, {}) is None else ""

    def members_of(self, channel: str, team: Team) -> list[str]:
        return self.members.get(channel, [ASKER, team.bot_user])

    def announce(self, channel: str, message: Node, team: Team = HOME_TEAM) -> None:
        """Send the events for a posted message. A mention causes two."""
        event = {**message, "channel": channel, "team": team.id, "event_ts": message["ts"]}
        self.send_event({**event, "channel_type": "im" if channel.startswith("D") else "channel"}, team)
        if f"<@{team.bot_user}>" in message.get("text", "") and not channel.startswith("D"):
            self.send_event({**event, "type": "app_mention"}, team)

    def send_event(self, event: Node, team: Team = HOME_TEAM) -> None:
        payload = self.envelope(event, team)
        envelope = {"type": "events_api", "envelope_id": self.new_id("E"), "payload": payload}
        self.run(self.sockets[-1].send_json(envelope))

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path == "/socket":
            return await self._socket(request)
        self.last_call = time.monotonic()
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        team = next((team for team in self.teams if team.token == token), None)
        if not request.path.startswith("/api/"):
            return self.download(request, team)
        body = (
            await request.json()
            if request.content_type == "application/json" and request.body_exists
            else await request.post()
        )
        return await self.call(request.path.removeprefix("/api/"), {**request.query, **body}, team)

    def download(self, request: web.BaseRequest, team: Team | None) -> web.StreamResponse:
        if team and request.path in self.files:
            return web.Response(body=self.files[request.path])
        if "redir" in request.query:
            return web.Response(
                text="<!DOCTYPE html><title>Sign in | Slack</title>", content_type="text/html"
            )
        return web.Response(
            status=302, headers={"Location": "https://example-co.slack.com/?redir=%2Ffiles-pri"}
        )

    async def call(self, method: str, params: Node, team: Team | None) -> web.StreamResponse:
        if method == "apps.connections.open":
            answer: Node = {"url": "wss://wss-primary.slack.com/socket"}
        else:
            answer = self.answer(method, params, team) if team else {"ok": False, "error": "invalid_auth"}
        return web.json_response({"ok": True, **answer}, headers={"x-oauth-scopes": self.scopes})

    async def _socket(self, request: web.BaseRequest) -> web.StreamResponse:
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_str(json.dumps({"type": "hello"}))
        self.sockets.append(socket)
        try:
            async for _acknowledgement in socket:
                pass
        finally:
            self.sockets.remove(socket)
        return socket
