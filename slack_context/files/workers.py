"""Threads for slow work on files. They belong to the process, so its readers together stay within bounds."""

import asyncio
import contextlib
import functools
import os
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import TypeVar

from ..slack.background import settle
from ..slack.base import SourceError

Result = TypeVar("Result")

_POLL_SECONDS = 0.02


class Workers:
    """A queue with a fixed number of threads, which any event loop may use.

    A ThreadPoolExecutor would refuse work once the main thread has ended, while others may still be reading.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._reset()
        if hasattr(os, "register_at_fork"):
            # A forked process inherits the queue, and none of its threads.
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._queue: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._unstarted = threading.Semaphore(self._count)

    async def run(self, work: Callable[[], Result], deadline: float) -> Result:
        """Raises TimeoutError at the deadline. Work that has not begun by then never does."""
        future: Future[Result] = Future()
        self._queue.put(functools.partial(settle, future, work))
        if self._unstarted.acquire(blocking=False):
            threading.Thread(target=self._serve, name="slack-context-files", daemon=True).start()
        async with asyncio.timeout_at(deadline):
            return await asyncio.wrap_future(future)

    def _serve(self) -> None:
        while True:
            self._queue.get()()


class Seats:
    """A semaphore that tasks of any event loop may share."""

    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(count)

    @contextlib.asynccontextmanager
    async def taken(self, deadline: float, *, is_needed: bool) -> AsyncIterator[None]:
        """Raises SourceError if none is free by the deadline."""
        while is_needed and not self._free.acquire(blocking=False):
            if asyncio.get_running_loop().time() >= deadline:
                raise SourceError("too many large files were being opened at once", worth_retrying=True)
            await asyncio.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            if is_needed:
                self._free.release()
