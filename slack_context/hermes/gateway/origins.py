"""Which other conversations each session holds words from, so that they reach only those who may read them.

A session with no record ran under 0.2.0 or stock Hermes, or its record was deleted. If its transcript shows
that it could have read elsewhere, it counts as having read any public channel.
"""

import functools
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ... import Audience, ThreadReader
from ...access import ANY_PUBLIC
from ...formats.notes import TOOL_NAME
from ...model.refs import Ref
from ...payload import Node, digest, items, mapping, string
from .host import StoredSessions, active_home
from .storage import JsonFolder, state_folder
from .transcript import SUMMARY, line_hashes, text_of
from .wrapping import log_errors

FORMAT = 1
_KEPT_SESSIONS = 50_000
_KEPT_TURNS = 200
_MAX_ANCESTORS = 100


@dataclass
class Origins:
    """One session's record. It holds ids and hashes, and no text."""

    channels: set[str] = field(default_factory=set)
    turns: dict[str, list[str]] = field(default_factory=dict)
    """By `prompt_hash`, the channels that a turn had in view. Any other turn counts as seeing all."""
    conversation: str = ""
    """Where the session began."""


@dataclass(eq=False)
class SessionView:
    """The other conversations that a running turn or job has in view."""

    session_id: str = ""
    origins: Origins = field(default_factory=Origins)
    """The session's record as the turn began."""
    channels: set[str] = field(default_factory=set)
    prompt: str = ""
    """The turn's `prompt_hash`, once it has a prompt."""
    home: Path = field(default_factory=active_home)

    def add(self, channels: Iterable[str]) -> None:
        """Store that the turn sees these too. Call this before it does. Does blocking I/O."""
        self.channels = self.channels | set(channels)

        def change(stored: Node) -> Node:
            origins = _from_json(stored) or self.origins
            turns = dict(origins.turns)
            if self.prompt:
                turns[self.prompt] = sorted({*turns.pop(self.prompt, []), *self.channels})
            return {
                "format": FORMAT,
                "conversation": origins.conversation,
                "channels": sorted(origins.channels | self.channels),
                "turns": dict(list(turns.items())[-_KEPT_TURNS:]),
            }

        if self.session_id:
            _folder(self.home).update(self.session_id, change)


def recorded(session_id: str, stored: StoredSessions) -> Origins | None:
    """The record of a session, or else of the nearest one that it came from. Does blocking I/O."""
    for _ in range(_MAX_ANCESTORS):
        if not session_id:
            break
        if origins := _from_json(_folder(active_home()).load(session_id)):
            return origins
        session_id = string(stored.row(session_id).get("parent_session_id"))
    return None


def presumed(rows: Iterable[Any]) -> Origins:
    """What a session without a record may have read, going by its transcript."""
    return Origins({ANY_PUBLIC} if any(_may_read_elsewhere(mapping(row)) for row in rows) else set())


async def refused(channels: set[str], reader: ThreadReader, audience: Audience) -> set[str]:
    """Those of `channels` that the access rule does not allow this audience now."""
    with log_errors("check what a session has read"):
        return channels - await reader.readable(channels, audience) if channels else set()
    return channels


def prompt_hash(prompt: str) -> str:
    return digest("".join(line_hashes(prompt)))


def _may_read_elsewhere(row: Node) -> bool:
    text, calls = text_of(row.get("content")), json.dumps(row.get("tool_calls"), default=str)
    has_link = row.get("role") == "user" and bool(Ref.links_in(text))
    return has_link or bool(SUMMARY.search(text)) or TOOL_NAME in calls or "session_search" in calls


@functools.cache
def _folder(home: Path) -> JsonFolder:
    return JsonFolder(state_folder(home) / "sessions", _KEPT_SESSIONS)


def _from_json(stored: Node) -> Origins | None:
    channels, turns = stored.get("channels"), mapping(stored.get("turns"))
    if stored.get("format") != FORMAT or not isinstance(channels, list):
        return None
    return Origins(
        set(map(string, channels)),
        {prompt: list(map(string, items(seen))) for prompt, seen in turns.items()},
        string(stored.get("conversation")),
    )
