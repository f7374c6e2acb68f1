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

_ORIGINAL = "slack_context_original"


def wrap(owner: Any, name: str, wrapper: AsyncMethod) -> None:
    """Replace an async method by `wrapper`, which gets the original as its first argument.

    A method that is gone, or is no longer async, is left alone.
    """
    original = getattr(owner, name, None)
    if inspect.iscoroutinefunction(original):
        setattr(owner, name, functools.update_wrapper(functools.partial(wrapper, original), original))


def wrap_function(seam: Seam, wrapper: Callable[..., Any]) -> None:
    """Replace a function in its module, and in the gateway's modules that have imported it.

    An earlier wrapper is dropped, since it may be that of another copy of this library.
    """
    function = seam.find()
    for name, module in list(sys.modules.items()) if function else []:
        if not (name in (seam.owner, "__main__") or name.startswith("gateway.")):
            continue
        found = vars(module).get(seam.name)
        # `python -m` runs a second copy of a module.
        is_owner = getattr(module.__spec__, "name", name) == seam.owner
        if found and (is_owner or _unwrapped(found) is _unwrapped(function)):
            wrapped = functools.partial(wrapper, _unwrapped(found))
            functools.update_wrapper(wrapped, found)
            vars(wrapped)[_ORIGINAL] = _unwrapped(found)
            setattr(module, seam.name, wrapped)


def is_wrapped(seam: Seam) -> bool:
    return hasattr(seam.find(), _ORIGINAL)


def _unwrapped(function: Any) -> Any:
    return getattr(function, _ORIGINAL, function)


@contextlib.contextmanager
def log_errors(task: str) -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("slack-context failed to %s. The message goes through all the same", task)
