"""Compares a message with the hashes in a cursor of format 1, which were of rendered text.

Equal hashes prove that nothing changed. Unequal ones may only mean that the message renders better today, so
a change needs other evidence as well. Without any, the message is reported as one that could not be checked.
"""

import re
from typing import NamedTuple

from ..payload import Node, digest, mapping, nodes, parse_ts, string
from ..render import extract_text
from ..render.files import file_kind, transcript

_WORD_KEYS = ("text", "blocks", "room", "client_msg_id")
_CARD_KEYS = {"id", "color", "fallback", "pretext", "title", "text", "fields", "footer"}
_MARKUP = re.compile(r"[<`]|\\n")


class Comparison(NamedTuple):
    has_same_words: bool
    has_same_extras: bool
    is_certain: bool


def compare_with_format_1(message: Node, hashes: tuple[str, str], read_until: int) -> Comparison:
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
    return Comparison(not words_changed, not extras_changed, is_certain)


def _is_plain_card(attachment: Node) -> bool:
    has_words = any(map(attachment.get, ("title", "text", "fields")))
    return has_words and _CARD_KEYS.issuperset(attachment) and not _MARKUP.search(str(attachment))
