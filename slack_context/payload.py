"""Safe access to Slack's JSON, in which any field may hold anything."""

import hashlib
from collections.abc import Mapping
from typing import Any

Node = dict[str, Any]

WORD_KEYS = ("text", "blocks")
_HOW_TO_READ_WORDS = ("subtype", "client_msg_id", "user", "bot_id")


def parse_ts(ts: object) -> int:
    """A message's `ts` in microseconds since 1970, or 0 if it is not a ts."""
    try:
        time = round(float(ts) * 1_000_000) if isinstance(ts, str) else 0
    except (ValueError, OverflowError):
        return 0
    return time if time > 0 else 0


def format_ts(time: int) -> str:
    return f"{time // 1_000_000}.{time % 1_000_000:06}"


def string(value: object) -> str:
    if isinstance(value, str):
        return value
    return str(value) if value is not None and type(value) in (int, float) else ""


def mapping(value: object) -> Node:
    return value if isinstance(value, dict) else {}


def profile_name(profile: Node) -> str:
    return (
        string(profile.get("display_name")) or string(profile.get("real_name")) or string(profile.get("name"))
    )


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def nodes(value: object) -> list[Node]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def digest(text: str) -> str:
    """A short hash. Cursors and thread records store these, so it must never change."""
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()


def author_id(message: Mapping[str, Any]) -> str:
    """Whose message it is: a user's id, or the bot id of an app that posts without a user."""
    return string(message.get("user") or message.get("bot_id"))


def is_pinned(message: Node) -> bool:
    return bool(message.get("pinned_to") or message.get("pinned_info"))


def own_words(message: Node) -> Node:
    """The message with only what its author wrote: no forwards, previews or files."""
    return {key: message[key] for key in (*WORD_KEYS, *_HOW_TO_READ_WORDS) if key in message}


def without_own_words(message: Node) -> Node:
    return {key: value for key, value in message.items() if key not in (*WORD_KEYS, "subtype")}
