"""Wraps Hermes's methods, so that no error of ours reaches Hermes."""

import contextlib
import functools
import inspect
import logging
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

log = logging.getLogger("slack_context")

AsyncMethod = Callable[..., Awaitable[Any]]


def wrap(owner: Any, name: str, wrapper: AsyncMethod) -> None:
    """Replace an async method by `wrapper`, which gets the original as its first argument.

    A method that is gone, or is no longer async, is left alone.
    """
    original = getattr(owner, name, None)
    if inspect.iscoroutinefunction(original):
        setattr(owner, name, functools.update_wrapper(functools.partial(wrapper, original), original))


@contextlib.contextmanager
def log_errors(task: str) -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("slack-context failed to %s. The message goes through all the same", task)
