"""Our own record of who has spoken in each running turn, which decides what `slack_read` may read.

Hermes's variable for the user is of no use here: when a second person speaks, it still names the first.
"""

import asyncio
import functools
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

from ... import Audience
from .host import Hermes
from .threads import Arrival, RunningTurn
from .transcript import line_hashes, user_lines

# Hermes copies its context into the threads that run tools, where the model cannot change it.
_current: ContextVar[RunningTurn | None] = ContextVar("slack_context_turn", default=None)


def begin_turn(hermes: Hermes, arrival: Arrival, others: Iterable[Arrival]) -> None:
    """Record the turn that the calling task runs. The senders of `others` count as askers too."""
    task, source = asyncio.current_task(), arrival.source
    assert task
    speakers = [asker_of(each.source) for each in (arrival, *others)]
    audience = Audience(source.chat_id, speakers, source.thread_id or "", arrival.id.ts)
    turn = RunningTurn(arrival, audience, functools.partial(hermes.authorises, source), task)
    arrival.thread.turns.add(turn)
    _current.set(turn)


def unanswered(waiting: list[Arrival], text: str, history: list[Any]) -> list[Arrival]:
    """The waiting messages that are in a turn's `text`, or may still join it."""
    if not waiting:
        return []
    # Before 0.21 a message that joined an earlier turn is still listed as waiting.
    earlier = user_lines(history).keys() - line_hashes(text)
    return [each for each in waiting if each.is_question and not (each.lines and earlier >= set(each.lines))]


def forget_turn() -> None:
    """Drop the record that this task holds. It may have run an earlier turn, or descend from one."""
    if (turn := _current.get()) and turn.task is asyncio.current_task():
        turn.is_superseded = True
    _current.set(None)


def running_turn() -> RunningTurn | None:
    """The caller's turn. None once it is over, as it may be for a subagent in the background."""
    turn = _current.get()
    return turn if turn and not turn.is_over else None


def asker_of(source: Any) -> str:
    # An app may have no user id. It then fails every look-up, and so can read only this conversation.
    return source.user_id or "unknown"
