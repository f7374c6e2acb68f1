"""Lets reads that run at once share one call to Slack."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class SharedCalls(Generic[T]):
    def __init__(self) -> None:
        self._running: dict[tuple[asyncio.AbstractEventLoop, Hashable], asyncio.Task[T]] = {}

    async def run(self, key: Hashable, call: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Start `call`, or join the one that is running under `key`. Cancelling one caller stops no other."""
        # A task can be awaited only on its own loop.
        loop = asyncio.get_running_loop()
        if (loop, key) not in self._running:
            self._running[loop, key] = asyncio.create_task(call())
            self._running[loop, key].add_done_callback(lambda task: self._forget(key, task))
        return await asyncio.shield(self._running[loop, key])

    def _forget(self, key: Hashable, task: "asyncio.Task[T]") -> None:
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
