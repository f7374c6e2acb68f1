"""The Hermes around one adapter, reached through the seams."""

import inspect
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...payload import Node, mapping
from . import seams
from .seams import Seam

_MAX_LINEAGE = 100


def active_home() -> Path:
    """The home of the profile in use. A gateway that serves several changes it for each turn."""
    return Path(seams.HOME.call() or os.environ.get("HERMES_HOME") or Path.home() / ".hermes")


class Hermes:
    """Where a seam is gone, its answers are the cautious ones."""

    def __init__(self, adapter: Any) -> None:
        self.adapter = adapter
        self.home = active_home()

    @property
    def runner(self) -> Any:
        return self.find(seams.RUNNER) or getattr(self.find(seams.BUSY_HANDLER), "__self__", None)

    @property
    def store(self) -> Any:
        return self.find(seams.STORE)

    @property
    def database(self) -> Any:
        return self.find(seams.DATABASE)

    @property
    def stored(self) -> "StoredSessions":
        return StoredSessions(self.database)

    def find(self, seam: Seam) -> Any:
        return getattr(self._owner(seam), seam.name, None)

    def _owner(self, seam: Seam) -> Any:
        return getattr(self, seam.owner) if seam.owner in seams.OBJECTS else seams.module(seam.owner)

    def lost(self) -> list[Seam]:
        """The seams that are gone. The list is complete only once the gateway has set the adapter up."""
        owners = [(seam, self._owner(seam)) for seam in seams.SEAMS if not seam.is_optional]
        return [
            seam
            for seam, owner in owners
            if owner is not None
            and not hasattr(owner, seam.name)
            and hasattr(owner, seam.only_with or "__class__")
        ]

    def adapter_of(self, source: Any) -> Any:
        """The adapter that answers `source`, or None if that cannot be told."""
        if look_up := self.find(seams.ADAPTER_OF):
            return look_up(source)
        if getattr(source, "profile", None):
            return None
        return (self.find(seams.ADAPTERS) or {}).get(source.platform)

    def client(self, channel: str, team: str = "") -> Any:
        """The Slack client of a conversation's workspace."""
        get_client = self.find(seams.CLIENT)
        return get_client(channel, **accepted(get_client, team_id=team))

    def authorises(self, source: Any, user_id: str | None = None) -> bool:
        """Whether Hermes would answer the sender of `source`, or `user_id` in their place."""
        if user_id is not None:
            source = replace(source, user_id=user_id, user_name=None, is_bot=False)
        verdict = None
        if (check := self.find(seams.SENDER_CHECK)) and not source.is_bot:
            # A route can be bound to one thread, with an allow-list of its own.
            options = accepted(check, thread_id=source.thread_id)
            verdict = check(source.user_id, source.chat_type, source.chat_id, **options)
        if verdict is None and (check := self.find(seams.USER_CHECK)):
            verdict = check(source)
        return bool(verdict)

    def has_vision(self, source: Any) -> bool:
        """False if Hermes would have another model describe each image. Does blocking I/O."""
        decide = self.find(seams.IMAGE_MODE)
        if decide is None:
            return True
        # From 0.18, a session can have a model of its own.
        return bool(decide(**accepted(decide, source=source)) != "text")

    def session(self, source: Any) -> Any:
        """The store's entry, found without the reset that `get_or_create_session` performs."""
        key, entries = self.find(seams.SESSION_KEY), self.find(seams.SESSIONS)
        return entries.get(key(source)) if key and entries else None

    def transcript(self, source: Any) -> list[Any]:
        """The history that the session's next turn is expected to start with. Does blocking I/O."""
        entry, load = self.session(source), self.find(seams.TRANSCRIPT)
        if entry is None or entry.suspended or not load:
            return []
        if self.stored.row(entry.session_id).get("end_reason") not in (None, "compression"):
            return []
        return list(load(entry.session_id) or [])


class StoredSessions:
    """Hermes's database of sessions, which may be None. Every method does blocking I/O."""

    def __init__(self, database: Any) -> None:
        self._database = database

    def row(self, session_id: str) -> Node:
        """What the database holds of a session, but for its messages."""
        look_up = getattr(self._database, seams.SESSION_ROW.name, None)
        return mapping(look_up(session_id)) if look_up else {}

    def lineage(self, session_id: str) -> tuple[list[str], list[Any]]:
        """The ids of a session and of those compressed into it, and their rows.

        Rows that the user undid are left out.
        """
        get_messages = getattr(self._database, seams.MESSAGE_ROWS.name, None)
        if not (get_messages and session_id):
            return [], []
        ids = [session_id]
        while len(ids) < _MAX_LINEAGE and (parent := self.row(ids[-1]).get("parent_session_id")):
            if self.row(parent).get("end_reason") != "compression":
                break
            ids.append(parent)
        options = accepted(get_messages, include_inactive=True)
        rows = [row for known in ids for row in get_messages(known, **options) or []]
        return ids, [row for row in rows if row.get("active", 1) or row.get("compacted")]


def accepted(function: Callable[..., Any], **options: Any) -> dict[str, Any]:
    """Those of `options` that this release's `function` takes."""
    return {name: value for name, value in options.items() if name in inspect.signature(function).parameters}


def team_of(source: Any) -> str:
    """The workspace's id. Before 0.19, Hermes finds the workspace from the channel instead."""
    return getattr(source, "scope_id", None) or ""
