"""Sorts any number of messages into threads, in little memory.

A reply can come years after its root, so no thread is complete before the last file has been read. Until then
the messages wait in a temporary database, which SQLite moves to a private file as it grows, and then deletes.
"""

import contextlib
import itertools
import marshal
import sqlite3
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import NamedTuple

from ..model import END_OF_TIME
from ..payload import Node, parse_ts, string
from ..render.context import DEPTH_MARK
from .names import PostedNames
from .versions import CHANGES, apply_edits, as_it_stands, subject_of, with_plain_ts

# An edit or deletion need not say which thread its message is in. A root is never later than its replies.
_MOVE_CHANGES_TO_THEIR_THREADS = """
    CREATE INDEX by_time ON entry (channel, time, root);
    UPDATE entry SET root = (
        SELECT min(root) FROM entry AS same WHERE (channel, time) = (entry.channel, entry.time)
    ) WHERE time AND EXISTS (
        SELECT 1 FROM entry AS same WHERE (channel, time) = (entry.channel, entry.time) AND root < entry.root
    );
"""


class Channel(NamedTuple):
    id: str = ""
    name: str = ""
    folder: str = ""
    """Tells apart channels of different exports that have the same name, and no id."""


class Spool:
    def __init__(self) -> None:
        self.count = 0
        self.names = PostedNames()
        self._channels: dict[Channel, int] = {}
        self._has_changes = False
        self._database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._database.executescript("PRAGMA journal_mode = OFF; PRAGMA page_size = 32768")
        self._database.execute("CREATE TABLE entry (root, channel, time, data)")

    def add(self, entries: Iterable[tuple[Channel, Node]]) -> None:
        rows = itertools.starmap(self._row, entries)
        with _disk_errors():
            self.count += self._database.executemany("INSERT INTO entry VALUES (?, ?, ?, ?)", rows).rowcount

    def _row(self, channel: Channel, entry: Node) -> tuple[int, int, int, bytes]:
        message = entry = with_plain_ts(entry)
        if entry.get("subtype") in CHANGES:
            message, self._has_changes = subject_of(entry), True
        self.names.note(message)
        time = root = min(parse_ts(message.get("ts")), END_OF_TIME)
        if "thread_ts" in message:
            root = min(parse_ts(message["thread_ts"]), END_OF_TIME) or time
        return root, self._channels.setdefault(channel, len(self._channels)), time, _packed(entry)

    def as_added(self) -> Iterator[tuple[Channel, Node]]:
        channels = list(self._channels)
        for number, data in self._database.execute("SELECT channel, data FROM entry ORDER BY rowid"):
            yield channels[number], marshal.loads(data)

    def threads(self, merged: Counter[str]) -> Iterator[tuple[Channel, list[Node]]]:
        """Each thread or lone message as it now stands, in order of its root's time."""
        with _disk_errors():
            if self._has_changes:
                self._database.executescript(_MOVE_CHANGES_TO_THEIR_THREADS)
            self._database.execute("CREATE INDEX by_root ON entry (root, channel)")
        rows = self._database.execute("SELECT root, channel, data FROM entry ORDER BY root, channel, rowid")
        channels = list(self._channels)
        for (root, number), group in itertools.groupby(rows, itemgetter(0, 1)):
            if not root:
                # Messages that have no ts have nothing to do with each other.
                yield from ((channels[number], [as_it_stands(marshal.loads(row[2]))]) for row in group)
                continue
            entries = [marshal.loads(row[2]) for row in group]
            is_settled = len(entries) == 1 and not self._has_changes
            yield channels[number], entries if is_settled else apply_edits(entries, merged)


def _packed(entry: Node) -> bytes:
    try:
        return marshal.dumps(entry)
    except ValueError:
        # From Python 3.12, json reads deeper nesting than marshal writes.
        flat = {key: value for key, value in entry.items() if not isinstance(value, dict | list)}
        return marshal.dumps(flat | {"text": f"{string(flat.get('text'))}\n{DEPTH_MARK}"})


@contextlib.contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise OSError(f"no room for a temporary file to sort messages in ({error}); set TMPDIR") from error
