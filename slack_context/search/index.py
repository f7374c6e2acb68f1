"""One channel's words in SQLite, with a record of which parts of the channel they cover.

An index only finds candidates, and may be lost at any moment. Each channel has its own, so that nothing about
one can affect a search of another. Every method blocks. Rows cross into SQLite as one JSON value, because a
thread that steps through them one by one must win back Python's lock for each.
"""

import contextlib
import functools
import json
import logging
import os
import sqlite3
import sys
import threading
import weakref
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..model import Span
from ..payload import Node, digest, items, parse_ts, string
from ..render import RENDERERS, RenderContext, render_message
from ..select.authors import app_name
from ..select.nearby import is_housekeeping
from ..settings import Settings
from ..slack.base import History
from .coverage import Coverage, Listed, UnreadThread, with_listed
from .query import Term
from .words import TOKENIZER, indexed_text

log = logging.getLogger("slack_context")

LOCK_SECONDS = 1.0
# Times are in microseconds. A message's time is its key, in `words` too.
# A top-level message is its own root, and `threads` has only those with replies.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS messages (time INTEGER PRIMARY KEY, root, author, size, digest);
CREATE INDEX IF NOT EXISTS by_root ON messages (root);
CREATE INDEX IF NOT EXISTS by_author ON messages (author);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, columnsize=0, tokenize="{TOKENIZER}");
CREATE TABLE IF NOT EXISTS threads (root INTEGER PRIMARY KEY, replies, latest, repliers, is_read);
CREATE INDEX IF NOT EXISTS unread ON threads (latest) WHERE NOT is_read;
CREATE TABLE IF NOT EXISTS listed (oldest, latest, checked);
PRAGMA user_version = 1;
COMMIT;
"""
_LIST = "(SELECT value FROM json_each(?))"


class IndexLost(Exception):
    """The index failed, and has been replaced by an empty one."""


class Entry(NamedTuple):
    """A message, as far as ranking needs it."""

    time: int
    root: int
    author: str
    """See `author_key`."""
    size: int


@dataclass(frozen=True)
class Lookup:
    """What an index held at one moment, within a span."""

    coverage: Coverage
    messages: int
    times_by_term: dict[Term, list[int]]
    times_by_author: dict[str, list[int]]
    roots_with_replies: set[int]


def author_key(message: Node) -> str:
    """The JSON of a message that holds only the fields which say who wrote this one."""
    subtype = "bot_message" if message.get("subtype") == "bot_message" else ""
    user, bot = string(message.get("user")), string(message.get("bot_id"))
    return _compact_json(user=user, bot_id=bot, username=app_name(message), subtype=subtype)


@functools.lru_cache(maxsize=1_024)
def _compact_json(**fields: str) -> str:
    return json.dumps({name: value for name, value in fields.items() if value}, separators=(",", ":"))


def root_time(message: Node) -> int:
    return parse_ts(message.get("thread_ts")) or parse_ts(message.get("ts"))


class ChannelIndex:
    """In memory, or in the file at `path`. Threads and processes may share it. Methods raise IndexLost."""

    def __init__(self, settings: Settings, path: Path | None = None) -> None:
        self.path = path
        self.bytes = 0
        """Its size after the last use."""
        self._dropped_keys = {"reactions": None, "edited": None}
        self._dropped_keys |= {} if settings.include_attachments else {"attachments": None}
        self._lock = threading.Lock()
        self._memory: sqlite3.Connection | None = None
        self._has_failed = False

    def store(self, histories: Iterable[History], now: int) -> bool:
        """Make the index agree with these pages of the channel, and threads. True if any words changed."""
        rendered = [(history, self._rows(_own_messages(history))) for history in histories]
        has_changed = False
        with self._transaction("IMMEDIATE") as db:
            for history, rows in rendered:
                store = _store_thread if history.ref.thread_ts else _store_page
                has_changed |= _replace(db, store(db, history, now), rows)
        return has_changed

    def add(self, messages: Iterable[Node]) -> None:
        """Add messages without any claim to cover the channel."""
        rows = self._rows(messages)
        with self._transaction("IMMEDIATE") as db:
            _replace(db, (), rows)

    def mark_changed(self, roots: Collection[int], now: int) -> None:
        with self._transaction("IMMEDIATE") as db:
            db.execute(
                "INSERT INTO threads SELECT value, 0, ?, '', 0 FROM json_each(?) WHERE true "
                "ON CONFLICT (root) DO UPDATE SET is_read = 0, latest = max(latest, excluded.latest)",
                (now, json.dumps(list(roots))),
            )

    def coverage(self, span: Span, most_unread: int) -> Coverage:
        with self._transaction() as db:
            return _coverage(db, span, most_unread)

    def authors(self) -> list[str]:
        with self._transaction() as db:
            return _column(db, "author", "(SELECT DISTINCT author FROM messages)")

    def look_up(self, terms: Iterable[Term], authors: Iterable[str], span: Span) -> Lookup:
        with_term = "words WHERE words MATCH ? AND rowid BETWEEN ? AND ?"
        by_author = "messages WHERE author = ? AND time BETWEEN ? AND ?"
        # Without bounds, SQLite counts whole pages at a time.
        within = "" if span == Span() else f"WHERE time BETWEEN {span.oldest} AND {span.latest}"
        with self._transaction() as db:
            return Lookup(
                _coverage(db, span, sys.maxsize),
                db.execute(f"SELECT count(*) FROM messages {within}").fetchone()[0],
                {term: _column(db, "rowid", with_term, term.expression, *span) for term in terms},
                {author: _column(db, "time", by_author, author, *span) for author in authors},
                set(_column(db, "root", "threads")),
            )

    def around(self, times: Iterable[int]) -> list[Entry]:
        """The whole threads of these messages, and the top-level messages just before and after each."""
        found = f"""(WITH own AS (SELECT DISTINCT root FROM messages WHERE time IN {_LIST})
            SELECT * FROM messages WHERE root IN own OR time IN (
                SELECT (SELECT max(root) FROM messages WHERE root < own.root) FROM own UNION
                SELECT (SELECT min(root) FROM messages WHERE root > own.root) FROM own))"""
        with self._transaction() as db:
            rows = _column(db, "json_array(time, root, author, size)", found, json.dumps(list(times)))
        return sorted(map(Entry._make, rows))

    def in_pages(self, times: Iterable[int], page_size: int) -> list[Span]:
        """Spans that hold these top-level messages, and each at most `page_size` such messages in all."""
        floor = "(SELECT DISTINCT root FROM messages WHERE root <= ? ORDER BY root DESC LIMIT 1 OFFSET ?)"
        spans, left = [], sorted(times)
        with self._transaction() as db:
            while left:
                below = max(_column(db, "root", floor, left[-1], page_size), default=0)
                spans.append(Span(next(time for time in left if time > below), left[-1]))
                left = [time for time in left if time <= below]
        return spans

    def _rows(self, messages: Iterable[Node]) -> dict[int, Node]:
        rows = {}
        for message in messages:
            text = render_message(message | self._dropped_keys, RenderContext(RENDERERS, None))
            if text and not is_housekeeping(message):
                # With its author in the text, a name finds both someone's messages and mentions of them.
                author = " ".join([string(message.get("user")), app_name(message)])
                words = indexed_text(f"{text} {author}")
                rows[parse_ts(message["ts"])] = {
                    "root": root_time(message),
                    "author": author_key(message),
                    "size": len(text),
                    "digest": digest(words),
                    "words": words,
                }
        return rows

    @contextlib.contextmanager
    def _transaction(self, kind: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                with self._connection() as db, db:
                    db.execute(f"BEGIN {kind}")
                    yield db
                    size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                    (self.bytes,) = db.execute(size).fetchone()
            except (sqlite3.Error, OSError, ValueError) as error:
                self._start_again(error)
                raise IndexLost from None

    @contextlib.contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """A file is opened for each use, so that it may be deleted or replaced between two uses."""
        if path := self.path:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            with contextlib.closing(sqlite3.connect(path, LOCK_SECONDS, isolation_level=None)) as db:
                yield _prepared(db)
            return
        if self._memory is None:
            db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            weakref.finalize(self, db.close).atexit = False
            self._memory = _prepared(db)
        yield self._memory

    def _start_again(self, error: Exception) -> None:
        """A damaged file gets one new start. After that, or if it is locked, the index moves to memory."""
        cause = getattr(error, "sqlite_errorname", type(error).__name__)
        log.warning("A search index failed with %s, and is started again", cause)
        is_locked = cause.startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
        if (path := self.path) and not is_locked:
            with contextlib.suppress(OSError):
                path.unlink()
        if is_locked or self._has_failed:
            self.path = None
        self._memory, self._has_failed = None, True


def _prepared(db: sqlite3.Connection) -> sqlite3.Connection:
    db.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")
    if db.execute("PRAGMA user_version").fetchone() == (0,):
        db.executescript(_SCHEMA)
    return db


def _column(db: sqlite3.Connection, value: str, source: str, *parameters: object) -> list[Any]:
    (found,) = db.execute(f"SELECT json_group_array({value}) FROM {source}", parameters).fetchone()
    return items(json.loads(found))


def _listed(db: sqlite3.Connection) -> list[Listed]:
    rows = _column(db, "json_array(oldest, latest, checked)", "listed")
    return sorted(Listed(Span(oldest, latest), checked) for oldest, latest, checked in rows)


def _coverage(db: sqlite3.Connection, span: Span, most_unread: int) -> Coverage:
    where = "NOT is_read AND latest >= ? AND root <= ?"
    unread = f"(SELECT * FROM threads WHERE {where} ORDER BY latest DESC LIMIT ?)"
    threads = _column(db, "json_array(root, latest, repliers)", unread, *span, most_unread)
    (newest,) = db.execute("SELECT max(root) FROM messages WHERE root <= ?", [span.latest]).fetchone()
    return Coverage(span, newest or 0, _listed(db), list(map(UnreadThread._make, threads)))


def _own_messages(history: History) -> Sequence[Node]:
    """A reply that was also sent to the channel is stored with its thread."""
    if history.ref.thread_ts:
        return history.with_root
    return [message for message in history.messages if root_time(message) == parse_ts(message["ts"])]


def _store_page(db: sqlite3.Connection, page: History, now: int) -> list[int]:
    """Record a page's threads and span. Returns the times of the stored messages that the page replaces."""
    roots = [message for message in _own_messages(page) if message.get("reply_count")]
    kept = json.dumps([root_time(root) for root in roots])
    replaced, listed = [], _listed(db)
    for span in page.covered:
        gone = f"root BETWEEN ? AND ? AND root NOT IN {_LIST}"
        db.execute(f"DELETE FROM threads WHERE {gone}", (*span, kept))
        replaced += _column(db, "time", f"messages WHERE {gone}", *span, kept)
        listed = with_listed(listed, span, page, now)
    _store_roots(db, roots, is_read=False)
    db.execute("DELETE FROM listed")
    db.executemany("INSERT INTO listed VALUES (?, ?, ?)", [(*each.span, each.checked) for each in listed])
    return replaced


def _store_thread(db: sqlite3.Connection, thread: History, now: int) -> list[int]:
    """Record that a thread was read. Returns the times of the stored messages that it replaces."""
    root, is_gone = parse_ts(thread.ref.thread_ts), thread.error_code == "thread_not_found"
    if is_gone or (thread.root and not thread.gaps and not thread.messages):
        db.execute("DELETE FROM threads WHERE root = ?", [root])
    elif not thread.gaps:
        _store_roots(db, [thread.root] if thread.root else [], is_read=True)
        db.execute("UPDATE threads SET is_read = 1 WHERE root = ?", [root])
    stored = _column(db, "time", "messages WHERE root = ?", root)
    return [time for time in stored if is_gone or (thread.covers(time) and (thread.root or time != root))]


def _store_roots(db: sqlite3.Connection, roots: Iterable[Node], *, is_read: bool) -> None:
    """A thread that was read stays so for as long as Slack's numbers for it are the same."""
    rows = {
        root_time(root): {
            "replies": string(root.get("reply_count")),
            "latest": parse_ts(root.get("latest_reply")) or root_time(root),
            "repliers": " ".join(map(string, items(root.get("reply_users")))),
        }
        for root in roots
    }
    db.execute(
        f"INSERT INTO threads SELECT key, {_fields('replies', 'latest', 'repliers')}, ? FROM json_each(?) "
        "WHERE true ON CONFLICT (root) DO UPDATE SET replies = excluded.replies, latest = excluded.latest, "
        "repliers = excluded.repliers, is_read = is_read AND replies = excluded.replies "
        "AND latest = excluded.latest",
        (is_read, json.dumps(rows)),
    )


def _replace(db: sqlite3.Connection, old: Iterable[int], rows: dict[int, Node]) -> bool:
    """Delete the `old` messages and store `rows`, touching only what differs. True if anything did."""
    times = json.dumps([*old, *rows])
    stored = dict(_column(db, "json_array(time, digest)", f"messages WHERE time IN {_LIST}", times))
    new = {time: row for time, row in sorted(rows.items()) if stored.get(time) != row["digest"]}
    outdated = [time for time in stored if time in new or time not in rows]
    if outdated:
        db.execute(f"DELETE FROM words WHERE rowid IN {_LIST}", [json.dumps(outdated)])
        db.execute(f"DELETE FROM messages WHERE time IN {_LIST}", [json.dumps(outdated)])
    if new:
        added = [json.dumps(new, ensure_ascii=False)]
        columns = _fields("root", "author", "size", "digest")
        db.execute(f"INSERT INTO messages SELECT key, {columns} FROM json_each(?)", added)
        db.execute(f"INSERT INTO words (rowid, text) SELECT key, {_fields('words')} FROM json_each(?)", added)
    return bool(new or outdated)


def _fields(*names: str) -> str:
    return ", ".join(f"json_extract(value, '$.{name}')" for name in names)
