"""Helpers for a reader that several tasks, threads and event loops use at once."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine, Hashable
from typing import Any, Generic, Protocol, TypeVar


class Closable(Protocol):
    async def close(self) -> None: ...


T = TypeVar("T", bound=Closable)
Result = TypeVar("Result")

# Otherwise a value would be collected along with a reader that was dropped, before it could be closed.
_OPEN: set[Closable] = set()


class PerLoop(Generic[T]):
    """One value for each event loop, made on first use and closed when that loop ends.

    Connections and locks belong to one loop, and a kept reader may outlive it.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._held: dict[asyncio.AbstractEventLoop, tuple[T, AsyncGenerator[T, None]]] = {}

    async def get(self) -> T:
        loop = asyncio.get_running_loop()
        if loop not in self._held:
            for ended in [other for other in list(self._held) if other.is_closed()]:
                self._held.pop(ended, None)
            holder = _hold(self._make())
            self._held[loop] = await anext(holder), holder
        return self._held[loop][0]

    async def close(self) -> None:
        """Close the running loop's value."""
        if held := self._held.pop(asyncio.get_running_loop(), None):
            await held[1].aclose()


async def _hold(value: T) -> AsyncGenerator[T, None]:
    """asyncio finishes a waiting generator when its loop ends, and also when nothing refers to it."""
    _OPEN.add(value)
    try:
        yield value
    finally:
        _OPEN.discard(value)
        await value.close()


class SharedCalls(Generic[Result]):
    """Lets reads that run at once share one call to Slack."""

    def __init__(self) -> None:
        self._running: dict[tuple[asyncio.AbstractEventLoop, Hashable], asyncio.Task[Result]] = {}

    async def run(self, key: Hashable, call: Callable[[], Coroutine[Any, Any, Result]]) -> Result:
        """Start `call`, or join the one that is running under `key`. Cancelling one caller stops no other."""
        # A task can be awaited only on its own loop.
        loop = asyncio.get_running_loop()
        if (loop, key) not in self._running:
            self._running[loop, key] = asyncio.create_task(call())
            self._running[loop, key].add_done_callback(lambda task: self._forget(key, task))
        return await asyncio.shield(self._running[loop, key])

    def _forget(self, key: Hashable, task: "asyncio.Task[Result]") -> None:
        del self._running[task.get_loop(), key]
        # If every caller has left, nobody else collects the error, and asyncio would log it.
        if not task.cancelled():
            task.exception()

    async def close(self) -> None:
        loop = asyncio.get_running_loop()
        tasks = [task for task in list(self._running.values()) if task.get_loop() is loop]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
