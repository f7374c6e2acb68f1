"""The channel's last few messages, which a person sees above a question at its top level."""

from collections.abc import Container
from dataclasses import replace

from ..formats.times import HOUR
from ..model import END_OF_TIME, Gap, Span
from ..model.refs import Ref
from ..payload import Node, parse_ts, string
from ..slack.base import History, Query

_HOUSEKEEPING = ("channel_join", "channel_leave", "group_join", "group_leave", "pinned_item", "unpinned_item")
# Room in the one page of nearby messages for the question itself, and for people joining.
_SPARE = 5


def nearby_query(channel: str, until: int, count: int) -> Query:
    return Query(Ref(channel), (Span(0, until),), enough=count + _SPARE, max_calls=1)


def is_housekeeping(message: Node) -> bool:
    return string(message.get("subtype")) in _HOUSEKEEPING


def keep_nearby(history: History, answered: Container[str], until: int, count: int) -> History:
    """Up to `count` messages from the hour before `until`, and always the one before."""
    messages = [m for m in history.messages if m["ts"] not in answered and not is_housekeeping(m)][-count:]
    if not messages:
        return history
    if until < END_OF_TIME:
        messages = [m for m in messages if parse_ts(m["ts"]) >= until - HOUR] or messages[-1:]
    start = parse_ts(messages[0]["ts"])
    kept = tuple(message for message in history.messages if parse_ts(message["ts"]) >= start)
    if len(kept) == len(history.messages) and not history.gaps:
        return history
    return replace(history, messages=kept, gaps=(Gap("unread", 0, Span(0, start - 1)),))
