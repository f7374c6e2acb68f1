"""Wraps the gateway's runner, which serves every adapter and outlives those that it replaces."""

import weakref
from typing import Any, Protocol

from . import askers, seams
from .wrapping import AsyncMethod, log_errors, wrap


class TurnHandler(Protocol):
    """Each method that is given `original` must call it, and return its result."""

    def serves(self, event: Any) -> bool: ...
    def mark_posts(self, event: Any) -> None: ...
    async def prepare(self, original: AsyncMethod, *args: Any, **kwargs: Any) -> Any: ...
    async def steer(self, original: AsyncMethod, *args: Any, **kwargs: Any) -> Any: ...


_handlers: "weakref.WeakSet[TurnHandler]" = weakref.WeakSet()
_runners: "weakref.WeakSet[Any]" = weakref.WeakSet()


def serve(handler: TurnHandler, runner: Any) -> None:
    """Have `runner` pass `handler` the turns that it serves."""
    _handlers.add(handler)
    if runner is not None and runner not in _runners:
        _runners.add(runner)
        wrap(runner, seams.TURN.name, _run_turn)
        wrap(runner, seams.PREPARE.name, _prepare)
        wrap(runner, seams.STEER.name, _steer)


def _handler_of(event: Any) -> TurnHandler | None:
    with log_errors("find a message's adapter"):
        return next((handler for handler in _handlers if handler.serves(event)), None)
    return None


async def _run_turn(original: AsyncMethod, *args: Any, **kwargs: Any) -> Any:
    # After 0.22 a turn has a task of its own, which can post a notice before it prepares the prompt.
    if args and (handler := _handler_of(args[0])):
        handler.mark_posts(args[0])
    return await original(*args, **kwargs)


async def _prepare(original: AsyncMethod, *args: Any, **kwargs: Any) -> Any:
    askers.forget_turn()
    handler = _handler_of(kwargs["event"]) if "event" in kwargs else None
    return await (handler.prepare(original, *args, **kwargs) if handler else original(*args, **kwargs))


async def _steer(original: AsyncMethod, *args: Any, **kwargs: Any) -> Any:
    handler = _handler_of(args[0]) if args else None
    return await (handler.steer(original, *args, **kwargs) if handler else original(*args, **kwargs))
