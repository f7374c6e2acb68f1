"""A workspace's messages, by thread, and in the order of each channel's history."""

import bisect
from collections import UserDict, defaultdict
from typing import NamedTuple

from ..model import Span
from ..payload import Node, parse_ts

_MAX_REPLY_USERS = 5


class _Entry(NamedTuple):
    """A root, or a reply that was also sent to the channel."""

    time: int
    thread_ts: str


class Threads(UserDict[tuple[str, str], list[Node]]):
    """Each thread's root and replies, by its channel and its ts. A test may change them in place."""

    def __init__(self) -> None:
        super().__init__()
        self._histories: defaultdict[str, list[_Entry]] = defaultdict(list)

    def __setitem__(self, key: tuple[str, str], thread: list[Node]) -> None:
        self.data[key] = thread
        for message in thread:
            self._index(*key, message)

    def clear(self) -> None:
        self.data.clear()
        self._histories.clear()

    def add(self, channel: str, thread_ts: str, message: Node) -> None:
        self.data.setdefault((channel, thread_ts), []).append(message)
        self._index(channel, thread_ts, message)

    def _index(self, channel: str, thread_ts: str, message: Node) -> None:
        if message["ts"] == thread_ts or message.get("subtype") == "thread_broadcast":
            history, entry = self._histories[channel], _Entry(parse_ts(message["ts"]), thread_ts)
            place = bisect.bisect_left(history, entry)
            if entry not in history[place : place + 1]:
                history.insert(place, entry)

    @property
    def channels(self) -> list[str]:
        return list(self._histories)

    def in_channel(self, channel: str) -> list[Node]:
        """Every root and reply."""
        return [m for (place, _), thread in list(self.data.items()) if place == channel for m in thread]

    def history(self, channel: str, span: Span, count: int, *, is_forward: bool) -> list[Node]:
        """Up to `count` top-level messages in the span, from its oldest end or from its newest."""
        history, found = self._histories.get(channel, []), []
        places = range(*(bisect.bisect_left(history, (time,)) for time in (span.oldest, span.latest + 1)))
        for place in places if is_forward else reversed(places):
            time, thread_ts = history[place]
            thread = self.data.get((channel, thread_ts), [])
            if message := next((m for m in thread if parse_ts(m["ts"]) == time), None):
                root = root_of(thread)
                found.append(root if message is thread[0] else {**message, "root": root})
            if len(found) == count:
                break
        return found


def root_of(thread: list[Node]) -> Node:
    """The thread's first message, with what Slack says there of its replies."""
    root, *replies = thread
    if not replies:
        return root
    authors = list(filter(None, dict.fromkeys(reply.get("user") or reply.get("bot_id") for reply in replies)))
    return root | {
        "thread_ts": root["ts"],
        "reply_count": len(replies),
        "latest_reply": replies[-1]["ts"],
        "reply_users": authors[:_MAX_REPLY_USERS],
        "reply_users_count": len(authors),
    }
