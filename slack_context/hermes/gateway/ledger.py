"""What each session has been told, on disk: ids, times, counts and hashes, and no message text."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ...payload import digest
from .storage import JsonFolder, state_folder

FORMAT = 2
MAX_THREADS = 5_000
NEXT_SESSION = "next"
FLAT = "channel"
"""Takes the place of the thread's ts in a key, when Hermes answers in the channel itself."""

# Enough to step back over a failed turn or a few undone ones. Further back, the thread is resent.
_KEPT_CHECKPOINTS = 4
_KEPT_SESSIONS = 50
_KEPT_RECEIPTS = 200
_KEPT_POSTS = 1_000

Outcome = Literal["delivered", "nothing new", "failed", "stock"]
"""With "stock", our read failed, and the turn got Hermes's own history instead."""


class Session(NamedTuple):
    id: str
    """Empty if Hermes had not made the session yet."""
    opened: str
    """When its entry was made. Compression can change the id, but not this."""
    summary: str
    """The hash of what its last compression wrote."""


@dataclass(frozen=True)
class Checkpoint:
    """The cursor after one turn. It is valid only if the session's transcript holds that turn."""

    session: Session
    line: str
    """The hash of one line of the turn's prompt."""
    occurrence: int
    """Which occurrence of that line in the transcript it would be."""
    cursor: dict[str, Any]
    message_ts: str = ""
    received_at: float = 0.0
    """When Hermes received the message."""
    awaited: list[str] = field(default_factory=list)
    """Earlier questions, by ts, that were left out because their own turns were still to come."""


@dataclass(frozen=True)
class Receipt:
    """What one turn was given, for `trace`. `line` and `received_at` find the turn in the transcript."""

    message_ts: str
    line: str
    received_at: float
    outcome: Outcome
    characters: int
    messages: int
    images: int
    notes: list[str]


@dataclass
class Record:
    checkpoints: list[Checkpoint] = field(default_factory=list)
    """Oldest first. Each builds on those before it."""
    emptied_by_user: str = ""
    """The session that the user chose to start afresh, or NEXT_SESSION."""
    sessions: list[str] = field(default_factory=list)
    """For `trace`, since older Hermes versions forget which thread a session was for."""
    receipts: list[Receipt] = field(default_factory=list)
    posts: list[str] = field(default_factory=list)
    """The ts of each message that the session posted, or else its text's hash, and the id of each file."""
    posts_since: float = 0.0
    """When `posts` began. Version 0.1 kept none, so the agent's earlier posts count as the session's."""


class Ledger:
    """One record for each thread. Every method does blocking I/O."""

    def __init__(self, home: Path, on_unwritable: Callable[[OSError], None] = lambda error: None) -> None:
        self._folder = JsonFolder(state_folder(home) / "threads", MAX_THREADS, on_unwritable)

    @staticmethod
    def key(channel: str, thread_ts: str, owner: str) -> str:
        return re.sub(r"[^\w.-]", "_", f"{channel[:30]}-{thread_ts[:30]}-{digest(owner)}")

    def keys(self, channel: str | None, thread_ts: str) -> list[str]:
        return [path.stem for path in self._folder.path.glob(f"{channel or '*'}-{thread_ts}-*.json")]

    def load(self, key: str) -> Record:
        return _from_json(self._folder.load(key))

    def update(self, key: str, change: Callable[[Record], None]) -> None:
        def changed(stored: dict[str, Any]) -> dict[str, Any]:
            record = _from_json(stored)
            change(record)
            return _to_json(record)

        self._folder.update(key, changed)


def _to_json(record: Record) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "turns": record.checkpoints[-_KEPT_CHECKPOINTS:],
        "emptied_by_user": record.emptied_by_user,
        "sessions": list(dict.fromkeys(filter(None, record.sessions)))[-_KEPT_SESSIONS:],
        "receipts": record.receipts[-_KEPT_RECEIPTS:],
        "posts": record.posts[-_KEPT_POSTS:],
        "posts_since": record.posts_since,
    }


def _from_json(stored: dict[str, Any]) -> Record:
    """The record, which is empty if its file was missing or damaged."""
    try:
        return _parse(stored) if stored["format"] in (1, FORMAT) else Record()
    except (KeyError, OverflowError, TypeError, ValueError):
        return Record()


def _parse(stored: dict[str, Any]) -> Record:
    """Format 2 only added fields, so format 1 is read by giving them defaults. Cursors pass untouched."""
    checkpoints = [
        Checkpoint(
            Session(*map(str, turn["session"])),
            str(turn["line"]),
            int(turn["occurrence"]),
            dict(turn["cursor"]),
            str(turn.get("message_ts", "")),
            float(turn.get("received_at", 0)),
            list(map(str, turn.get("awaited", []))),
        )
        for turn in stored["turns"]
    ]
    receipts = [Receipt(**receipt) for receipt in stored.get("receipts", [])]
    return Record(
        checkpoints,
        str(stored["emptied_by_user"]),
        list(map(str, stored["sessions"])),
        receipts,
        list(map(str, stored.get("posts", []))),
        float(stored.get("posts_since", 0)),
    )
