"""Wrapping Hermes's methods so that no error of ours reaches Hermes."""

import contextlib
import functools
import logging
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

log = logging.getLogger("slack_context")

Call = Callable[..., Awaitable[Any]]


def wrap(owner: Any, name: str, wrapper: Call) -> None:
    """`wrapper` gets the original method as its first argument. A method that is gone is skipped."""
    if original := getattr(owner, name, None):
        setattr(owner, name, functools.update_wrapper(functools.partial(wrapper, original), original))


@contextlib.contextmanager
def softly(task: str) -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("slack-context failed to %s. The message goes through all the same", task)
