"""Wraps the gateway's runner, which serves every adapter and outlives those that it replaces."""

import copy
import weakref
from typing import TYPE_CHECKING, Any

from . import seams
from .wrapping import Call, softly, wrap

if TYPE_CHECKING:
    from .adapter_graft import Graft

_grafts: "weakref.WeakSet[Graft]" = weakref.WeakSet()
_runners: "weakref.WeakSet[Any]" = weakref.WeakSet()


def serve(graft: "Graft", runner: Any) -> None:
    _grafts.add(graft)
    if runner is not None and runner not in _runners:
        _runners.add(runner)
        wrap(runner, seams.PREPARE.name, _prepare)
        wrap(runner, seams.STEER.name, _steer)


def _graft_of(event: Any) -> "Graft | None":
    return next((graft for graft in _grafts if graft.awaits(event)), None)


async def _prepare(original: Call, *args: Any, **kwargs: Any) -> Any:
    """By now the sender is authorised, commands are dispatched, and any reset has happened."""
    event: Any = kwargs.get("event") or next(iter(args), None)
    if graft := _graft_of(event):
        with softly("prepare a turn"):
            await graft.prepare(event, kwargs.get("history"))
            # Through 0.20, every file of a voice message goes to speech recognition, our images too.
            has_images = any(kind.startswith("image/") for kind in event.media_types)
            if has_images and event.message_type.value == "voice" and "event" in kwargs:
                kwargs["event"] = copy.copy(event)
                kwargs["event"].message_type = type(event.message_type).TEXT
    return await original(*args, **kwargs)


async def _steer(original: Call, *args: Any, **kwargs: Any) -> Any:
    graft = _graft_of(args[0]) if args else None
    return await (graft.steer(original, *args, **kwargs) if graft else original(*args, **kwargs))
