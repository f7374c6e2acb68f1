"""A cursor as JSON. It holds ids, times and hashes, and no message text."""

from collections.abc import Iterable
from typing import Any

from ..model import Span
from ..payload import format_ts
from .cursor import Cursor
from .cursor_format_1 import OLD_HASH, from_format_1
from .updates import Mark

FORMAT = 2
_TIMES = ("began", "counted_until", "recheck_from", "last_stated_time")


def to_json(cursor: Cursor) -> dict[str, Any]:
    """Times are strings, as in Slack, since some JSON stores round long numbers."""
    return {
        "format": FORMAT,
        "thread": cursor.thread,
        **{name: format_ts(getattr(cursor, name)) for name in _TIMES},
        "restoring": cursor.restoring,
        "knows_the_rule": cursor.has_seen_quoting_notice,
        "is_recheck_overdue": cursor.is_recheck_overdue,
        "known_replies": cursor.known_replies,
        "unread": [list(map(format_ts, span)) for span in cursor.unread],
        "missed": list(map(format_ts, cursor.missed or ())),
        "shown": {
            ts: f"{m.words.removeprefix(OLD_HASH)}:{m.extras}:{m.author}" for ts, m in cursor.shown.items()
        },
        "format_1": [ts for ts, mark in cursor.shown.items() if mark.words.startswith(OLD_HASH)],
        "reactions": {
            ts: {emoji: [count, *users] for emoji, (count, users) in mark.reactions.items()}
            for ts, mark in cursor.shown.items()
            if mark.reactions
        },
        "counted": sorted(cursor.counted),
        "files": list(cursor.files),
        "files_to_retry": sorted(cursor.files_to_retry),
        "in_view": list(cursor.in_view),
        "zones_told": list(cursor.zones_told),
        "namesakes": {name: list(ids) for name, ids in cursor.namesakes.items()},
    }


def from_json(value: Any, thread: str) -> Cursor | None:
    """None unless `value` is a sound cursor for this thread."""
    try:
        stored = value
        if value["format"] == 1:
            cursor, fields = from_format_1(value)
            stored = to_json(cursor) | fields
        if stored["format"] != FORMAT or stored["thread"] != thread or not stored["unread"]:
            return None
        format_1 = set(stored["format_1"])
        began, counted_until, recheck_from, last_stated_time = (_time(stored[name]) for name in _TIMES)
        return Cursor(
            thread,
            began=began,
            restoring=bool(stored["restoring"]),
            unread=tuple(Span(_time(oldest), _time(latest)) for oldest, latest in stored["unread"]),
            missed=Span(*map(_time, stored["missed"])) if stored["missed"] else None,
            counted_until=counted_until,
            recheck_from=recheck_from,
            is_recheck_overdue=bool(stored["is_recheck_overdue"]),
            known_replies=int(stored["known_replies"]),
            shown={
                ts: _mark(ts, hashes, stored["reactions"].get(ts, {}), ts in format_1)
                for ts, hashes in stored["shown"].items()
            },
            counted=frozenset(_strings(stored["counted"])),
            files=_strings(stored["files"]),
            files_to_retry=frozenset(_strings(stored["files_to_retry"])),
            namesakes={name: _strings(ids) for name, ids in stored["namesakes"].items()},
            # Version 0.2.0 wrote format 2 without these two.
            in_view=_strings(stored.get("in_view", [])),
            zones_told=_strings(stored.get("zones_told", [])),
            last_stated_time=last_stated_time,
            has_seen_quoting_notice=bool(stored["knows_the_rule"]),
        )
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        return None


def _mark(ts: str, hashes: str, reactions: dict[str, list[Any]], is_format_1: bool) -> Mark:
    _time(ts)
    words, extras, author = hashes.split(":", 2)
    by_emoji = {emoji: (int(count), _strings(users)) for emoji, (count, *users) in reactions.items()}
    return Mark(OLD_HASH + words if is_format_1 else words, extras, author, by_emoji)


def _time(ts: str) -> int:
    seconds, microseconds = ts.split(".")
    return int(seconds) * 1_000_000 + int(microseconds.ljust(6, "0"))


def _strings(values: Iterable[object]) -> tuple[str, ...]:
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise TypeError("not a list of strings")
    return tuple(values)
