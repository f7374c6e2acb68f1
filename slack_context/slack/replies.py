"""Reads a thread so that the root and the newest replies arrive, whichever end Slack pages from."""

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass, field

from ..render.context import Node, mapping, nodes, string
from ..thread.history import History, moment
from .api import Api, SlackError

PAGE_SIZE = 1_000
# Slack has failed on full pages of very long threads, and advises this size.
SAFE_PAGE_SIZE = 200
# Slack allows about 50 of these calls a minute, so one read of a huge thread stops at its newest part.
ENOUGH_CALLS = 25
_MAX_CALLS = 100
_PAGES_WORTH_WALKING = 10


@dataclass
class Pager:
    """One read of one thread."""

    api: Api
    channel: str
    root_ts: str
    deadline: float
    until: float = math.inf
    """Later messages are ignored."""
    needed_from: float = 0.0
    """Older replies need not be read."""
    on_page: Callable[[int, int], None] | None = None
    """Told how many replies are in, and how many there are."""

    _messages: dict[str, Node] = field(default_factory=dict)
    _whole_from: float = math.inf
    _page_size: int = PAGE_SIZE
    _fullest_page: int = 1
    _calls: int = 0
    _halfway: float = math.inf

    async def read(self) -> History:
        """As much as a turn has use and time for. A failure is reported in the result, and not raised."""
        now = asyncio.get_running_loop().time()
        self._halfway = (now + self.deadline) / 2
        try:
            await self._read_newest()
        except SlackError as error:
            return self._history(str(error))
        return self._history(None)

    async def read_all(self) -> History:
        """Every message. Raises SlackError."""
        _, cursor = await self._first_page()
        while cursor:
            _, cursor = await self._page(0, self.until, cursor)
        if cursor is None:
            self._whole_from = 0
        return self._history(None)

    async def _read_newest(self) -> None:
        moments, cursor = await self._first_page()
        while cursor and not moments and self._may_go_on():
            moments, cursor = await self._page(0, self.until, cursor)
        end = min(self.until, moment(self._root.get("latest_reply")) or math.inf)
        backward = bool(moments) and max(moments) >= end
        pages_left = self._missing() / self._fullest_page
        if backward:
            self._whole_from = min(moments)
        if backward or pages_left <= _PAGES_WORTH_WALKING or end == math.inf:
            while cursor and self._may_go_on():
                moments, cursor = await self._page(0, self.until, cursor)
                if backward:
                    self._whole_from = min([self._whole_from, *moments])
        if cursor is None:
            self._whole_from = 0
        elif end < math.inf:
            await self._read_windows(min(end, self._whole_from))

    async def _read_windows(self, newest: float) -> None:
        """Walk back from `newest` in stretches of time small enough to come whole.

        Those are the same from either end. A stretch that proves too full is halved.
        """
        floor = crowded = moment(self.root_ts)
        width = (newest - floor) * self._fullest_page / max(self._missing(), 1)
        while newest > floor and self._may_go_on():
            oldest = max(newest - width, floor if crowded == floor else (crowded + newest) / 2)
            count = await self._window(oldest, newest)
            if count is None:
                crowded, width = oldest, (newest - oldest) / 2
                continue
            width = (newest - oldest) * min(8, 1.5 * self._fullest_page / max(count, 1))
            newest = self._whole_from = oldest
            if count:
                crowded = floor
        if newest <= floor:
            self._whole_from = 0

    async def _window(self, oldest: float, newest: float) -> int | None:
        """How many replies lie in the stretch, or None if two pages' worth is not all of them."""
        moments, cursor = await self._page(oldest, newest, None)
        count = len(moments)
        while cursor and count < 2 * self._fullest_page and self._calls < _MAX_CALLS:
            moments, cursor = await self._page(oldest, newest, cursor)
            count += len(moments)
        return count if cursor is None else None

    def _may_go_on(self) -> bool:
        """Try hard until some of the newest replies are in, and after that only while it is cheap."""
        if not any(self._whole_from <= moment(ts) < self.until for ts in reversed(self._messages)):
            return self._calls < _MAX_CALLS
        # The second half of the time is for names and files.
        in_time = asyncio.get_running_loop().time() < self._halfway
        return in_time and self._calls < ENOUGH_CALLS and self._whole_from > self.needed_from

    async def _first_page(self) -> tuple[list[float], str | None]:
        page = await self._page(0, self.until, None)
        # Asked for a reply, Slack may return that reply alone.
        root_ts = string(self._root.get("thread_ts"))
        if root_ts in ("", self.root_ts):
            return page
        self.root_ts = root_ts
        return await self._page(0, self.until, None)

    async def _page(self, oldest: float, latest: float, cursor: str | None) -> tuple[list[float], str | None]:
        """The replies' moments, and the next cursor: None at the end, empty if Slack gave no way on."""
        self._calls += 1
        bounds = {
            key: f"{at:.6f}" for key, at in (("oldest", oldest), ("latest", latest)) if 0 < at < math.inf
        }
        try:
            page = await self.api.call(
                "conversations.replies",
                self.deadline,
                channel=self.channel,
                ts=self.root_ts,
                limit=self._page_size,
                inclusive=True,
                cursor=cursor,
                **bounds,
            )
        except SlackError as error:
            if error.code not in ("internal_error", "fatal_error") or self._page_size == SAFE_PAGE_SIZE:
                raise
            self._page_size = SAFE_PAGE_SIZE
            return await self._page(oldest, latest, cursor)
        moments = []
        for message in nodes(page.get("messages")):
            if at := moment(message.get("ts")):
                self._messages[message["ts"]] = message
                if message["ts"] != self.root_ts:
                    moments.append(at)
        self._fullest_page = max(self._fullest_page, len(moments))
        if self.on_page:
            self.on_page(len(self._messages) - 1, len(self._messages) - 1 + self._missing())
        following = string(mapping(page.get("response_metadata")).get("next_cursor"))
        if not (following or page.get("has_more")):
            return moments, None
        return moments, following if following != cursor else ""

    @property
    def _root(self) -> Node:
        return self._messages.get(self.root_ts, {})

    def _missing(self) -> int:
        total = self._root.get("reply_count")
        return max(total - len(self._messages) + 1, 0) if isinstance(total, int) else 0

    def _history(self, failure: str | None) -> History:
        dated = [(moment(ts), message) for ts, message in self._messages.items() if ts != self.root_ts]
        dated.sort(key=lambda pair: pair[0])
        replies = [message for at, message in dated if at <= self.until]
        missing = max(self._missing(), 1) if self._whole_from and self._root else 0
        return History(self._root or None, replies, self._whole_from, missing, failure)
