"""Reads one span of a thread or channel, whichever end Slack pages from.

Reports disagree on which end comes first, so each request's direction is told from what it returns. A span
of a few pages is read whole. In a longer one that comes oldest first, the pager jumps to where it expects
the newest page to begin, going by the pace of the messages that it has seen.
"""

import asyncio
import contextlib
from dataclasses import dataclass, field, replace

from ..model import END_OF_TIME, Gap, Side, Span
from ..model.refs import Ref
from ..payload import Node, format_ts, nodes, parse_ts, string
from .api import Api, SlackError, next_cursor
from .base import History, Query

PAGE_SIZE = 1_000
CHANNEL_PAGE_SIZE = 999
# Slack has failed on full pages of very long threads, and advises this size.
SAFE_PAGE_SIZE = 200
# With fewer of the newest messages than this, a read goes on into its `spare_calls`.
_FEWEST = 20
# A jump aims at this much of a page, so that a small error in the pace still gives a whole window.
_JUMP = 0.7


@dataclass
class _Request:
    """One span that was asked for, and the pages of it so far."""

    span: Span
    last: int = 0
    """The time of the newest message in the span, if that is known."""
    times: list[int] = field(default_factory=list)
    cursor: str | None = ""
    """None once the span is whole. Empty if Slack gave no way on."""
    is_backward: bool | None = None
    """Whether the newest page came first. None until the pages show that."""

    @property
    def covered(self) -> Span | None:
        if self.cursor is None:
            return self.span
        if not self.times:
            return None
        oldest = self.span.oldest if self.is_backward is False else min(self.times)
        return Span(oldest, self.span.latest if self.is_backward else max(self.times))

    def add(self, times: list[int]) -> None:
        if times and self.is_backward is None:
            if self.times:
                self.is_backward = max(times) < min(self.times)
            elif self.last or max(times) == self.span.latest:
                self.is_backward = max(times) >= (self.last or self.span.latest)
        self.times += times


class Pager:
    """Makes one read. A failure is reported in the result, and not raised."""

    def __init__(
        self, api: Api, query: Query, span: Span, deadline: float, *, optional: bool = False
    ) -> None:
        self._api, self._query, self._span = api, query, span
        self._deadline, self._optional = deadline, optional
        self._root_ts = query.ref.root_ts
        self._root: Node = {}
        self._messages: dict[int, Node] = {}
        self._requests: list[_Request] = []
        self._limit = PAGE_SIZE if self._root_ts else min(query.enough, CHANNEL_PAGE_SIZE)
        self._fullest_page = 1
        self._calls = 0

    async def read(self) -> History:
        try:
            await (self._read_newest() if self._query.side == "newest" else self._read_oldest())
        except SlackError as error:
            return replace(self._history(str(error)), error_code=error.code)
        return self._history("")

    async def read_one_page(self) -> History:
        """For a check of edits, which reports no gaps."""
        self._limit = PAGE_SIZE if self._root_ts else CHANNEL_PAGE_SIZE
        with contextlib.suppress(SlackError):
            await self._ask(self._span)
        return self._result(sorted(self._messages), self._stretches(), [])

    async def _read_oldest(self) -> None:
        request = await self._ask(self._span)
        while request.cursor and self._calls < self._query.max_calls:
            if request.is_backward is False and len(request.times) >= self._query.enough:
                return
            await self._turn_page(request)

    async def _read_newest(self) -> None:
        # The second half of the time is for names and files.
        halfway = (asyncio.get_running_loop().time() + self._deadline) / 2
        request = await self._ask(self._span)
        while (gap := self._newest_gap()) and not self._has_enough(gap, halfway):
            is_short = len(request.times) < self._fullest_page
            # Without the root's count of replies, there is nothing to aim a jump by.
            is_far = request.is_backward is False and self._root and not (is_short or self._can_finish())
            if request.cursor and not is_far:
                await self._turn_page(request)
                continue
            # Widen the gap to include the next known message. Whether the first page has it shows which
            # end Slack pages from.
            above = min((time for time in self._messages if time > gap.latest), default=0)
            start = (
                gap.oldest if request.is_backward is None and request.cursor == "" else self._jump_into(gap)
            )
            request = await self._ask(Span(start, above or gap.latest), above)

    def _has_enough(self, gap: Span, halfway: float) -> bool:
        query = self._query
        newest = sum(time > gap.latest for time in self._messages)
        if newest < min(query.enough, _FEWEST):
            return self._calls >= query.max_calls + query.spare_calls
        is_spent = self._calls >= query.max_calls or asyncio.get_running_loop().time() > halfway
        return is_spent or (newest >= query.enough and not self._can_finish())

    def _can_finish(self) -> bool:
        return 0 < self._missing() <= (self._query.max_calls - self._calls) * self._fullest_page

    def _jump_into(self, gap: Span) -> int:
        """Guess the time at which the gap's newest page begins."""
        sample = next((r.times for r in reversed(self._requests) if r.cursor is not None and r.times), [0])
        pace = max((max(sample) - min(sample)) // len(sample), 1)
        start = max(gap.oldest, parse_ts(self._root_ts))
        length = min(gap.latest, self._latest_reply() or END_OF_TIME) - start
        # The replies may end long before the gap does, as when a question follows a quiet night.
        length = min(length, pace * self._missing() or length)
        step = int(pace * self._fullest_page * _JUMP)
        previous = self._requests[-1]
        if previous.cursor is None and len(previous.times) < max(self._fullest_page // 10, 2):
            step = max(step, length // 2)
        return start + length - step if length > step else gap.oldest

    async def _ask(self, span: Span, last: int = 0) -> _Request:
        is_channel_from_newest = not self._root_ts and self._query.side == "newest"
        request = _Request(span, last, is_backward=True if is_channel_from_newest else None)
        self._requests.append(request)
        await self._turn_page(request)
        return request

    async def _turn_page(self, request: _Request) -> None:
        page = await self._call(request)
        messages = {parse_ts(message.get("ts")): message for message in nodes(page.get("messages"))}
        messages.pop(0, None)
        self._root = messages.pop(parse_ts(self._root_ts), self._root)
        # Asked for a reply, Slack returns that reply alone.
        real_root = string(self._root.get("thread_ts"))
        if self._calls == 1 and real_root not in ("", self._root_ts):
            self._root_ts, self._root = real_root, {}
            return await self._turn_page(request)
        self._messages |= messages
        self._fullest_page = max(self._fullest_page, len(messages))
        if request.span.holds(self._latest_reply()):
            request.last = request.last or self._latest_reply()
        request.add(list(messages))
        if self._query.on_page:
            self._query.on_page(len(self._messages), len(self._messages) + self._missing())
        following = next_cursor(page)
        if following or page.get("has_more"):
            request.cursor = following if following != request.cursor else ""
        else:
            request.cursor = None
        return None

    async def _call(self, request: _Request) -> Node:
        self._calls += 1
        oldest, latest = request.span
        # A channel comes newest first only when it is given an upper bound.
        has_latest = latest < END_OF_TIME or (request.is_backward and not self._root_ts)
        try:
            return await self._api.call(
                "conversations.replies" if self._root_ts else "conversations.history",
                self._deadline,
                grace=self._query.first_page_grace if not (self._root or self._optional) else 0,
                optional=self._optional,
                priority=self._query.priority,
                channel=self._query.ref.channel,
                ts=self._root_ts or None,
                oldest=format_ts(oldest) if oldest else None,
                latest=format_ts(latest) if has_latest else None,
                inclusive=True,
                # In an app's DM, a reply's metadata says what the person has open.
                include_all_metadata=self._query.ref.channel.startswith("D") or None,
                limit=self._limit,
                cursor=request.cursor or None,
            )
        except SlackError as error:
            if error.code not in ("internal_error", "fatal_error") or self._limit <= SAFE_PAGE_SIZE:
                raise
            self._limit, self._calls = SAFE_PAGE_SIZE, self._calls - 1
            return await self._call(request)

    def _latest_reply(self) -> int:
        return parse_ts(self._root.get("latest_reply"))

    def _missing(self, kept: int | None = None) -> int:
        total = self._root.get("reply_count")
        read = len(self._messages) if kept is None else kept
        return max(total - self._query.known_replies - read, 0) if isinstance(total, int) else 0

    def _stretches(self) -> list[Span]:
        """What has been read without a break, oldest first."""
        stretches: list[Span] = []
        for span in sorted(filter(None, (request.covered for request in self._requests))):
            if stretches and span.oldest <= stretches[-1].latest + 1:
                stretches[-1] = Span(stretches[-1].oldest, max(span.latest, stretches[-1].latest))
            else:
                stretches.append(span)
        return stretches

    def _newest_gap(self) -> Span | None:
        below, latest = self._stretches(), self._span.latest
        if below and below[-1].latest >= latest:
            latest = below.pop().oldest - 1
        oldest = below[-1].latest + 1 if below else self._span.oldest
        return Span(oldest, latest) if oldest <= latest else None

    def _history(self, failure: str) -> History:
        """Keep the stretches at the span's two ends. Those between would read as if nothing were missing."""
        start, end = self._span
        stretches = self._stretches()
        kept = [span for span in stretches if span.oldest <= start or span.latest >= end] or stretches[-1:]
        times = sorted(time for time in self._messages if any(span.holds(time) for span in kept))
        edges = zip(
            [start - 1, *(span.latest for span in kept)],
            [*(span.oldest for span in kept), end + 1],
            strict=True,
        )
        holes = [Span(below + 1, above - 1) for below, above in edges if above - below > 1]
        count = self._missing(len(times)) if len(holes) == 1 else 0
        gaps = []
        for hole in holes:
            # A gap that ends just below a message can be asked for with it, which shows the direction.
            latest = min((time - 1 for time in times if time > hole.latest), default=hole.latest)
            side: Side = "newest" if hole.latest == end else "oldest"
            gaps.append(Gap("unread", count, Span(hole.oldest, latest), failure, side))
        return self._result(times, kept, gaps)

    def _result(self, times: list[int], covered: list[Span], gaps: list[Gap]) -> History:
        ref, messages = Ref(self._query.ref.channel, self._root_ts), tuple(self._messages[t] for t in times)
        return History(ref, self._root or None, messages, tuple(covered), tuple(gaps), self._calls)
