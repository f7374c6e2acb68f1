"""Our own record of whom a tool is answering, which decides what it may read.

Hermes's variable for the user is of no use here: when a second person speaks, it still names the first.
"""

import asyncio
import functools
from collections.abc import Callable, Coroutine, Iterable
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

from ... import Audience, ThreadReader
from . import seams
from .host import Hermes
from .origins import SessionView
from .threads import Arrival, RunningTurn
from .transcript import line_hashes, user_lines

T = TypeVar("T")


class Caller(Protocol):
    """A running turn or a scheduled job, as a tool sees it from one of Hermes's worker threads."""

    @property
    def audience(self) -> Audience: ...
    @property
    def reader(self) -> ThreadReader: ...
    @property
    def is_trusted(self) -> Callable[[str], bool]: ...
    def wait_for(self, work: Coroutine[Any, Any, T]) -> T: ...
    def note_read(self, channels: set[str], session_id: str | None) -> None: ...


# Hermes copies its context into the threads that run tools, where the model cannot change it.
_current: ContextVar[Caller | None] = ContextVar("slack_context_caller", default=None)


def begin_turn(hermes: Hermes, arrival: Arrival, others: Iterable[Arrival], view: SessionView) -> None:
    """Record the turn that the calling task runs. The senders of `others` count as askers too."""
    task, source = asyncio.current_task(), arrival.source
    assert task
    speakers = [each.asker for each in (arrival, *others)]
    audience = Audience(source.chat_id, speakers, source.thread_id or "", arrival.id.ts)
    turn = RunningTurn(arrival, audience, functools.partial(hermes.authorises, source), task, view)
    arrival.thread.turns.add(turn)
    _current.set(turn)


def begin_job(job: Caller | None) -> None:
    """Record the job that the calling thread runs, in place of any turn that started it."""
    _current.set(job)


def unanswered(waiting: list[Arrival], text: str, history: list[Any]) -> list[Arrival]:
    """The waiting messages that are in a turn's `text`, or may still join it."""
    if not waiting:
        return []
    # Before 0.21 a message that joined an earlier turn is still listed as waiting.
    earlier = user_lines(history).keys() - line_hashes(text)
    return [each for each in waiting if each.is_question and not (each.lines and earlier >= set(each.lines))]


def forget_turn() -> None:
    """Drop the record that this task holds. It may have run an earlier turn, or descend from one."""
    if isinstance(turn := _current.get(), RunningTurn) and turn.task is asyncio.current_task():
        turn.is_superseded = True
    _current.set(None)


def current() -> Caller | None:
    """The calling turn or job. None once a turn is over, as it may be for a subagent in the background."""
    caller, channel = _current.get(), seams.SESSION_VARIABLE.call("HERMES_SESSION_CHAT_ID")
    # Whatever a turn starts inherits its record. Hermes's variable tells a job from that turn.
    if isinstance(caller, RunningTurn):
        return None if caller.is_over or caller.audience.channel != channel else caller
    return None if channel else caller


def starting_turn() -> RunningTurn | None:
    """The turn that started the calling thread's work, even if it is over."""
    caller = _current.get()
    return caller if isinstance(caller, RunningTurn) else None
