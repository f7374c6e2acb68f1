"""What goes on in each thread: which messages wait, which run, what they were told, and who asks."""

import asyncio
import functools
import math
import weakref
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from ... import Audience, ThreadReader
from ...model.refs import Ref
from ...payload import Node, author_id, string
from ...recent import Recent
from .briefing import Briefing, Request
from .events import MessageId
from .ledger import Checkpoint
from .origins import SessionView

T = TypeVar("T")

_KEPT = 256
# Seconds. The reader keeps its own deadline, so this matters only if the gateway's loop has stopped.
_LONGEST_WAIT = 300


@dataclass(eq=False)
class Arrival:
    """A message that woke Hermes, on its way to a turn."""

    id: MessageId
    message: Node
    source: Any
    reader: ThreadReader
    thread: "ThreadState"
    ledger_key: str
    received_at: float
    command: str | None
    is_authorised: bool
    had_session: bool
    is_behind_a_turn: bool
    """True if another turn was running in its thread when it came."""
    lines: list[str] = field(default_factory=list)
    """The hashes of its text's lines, by which it is recognised in a prompt."""
    handed_over_at: float = math.inf
    """When Hermes had queued it, or begun its turn."""
    stock_images: int = 0
    files_for_reader: dict[str, str] = field(default_factory=dict)
    """As in `Uploads`."""
    in_view: list[Ref] | None = None
    prefetch: tuple[Request, "asyncio.Task[Briefing]"] | None = None
    briefing: Briefing | None = None
    """What its event holds so far."""

    @property
    def thread_ts(self) -> str:
        return string(self.message.get("thread_ts") or self.id.ts)

    @property
    def asker(self) -> str:
        return asker_of(self.source, self.message)

    @property
    def is_flat(self) -> bool:
        return is_flat(self.source, self.message)

    @property
    def others(self) -> "list[Arrival]":
        """The other messages that wait for the same session."""
        waiting = self.thread.waiting.copy().values()
        return [other for other in waiting if other.ledger_key == self.ledger_key and other is not self]

    @property
    def is_question(self) -> bool:
        return self.is_authorised and not self.command


@dataclass(eq=False)
class RunningTurn:
    """The answer that the agent is working on."""

    arrival: Arrival
    audience: Audience
    is_trusted: Callable[[str], bool]
    task: "asyncio.Task[Any]"
    """The task in which Hermes runs it."""
    view: SessionView
    is_superseded: bool = False

    @property
    def reader(self) -> ThreadReader:
        return self.arrival.reader

    @property
    def is_over(self) -> bool:
        return self.is_superseded or self.task.done()

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        return wait_on(self.task.get_loop(), work)

    def note_read(self, channels: set[str], session_id: str | None) -> None:
        self.view.add(channels)


class ThreadState:
    """One thread, or a channel's top level. It has several sessions if Hermes keeps one for each person."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        """Keeps questions in order, however long the graft takes over each."""
        self.waiting = Recent[MessageId, Arrival](_KEPT)
        """The messages that have woken Hermes, and have not yet had their turn."""
        self.started: dict[MessageId, str] = {}
        """The messages that Hermes is processing, each with its session's key in the ledger."""
        self.told: dict[str, list[Checkpoint]] = {}
        """By that key, what a running turn was told. Its transcript may not show that until it ends."""
        self.turns = weakref.WeakSet[RunningTurn]()

    def is_busy(self, ledger_key: str) -> bool:
        return ledger_key in self.started.values()

    def running(self, ledger_key: str) -> list[RunningTurn]:
        return [turn for turn in self.turns if turn.arrival.ledger_key == ledger_key and not turn.is_over]

    def remove(self, *arrivals: Arrival) -> None:
        for arrival in arrivals:
            self.waiting.pop(arrival.id, None)

    def note_ended(self, message: MessageId) -> None:
        self.told.pop(self.started.pop(message, ""), None)

    def add_asker(self, asker: str) -> None:
        """Count a sender as an asker of the running turns, since Hermes can hand them the message."""
        for turn in self.turns:
            turn.audience = replace(turn.audience, askers=[*turn.audience.askers, asker])


class Threads:
    """The state of the most recent threads, and of any in which a turn still runs."""

    def __init__(self) -> None:
        self._in_use = weakref.WeakValueDictionary[tuple[str, str], ThreadState]()
        self._recent = Recent[tuple[str, str], ThreadState](_KEPT)

    def of(self, source: Any) -> ThreadState:
        key = (source.chat_id, source.thread_id or "")
        self._recent[key] = state = self._in_use.setdefault(key, ThreadState())
        return state


@functools.cache
def threads_of(home: Path, token: str) -> Threads:
    """One bot's threads. They outlive its adapter, which Hermes replaces on reconnecting, as turns run on."""
    return Threads()


def is_flat(source: Any, message: Node) -> bool:
    """True if Hermes answers in the channel itself, with one session for its whole top level."""
    return not (source.thread_id or message.get("thread_ts") or source.chat_type == "dm")


def asker_of(source: Any, message: Node) -> str:
    """A sender's user id, or an app's bot id. "unknown" fails every look-up, so it reads only here."""
    return source.user_id or author_id(message) or "unknown"


def wait_on(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    """Run `work` on the gateway's loop, which owns the reader's connections, from one of Hermes's threads."""
    return asyncio.run_coroutine_threadsafe(work, loop).result(_LONGEST_WAIT)
