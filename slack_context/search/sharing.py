"""Lets searches that run at once share their calls to Slack, as a model often makes several in one step."""

import contextlib
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from typing import Any

from ..model import Span
from ..model.refs import Ref
from ..slack.base import History, Query
from ..slack.concurrency import SharedCalls

Fetch = Callable[[Query], Awaitable[History]]
_Histories = dict[tuple[Ref, Sequence[Span]], History]


class SharedReads:
    """A search is given only what Slack answered while it was running, so nothing is cached beyond that."""

    def __init__(self) -> None:
        self._calls: SharedCalls[History] = SharedCalls()
        self._by_search: dict[object, _Histories] = {}

    @contextlib.contextmanager
    def joined(self, fetch: Callable[[Query], Coroutine[Any, Any, History]]) -> Iterator[Fetch]:
        """`fetch`, shared. Ask it only for channels that have passed this search's own access check."""
        search = object()
        answered = self._by_search[search] = {}

        async def shared_fetch(query: Query) -> History:
            key = query.ref, query.spans
            history = answered.get(key) or await self._calls.run(key, lambda: fetch(query))
            if key not in answered and history.error_code != "ratelimited":
                for each in list(self._by_search.values()):
                    each[key] = history
            return history

        try:
            yield shared_fetch
        finally:
            del self._by_search[search]
