"""Short hashes of a message's content. They are of Slack's data, so a better rendering changes none."""

import json

from ..payload import WORD_KEYS, Node, digest, mapping, nodes, string

BODY_KEYS = (*WORD_KEYS, "room", "comment", "streaming_state")
_EXTRA_KEYS = ("attachments", "files")
# Slack fills these in or changes them by itself, and nobody sees them.
_UNSEEN_KEYS = frozenset(
    "action_id block_id callback_id emoji image_bytes image_height image_width is_animated thumb_height "
    "thumb_width unicode verbatim".split()
)
_MAX_DEPTH = 100


def fingerprint(message: Node) -> tuple[str, str]:
    """The hash of the author's words, and that of the attachments and files, or "" if it has none."""
    words = {key: message[key] for key in BODY_KEYS if message.get(key)}
    extras = {key: message[key] for key in _EXTRA_KEYS if message.get(key)}
    return _hash(words), _hash(extras) if extras else ""


def _hash(content: Node) -> str:
    return digest(json.dumps(_seen_part(content, 0), sort_keys=True, default=str))


def _seen_part(value: object, depth: int) -> object:
    if not isinstance(value, dict | list):
        return value
    if depth > _MAX_DEPTH:
        return None
    if isinstance(value, list):
        return [_seen_part(item, depth + 1) for item in value]
    seen = {key: _seen_part(item, depth + 1) for key, item in value.items() if key not in _UNSEEN_KEYS}
    if value.get("type") == "button":
        seen.pop("value", None)
    if "files" in value:
        seen["files"] = [_file_state(file) for file in nodes(value["files"])]
    return seen


def _file_state(file: Node) -> list[object]:
    """A record gains thumbnails and counters as it ages. Only its deletion and its transcript are news."""
    is_gone = (
        file.get("mode") in ("tombstone", "hidden_by_limit") or file.get("file_access") == "file_not_found"
    )
    preview = mapping(mapping(file.get("transcription")).get("preview"))
    return [string(file.get("id")), is_gone, string(preview.get("content"))]
