"""Which parts of a channel an index covers, and what to ask Slack for next.

A channel's history lists its top-level messages, with each thread's count of replies and its latest reply.
A thread whose numbers have not changed need not be read again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..formats.times import DAY, MINUTE
from ..model import Span
from ..model.refs import Ref
from ..payload import format_ts, parse_ts
from ..slack.base import History, Query
from ..slack.pacing import Priority
from ..slack.paging import CHANNEL_PAGE_SIZE

DAYS_BACK = 400
PAGES_OF_A_THREAD = 12


class Listed(NamedTuple):
    """A span whose top-level messages are all in the index."""

    span: Span
    checked: int
    """When it was read."""


class UnreadThread(NamedTuple):
    """A thread with replies or changes that the index lacks."""

    root: int
    latest: int
    repliers: str
    """The ids of the first few who replied, with spaces between."""


@dataclass(frozen=True)
class Coverage:
    """What an index has, and lacks, for a search within `span`."""

    span: Span
    newest_root: int
    listed: Sequence[Listed]
    """Oldest first."""
    unread: Sequence[UnreadThread]
    """Those that were active last come first."""

    @property
    def holes(self) -> list[Span]:
        """What was never listed, oldest first. A thread from before the span may have replies within it."""
        holes, start = [], 0
        for span, _ in self.listed:
            holes.append(Span(start, min(span.oldest - 1, self.span.latest)))
            start = span.latest + 1
        return [hole for hole in holes or [Span(0, self.span.latest)] if hole.oldest <= hole.latest]

    @property
    def next_hole(self) -> Span | None:
        """The newest hole that lies within the limit of days, or within a span that starts earlier."""
        limit = self.newest_root - DAYS_BACK * DAY
        limit = min(limit, self.span.oldest or limit)
        return next((hole for hole in reversed(self.holes) if hole.latest >= limit), None)

    @property
    def checked(self) -> int:
        """When the newest listed span was read. 0 if there is none."""
        return self.listed[-1].checked if self.listed else 0

    def listed_before(self, time: int) -> list[Listed]:
        """The listed spans that bear on the search and were last read before `time`, oldest first."""
        return [each for each in self.listed if each.checked < time and each.span.oldest <= self.span.latest]


def with_listed(listed: Sequence[Listed], span: Span, page: History, now: int) -> list[Listed]:
    """`listed`, after `page` has covered `span`."""
    # The newest page reaches to the end of time, but tells nothing of what is posted after it was read.
    newest = max([now - MINUTE, *(parse_ts(message["ts"]) for message in page.messages[-1:])])
    parts = [Listed(Span(span.oldest, min(span.latest, newest)), now)]
    for old, checked in listed:
        parts.append(Listed(Span(old.oldest, min(old.latest, span.oldest - 1)), checked))
        parts.append(Listed(Span(max(old.oldest, span.latest + 1), old.latest), checked))
    return sorted(part for part in parts if part.span.oldest <= part.span.latest)


def page_query(channel: str, span: Span, priority: Priority) -> Query:
    """One call, for the newest top-level messages in `span`."""
    return Query(
        Ref(channel), (span,), enough=CHANNEL_PAGE_SIZE, max_calls=1, spare_calls=0, priority=priority
    )


def thread_query(channel: str, root: int, priority: Priority) -> Query:
    ref = Ref(channel, format_ts(root))
    return Query(ref, enough=10**9, max_calls=PAGES_OF_A_THREAD, spare_calls=0, priority=priority)
