"""Keeps a reader for each workspace that an app has lately heard from."""

import contextlib
import threading
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple

from slack_sdk import WebClient
from slack_sdk.web.async_client import AsyncWebClient

from ..payload import Node
from ..reader import ThreadReader
from ..slack.in_memory import BlockingClient, InMemoryClient
from ..sync import async_twin

MAX_KEPT = 32


class _Kept(NamedTuple):
    reader: ThreadReader
    access: str | InMemoryClient | None
    """Its token, or its workspace in memory. Two may see different things, so they never share a reader."""


class Readers:
    """Closing a reader lets its reads finish, so one may be replaced while it is in use."""

    def __init__(self, make: Callable[..., ThreadReader]) -> None:
        self._make = make
        self._by_team: dict[str, _Kept] = {}
        """The one that was used last comes last."""
        self._lock = threading.Lock()

    @contextlib.asynccontextmanager
    async def use(self, client: WebClient | AsyncWebClient, team_id: str) -> AsyncIterator[ThreadReader]:
        """This token's reader. One that it displaces is closed afterwards."""
        twin = client.twin if isinstance(client, BlockingClient) else client
        access, displaced = twin if isinstance(twin, InMemoryClient) else client.token, None
        with self._lock:
            kept = self._by_team.pop(team_id, None)
            if kept is None or kept.access != access:
                twin = async_twin(twin) if isinstance(twin, WebClient) else twin
                displaced, kept = kept, _Kept(self._make(twin, team_id=team_id), access)
            self._by_team[team_id] = kept
            if len(self._by_team) > MAX_KEPT:
                displaced = self._by_team.pop(next(iter(self._by_team)))
        try:
            yield kept.reader
        finally:
            if displaced:
                await displaced.reader.close()

    def note_event(self, event: Node, team_id: str) -> None:
        """Tell the workspace's reader, if there is one. An event alone makes none."""
        if kept := self._by_team.get(team_id):
            kept.reader.note_event(event)

    async def close(self) -> None:
        with self._lock:
            by_team, self._by_team = self._by_team, {}
        for kept in by_team.values():
            await kept.reader.close()
