"""One event loop in a thread of its own, on which every blocking call runs."""

import asyncio
import atexit
import contextlib
import functools
import os
import selectors
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

_SECONDS_TO_CLOSE = 2
_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
_thread: threading.Thread | None = None


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` there, and block until it is done. Any thread may call this, and many at once."""
    if threading.current_thread() is _thread:
        work.close()
        raise RuntimeError(
            "an async is_trusted or save cannot make a blocking read. Make it a plain function"
        )
    future = asyncio.run_coroutine_threadsafe(work, _running_loop())
    try:
        return future.result()
    finally:
        # After Ctrl-C, say.
        future.cancel()


def settle(future: Future[T], work: Callable[[], T]) -> None:
    """Give `future` the outcome of `work`, unless it was cancelled."""
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)


class _ThreadPerCall(ThreadPoolExecutor):
    """Runs the loop's blocking work. asyncio demands this base class, but its pool will not do.

    Callbacks that themselves read could fill a pool and wait on it for ever. A pool also refuses work once
    the main thread has ended, while the program's other threads may still be reading.
    """

    def submit(self, work: Callable[..., T], /, *arguments: Any, **options: Any) -> Future[T]:
        future: Future[T] = Future()
        call = functools.partial(work, *arguments, **options)
        threading.Thread(target=settle, args=(future, call), name="slack-context-work", daemon=True).start()
        return future


def _running_loop() -> asyncio.AbstractEventLoop:
    global _loop, _thread
    with _lock:
        if _loop is None:
            # A forked child would share an epoll object, and could make its parent deaf to a connection.
            selector = getattr(selectors, "PollSelector", selectors.SelectSelector)
            _loop = asyncio.SelectorEventLoop(selector())
            _loop.set_default_executor(_ThreadPerCall())
            _thread = threading.Thread(target=_loop.run_forever, name="slack-context", daemon=True)
            _thread.start()
        return _loop


@atexit.register
def _close_connections() -> None:
    if _loop is not None:
        with contextlib.suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(_loop.shutdown_asyncgens(), _loop).result(_SECONDS_TO_CLOSE)


def _forget_the_parents_loop() -> None:
    """A thread does not survive a fork, so the child starts its own."""
    global _lock, _loop, _thread
    if _loop is not None:
        # Its connections are the parent's to close, so the child does not report them as unclosed.
        _loop.set_exception_handler(lambda loop, context: None)
    _lock, _loop, _thread = threading.Lock(), None, None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_the_parents_loop)
