"""Threads for slow work on files. They belong to the process, so its readers together stay within bounds."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")


class Workers:
    """A queue with a fixed number of threads, which any event loop may use."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._start()
        if hasattr(os, "register_at_fork"):
            # A forked process inherits the pool, and none of its threads.
            os.register_at_fork(after_in_child=self._start)

    def _start(self) -> None:
        self._pool = ThreadPoolExecutor(self._count, "slack-context-files")

    async def run(self, work: Callable[[], Result], deadline: float) -> Result:
        """Raises TimeoutError at the deadline. Work that has not begun by then never does."""
        async with asyncio.timeout_at(deadline):
            return await asyncio.wrap_future(self._pool.submit(work))
