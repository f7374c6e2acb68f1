"""Wraps Hermes's methods, so that no error of ours reaches Hermes."""

import contextlib
import functools
import inspect
import logging
import sys
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from .seams import Seam

log = logging.getLogger("slack_context")

AsyncMethod = Callable[..., Awaitable[Any]]


def wrap(owner: Any, name: str, wrapper: AsyncMethod) -> None:
    """Replace an async method by `wrapper`, which gets the original as its first argument.

    A method that is gone, or is no longer async, is left alone.
    """
    original = getattr(owner, name, None)
    if inspect.iscoroutinefunction(original):
        setattr(owner, name, functools.update_wrapper(functools.partial(wrapper, original), original))


def wrap_function(seam: Seam, wrapper: Callable[..., Any]) -> None:
    """Replace a function in its module, and in the gateway's modules that have imported it."""
    if original := seam.find():
        wrapped = functools.update_wrapper(functools.partial(wrapper, original), original)
        for name, module in list(sys.modules.items()):
            is_candidate = name in (seam.owner, "__main__") or name.startswith("gateway.")
            if is_candidate and vars(module).get(seam.name) is original:
                setattr(module, seam.name, wrapped)


@contextlib.contextmanager
def log_errors(task: str) -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("slack-context failed to %s. The message goes through all the same", task)
