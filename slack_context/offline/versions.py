"""Turns a log of messages, with its edits, deletions and duplicates, into the messages as they now stand."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ..payload import Node, format_ts, items, mapping, parse_ts, string

MESSAGE_TYPES = ("message", "app_mention")
CHANGES = ("message_changed", "message_replied", "message_deleted")
CONTENT_KEYS = ("text", "blocks", "attachments", "files")
REPLY_KEYS = frozenset({"slackdump_thread_replies", "thread_replies", "replies"})
"""Where tools that save a channel put a thread's replies inside its root."""

_TS = re.compile(r"[0-9]+\.[0-9]+")
_AUTHOR_AND_PLACE = ("user", "user_profile", "bot_id", "bot_profile", "username", "thread_ts", "reply_count")


def with_plain_ts(entry: Node) -> Node:
    """The entry with `ts` and `thread_ts` as Slack writes them. Some tools save them as numbers."""
    for key in ("ts", "thread_ts"):
        if key in entry and not (isinstance(entry[key], str) and _TS.fullmatch(entry[key])):
            time = parse_ts(string(entry[key]))
            entry = entry | {key: format_ts(time)} if time else _without(entry, (key,))
    return entry


def nested_replies(root: Node) -> Iterator[tuple[str, Node]]:
    """Each reply that is saved inside `root`, and its JSON path from there."""
    for key in sorted(REPLY_KEYS.intersection(root)):
        for index, reply in enumerate(items(root[key])):
            # The list may repeat the root, and Slack's own `replies` holds only times and authors.
            if has_content(reply) and parse_ts(string(reply.get("ts"))) and reply["ts"] != root.get("ts"):
                yield f".{key}[{index}]", reply | {"thread_ts": reply.get("thread_ts") or root.get("ts")}


def has_content(value: object) -> bool:
    """True if `value` has the words, blocks, attachments or files of a message."""
    return any(isinstance(mapping(value).get(key), str if key == "text" else list) for key in CONTENT_KEYS)


def subject_of(change: Node) -> Node:
    """What an edit or deletion says of its message's ts, author and thread.

    An event nests the message. An export's entry has the new words itself, and points to the original.
    """
    copies = [change, *(mapping(change.get(key)) for key in ("original", "previous_message", "message"))]
    subject = {key: copy[key] for copy in copies for key in ("ts", *_AUTHOR_AND_PLACE) if copy.get(key)}
    pointers = (change.get("deleted_ts"), change.get("original_ts"), subject.get("ts"))
    ts = next((ts for ts in pointers if parse_ts(string(ts))), change.get("ts"))
    return with_plain_ts(subject | {"ts": ts})


def apply_edits(entries: Iterable[Node], merged: Counter[str]) -> list[Node]:
    """One conversation's messages, oldest first. `merged` counts the entries that went into another."""
    by_ts: dict[str, list[Node]] = {}
    changes = []
    for entry in entries:
        if entry.get("subtype") in CHANGES:
            changes.append(entry)
        elif (ts := string(entry.get("ts"))) not in by_ts:
            by_ts[ts] = [entry]
        elif ts and _is_same_message(by_ts[ts][-1], entry):
            merged["duplicates"] += 1
            by_ts[ts][-1] = max(entry, by_ts[ts][-1], key=_edited_at)
        else:
            by_ts[ts].append(entry)
    for change in sorted(changes, key=lambda change: parse_ts(change.get("ts"))):
        if (ts := string(subject_of(change).get("ts"))) and ts in by_ts:
            merged["edits and deletions"] += 1
            by_ts[ts][-1] = _changed(by_ts[ts][-1], change)
        else:
            by_ts.setdefault(ts, []).append(as_it_stands(change))
    return [message for ts in sorted(by_ts, key=parse_ts) for message in by_ts[ts]]


def as_it_stands(entry: Node) -> Node:
    """A message itself, or for an edit or deletion, what it makes of its message."""
    return _changed(subject_of(entry), entry) if entry.get("subtype") in CHANGES else entry


def _edited_at(message: Node) -> int:
    return parse_ts(mapping(message.get("edited")).get("ts"))


def _is_same_message(first: Node, second: Node) -> bool:
    """True if two entries with one ts are one message. A hand-made file may reuse a ts."""
    return first.get("user") == second.get("user") and (
        _edited_at(first) != _edited_at(second) or all(first.get(k) == second.get(k) for k in CONTENT_KEYS)
    )


def _changed(message: Node, change: Node) -> Node:
    if change["subtype"] == "message_deleted":
        kept = {key: message[key] for key in ("ts", *_AUTHOR_AND_PLACE) if key in message}
        return {**kept, "type": "message", "subtype": "tombstone"}
    # An export has the message as it last stood, and its older edits besides.
    if _edited_at(message) > parse_ts(change.get("ts")):
        return message
    if isinstance(new := change.get("message"), dict):
        return _without(message, CONTENT_KEYS) | with_plain_ts(new)
    if not (content := {key: change[key] for key in CONTENT_KEYS if key in change}):
        return message
    is_same_text = content.get("text") == message.get("text")
    edited = {"edited": {"ts": change.get("ts")}}
    return _without(message, () if is_same_text else ("text", "blocks")) | content | edited


def _without(message: Node, keys: tuple[str, ...]) -> Node:
    return {key: value for key, value in message.items() if key not in keys}
