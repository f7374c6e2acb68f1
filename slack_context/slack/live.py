"""Live Slack, through one bot token."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

from slack_sdk.web.async_client import AsyncWebClient

from ..payload import Node, mapping, parse_ts
from .api import Api
from .base import History, Query
from .directory import Directory
from .downloads import Downloader
from .membership import Membership
from .paging import Pager

# Once the new messages are in, a check for edits may delay the turn by this much.
_RECHECK_SECONDS = 1.0
# Or by this much if the last check was missed, so that a slow Slack does not hide edits for good.
_OVERDUE_RECHECK_SECONDS = 4.0


class SlackSource:
    """`team_id` names the workspace, and is needed only with an organisation-wide token."""

    def __init__(self, client: AsyncWebClient, team_id: str = "") -> None:
        self.api = Api(client)
        self.directory = Directory(self.api, team_id)
        self.membership = Membership(self.api, self.directory)
        self.downloader = Downloader(client)
        self._users: Counter[asyncio.AbstractEventLoop] = Counter()
        self._closing: set[asyncio.AbstractEventLoop] = set()

    async def messages(self, query: Query, deadline: float) -> History:
        if query.yields_to and not self.api.pacer.has_calls_to_spare:
            loop = asyncio.get_running_loop()
            time_left = deadline - loop.time()
            await asyncio.wait([query.yields_to])
            deadline = loop.time() + time_left
        if not (query.missed or query.recheck):
            return await self._read_spans(query, deadline)
        news = asyncio.create_task(self._read_spans(query, deadline))
        extra = None
        try:
            # An app with one call a minute must spend it on what is new.
            if not self.api.pacer.has_calls_to_spare and any(gap.failure for gap in (await news).gaps):
                return news.result()
            extra = asyncio.create_task(self._read_extra(query, deadline))
            await news
            patience = _OVERDUE_RECHECK_SECONDS if query.waits_for_recheck else _RECHECK_SECONDS
            await asyncio.wait([extra], timeout=None if query.missed else patience)
            if not extra.done():
                return news.result()
            return _merged([extra.result(), news.result()])
        finally:
            for task in filter(None, [news, extra]):
                task.cancel()

    async def _read_spans(self, query: Query, deadline: float) -> History:
        parts = []
        for span in query.spans:
            parts.append(await Pager(self.api, query, span, deadline).read())
            query = replace(query, known_replies=query.known_replies + len(parts[-1].messages))
        return _merged(parts)

    async def _read_extra(self, query: Query, deadline: float) -> History:
        if query.missed:
            return await Pager(self.api, query, query.missed, deadline, optional=True).read()
        assert query.recheck
        return await Pager(self.api, query, query.recheck, deadline, optional=True).read_one_page()

    async def file_record(self, file_id: str, deadline: float) -> Node:
        return mapping((await self.api.call("files.info", deadline, file=file_id)).get("file"))

    @contextlib.asynccontextmanager
    async def in_use(self) -> AsyncIterator[None]:
        """Keeps the connections open during one read, even if another caller closes the source."""
        loop = asyncio.get_running_loop()
        self._users[loop] += 1
        try:
            yield
        finally:
            self._users[loop] -= 1
            if not self._users[loop]:
                del self._users[loop]
                if loop in self._closing:
                    await self.aclose()

    async def aclose(self) -> None:
        """Close the running loop's connections: now, or when the last read that uses them ends."""
        loop = asyncio.get_running_loop()
        self._closing.add(loop)
        for part in (self.directory, self.api, self.downloader):
            # Checked for each part, as a read may begin while another part closes.
            if self._users[loop]:
                return
            await part.close()
        self._closing.discard(loop)


def _merged(parts: Sequence[History]) -> History:
    if len(parts) == 1:
        return parts[0]
    by_time = {parse_ts(message["ts"]): message for part in parts for message in part.messages}
    return History(
        parts[-1].ref,
        next((part.root for part in reversed(parts) if part.root), None),
        tuple(by_time[time] for time in sorted(by_time)),
        tuple(span for part in parts for span in part.covered),
        tuple(gap for part in parts for gap in part.gaps),
        sum(part.calls for part in parts),
    )
