"""Migrates a cursor of format 1, whose hashes were of rendered text. Each goes when its message is read.

Equal hashes prove that nothing changed. Unequal ones may only mean that the message renders better today, so
a change needs other evidence as well. Without any, the message is reported as one that could not be checked.
"""

import re
from dataclasses import replace
from typing import NamedTuple

from ..model import Span
from ..payload import Node, digest, mapping, nodes, parse_ts, string
from ..render import extract_text
from ..render.files import file_kind, transcript
from ..slack.base import History
from ..slack.people import Identity
from .cursor import Cursor
from .updates import mark_of

OLD_HASH = "format 1 "
"""Goes before such a hash, which then equals none of today's."""
_CHANGED = "changed"
_WORD_KEYS = ("text", "blocks", "room", "client_msg_id")
_CARD_KEYS = {"id", "color", "fallback", "pretext", "title", "text", "fields", "footer"}
_MARKUP = re.compile(r"[<`]|\\n")


class _Comparison(NamedTuple):
    has_same_words: bool
    has_same_extras: bool
    is_certain: bool


def from_format_1(old: Node) -> tuple[Cursor, Node]:
    """The cursor, and the stored fields that only need their names in format 2.

    Format 1 knew the messages that it showed, and one time up to which all were shown or counted.
    """
    settled = parse_ts(str(float(old["settled"])))
    replies = [parse_ts(ts) for ts in old["seen"] if not old["thread"].endswith(ts)]
    cursor = Cursor(
        old["thread"],
        began=parse_ts(str(float(old["began"]))),
        restoring=old["restoring"],
        unread=(Span(settled + 1 if settled else 0),),
        counted_until=settled,
        recheck_from=min([settled, *replies]),
    )
    seen = {"shown": old["seen"], "format_1": list(old["seen"])}
    return cursor, seen | {"files": old["files"], "files_to_retry": old["owed"]}


def with_todays_hashes(cursor: Cursor, history: History, me: Identity) -> tuple[Cursor, list[int]]:
    """The cursor, and the times of the messages that may or may not have changed."""
    marks, in_doubt = {}, []
    for message in history.with_root:
        old = cursor.shown.get(message["ts"])
        if old and old.words.startswith(OLD_HASH):
            same = _compare(message, (old.words.removeprefix(OLD_HASH), old.extras), cursor.counted_until)
            today = mark_of(message, me)
            marks[message["ts"]] = today._replace(
                words=today.words if same.has_same_words else _CHANGED,
                extras=today.extras if same.has_same_extras else _CHANGED,
            )
            in_doubt += [] if same.is_certain else [parse_ts(message["ts"])]
    return replace(cursor, shown={**cursor.shown, **marks}), in_doubt


def _compare(message: Node, hashes: tuple[str, str], read_until: int) -> _Comparison:
    words = extract_text({key: message[key] for key in _WORD_KEYS if key in message})
    # Format 1 was written before colours were shown.
    extras = extract_text({"attachments": [a | {"color": None} for a in nodes(message.get("attachments"))]})
    for file in nodes(message.get("files")):
        extras += f"{file.get('id')}{file_kind(file) == 'gone'}{transcript(file)}"
    words_differ, extras_differ = digest(words) != hashes[0], (digest(extras) if extras else "") != hashes[1]

    edited_at = parse_ts(mapping(message.get("edited")).get("ts"))
    was_edited = edited_at > read_until or message.get("subtype") == "tombstone"
    # Every version renders plain words, and plain cards, as they were typed.
    is_plain = words == string(message.get("text")) and not message.get("blocks")
    has_gained_or_lost = bool(hashes[1]) != bool(extras)
    is_plain_card = not message.get("files") and all(map(_is_plain_card, nodes(message.get("attachments"))))
    words_changed = words_differ and (was_edited or is_plain)
    extras_changed = extras_differ and (was_edited or has_gained_or_lost or is_plain_card)
    is_certain = words_changed or extras_changed or not (words_differ or extras_differ)
    return _Comparison(not words_changed, not extras_changed, is_certain)


def _is_plain_card(attachment: Node) -> bool:
    has_words = any(map(attachment.get, ("title", "text", "fields")))
    return has_words and _CARD_KEYS.issuperset(attachment) and not _MARKUP.search(str(attachment))
