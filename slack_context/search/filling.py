"""Reads the rest of the channels that were searched, with calls that nobody else needs."""

import asyncio
import contextlib
import contextvars

from ..formats.times import HOUR, MINUTE
from ..model import Span
from ..slack.base import Query
from .coverage import Coverage, page_query, thread_query
from .index import IndexLost
from .indexes import OUT_OF_REACH, Indexed, Indexes, now

SECONDS_PER_CALL = 3.0

_CALLS_AT_ONCE = 5
_TIMEOUT_SECONDS = 30
# A search has older pages listed again if they are this old, to learn of new replies under old roots.
_RELIST_AFTER = 10 * MINUTE


class Filler:
    """One task, which ends when nothing is left, or with its event loop. The next search starts another."""

    def __init__(self, indexes: Indexes) -> None:
        self._indexes = indexes
        self._task: asyncio.Task[None] | None = None
        self._finished: dict[str, int] = {}
        """For each channel with nothing left to read, the time of the search for which that holds."""
        self._tried: set[Query] = set()
        """Reads that left a gap. They wait for the next search, so that one which always fails ends."""

    def start(self) -> None:
        self._tried = set()
        if self._task and not self._task.done() and self._task.get_loop().is_running():
            return
        self._cancel()
        # An empty context, as the work outlives the turn that started it.
        self._task = asyncio.create_task(self._run(), context=contextvars.Context())

    async def stop(self) -> None:
        if (task := self._cancel()) and task.get_loop() is asyncio.get_running_loop():
            await asyncio.wait([task])

    def _cancel(self) -> "asyncio.Task[None] | None":
        task, self._task = self._task, None
        if task:
            # Its loop may have been closed.
            with contextlib.suppress(RuntimeError):
                task.get_loop().call_soon_threadsafe(task.cancel)
        return task

    async def _run(self) -> None:
        indexes, calls = self._indexes, 1
        while calls:
            await asyncio.sleep(calls * SECONDS_PER_CALL)
            if not indexes.source.api.pacer.has_calls_to_spare:
                return
            has_checked = await indexes.check_stored(_deadline(), before=now() - HOUR)
            with contextlib.suppress(IndexLost):
                calls = max(await self._read_some(), _CALLS_AT_ONCE * has_checked)

    async def _read_some(self) -> int:
        """Go on with the channel searched last. Returns how many calls' time to wait, or 0 if done."""
        for channel, kept in reversed(self._indexes.channels.copy().items()):
            if self._finished.get(channel) == kept.searched_at or self._indexes.is_full(kept.index):
                continue
            if changed := self._indexes.take_changes(channel):
                await asyncio.to_thread(kept.index.mark_changed, changed, now())
            coverage = await asyncio.to_thread(kept.index.coverage, Span(), _CALLS_AT_ONCE + len(self._tried))
            if queries := self._next_queries(channel, coverage, kept.searched_at):
                return await self._read(channel, kept, queries)
            self._finished[channel] = kept.searched_at
        return 0

    def _next_queries(self, channel: str, coverage: Coverage, searched_at: int) -> list[Query]:
        """A page of history, and the threads that were active last."""
        span = coverage.next_hole
        if not span and (stale := coverage.listed_before(searched_at - _RELIST_AFTER)):
            span = Span(coverage.listed[0].span.oldest, stale[-1].span.latest)
        pages = [page_query(channel, span, "background")] if span else []
        threads = [thread_query(channel, thread.root, "background") for thread in coverage.unread]
        untried = [query for query in [*pages, *threads] if query not in self._tried]
        return untried[:_CALLS_AT_ONCE]

    async def _read(self, channel: str, kept: Indexed, queries: list[Query]) -> int:
        indexes, started = self._indexes, now()
        histories = await asyncio.gather(*(indexes.source.messages(query, _deadline()) for query in queries))
        done = {q: h for q, h in zip(queries, histories, strict=True) if h.error_code != "ratelimited"}
        if any(history.error_code in OUT_OF_REACH for history in histories):
            indexes.drop(channel)
        # Asked after the read, so that nothing which was said once the channel turned private is written.
        elif done and kept.index.path and not await indexes.ask_about(channel, _deadline()):
            self._finished[channel] = kept.searched_at
        elif done:
            await asyncio.to_thread(kept.index.store, done.values(), started)
            self._tried.update(query for query, history in done.items() if history.gaps)
        return max(len(done), 1)


def _deadline() -> float:
    return asyncio.get_running_loop().time() + _TIMEOUT_SECONDS
