"""What each session has been told, on disk: ids, times and hashes, and no message text."""

import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..thread.cursor import digest
from .storage import keep_newest, read_json, replace_file, state_folder

FORMAT = 1
MAX_THREADS = 5_000
NEXT_SESSION = "next"

# Enough to step back over a failed turn or a few undone ones. Further back, the thread is resent.
_KEPT_TURNS = 4
_KEPT_SESSIONS = 50
_PRUNE_EVERY = 250


class Session(NamedTuple):
    id: str
    opened: str
    """When its entry was made. Compression can change the id, and leaves this."""
    summary: str
    """The hash of what its last compression wrote."""


@dataclass(frozen=True)
class Turn:
    """A cursor, which holds only if the session's transcript shows that the turn arrived."""

    session: Session
    line: str
    """The hash of one line of the turn's prompt."""
    occurrence: int
    """Which occurrence of that line in the transcript it would be."""
    cursor: dict[str, Any]


@dataclass
class Record:
    turns: list[Turn] = field(default_factory=list)
    """Oldest first. Each builds on those before it."""
    emptied_by_user: str = ""
    """The session that the user chose to start afresh, or NEXT_SESSION."""
    sessions: list[str] = field(default_factory=list)
    """For `trace`, since older Hermes versions forget which thread a session was for."""


class Ledger:
    """Its methods block."""

    def __init__(self, home: Path) -> None:
        self._folder = state_folder(home) / "threads"
        self._lock = threading.Lock()
        self._writes = 0

    @staticmethod
    def key(channel: str, thread_ts: str, reader: str) -> str:
        return re.sub(r"[^\w.-]", "_", f"{channel[:30]}-{thread_ts[:30]}-{digest(reader)}")

    def keys(self, channel: str | None, thread_ts: str) -> list[str]:
        return [path.stem for path in self._folder.glob(f"{channel or '*'}-{thread_ts}-*.json")]

    def load(self, key: str) -> Record:
        stored = read_json(self._folder / f"{key}.json")
        if stored.get("format") != FORMAT:
            return Record()
        try:
            turns = [
                Turn(
                    Session(*map(str, turn["session"])),
                    str(turn["line"]),
                    int(turn["occurrence"]),
                    dict(turn["cursor"]),
                )
                for turn in stored["turns"]
            ]
            return Record(turns, str(stored["emptied_by_user"]), [str(known) for known in stored["sessions"]])
        except (KeyError, OverflowError, TypeError, ValueError):
            return Record()

    def update(self, key: str, change: Callable[[Record], None]) -> None:
        with self._lock:
            record = self.load(key)
            change(record)
            stored = {
                "format": FORMAT,
                "turns": [vars(turn) for turn in record.turns[-_KEPT_TURNS:]],
                "emptied_by_user": record.emptied_by_user,
                "sessions": list(dict.fromkeys(filter(None, record.sessions)))[-_KEPT_SESSIONS:],
            }
            replace_file(self._folder / f"{key}.json", json.dumps(stored).encode())
            if self._writes % _PRUNE_EVERY == 0:
                keep_newest(self._folder, MAX_THREADS)
            self._writes += 1
