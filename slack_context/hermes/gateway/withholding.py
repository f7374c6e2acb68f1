"""Keeps what a session read elsewhere out of the prompt when someone who may not read it has joined.

Nothing is deleted. A turn that had such words in view is left out of the history whole, with its tool calls
and its answer, and is back once the audience may read them.
"""

import asyncio
from dataclasses import replace
from typing import Any

from ... import Audience, ThreadReader
from ...payload import mapping
from . import origins, seams
from .host import Hermes, StoredSessions
from .origins import Origins, SessionView
from .threads import ThreadState
from .transcript import SUMMARY, text_of


def open_view(hermes: Hermes, source: Any, history: list[Any]) -> SessionView:
    """What a turn would have in view, given all of `history`. Does blocking I/O."""
    session_id = getattr(hermes.session(source), "session_id", "")
    # A session that starts empty inherits nothing from the one that it replaces.
    ancestors = hermes.stored if history else StoredSessions(None)
    known = origins.recorded(session_id, ancestors) or origins.presumed(history)
    known = replace(known, conversation=known.conversation or source.chat_id)
    return SessionView(session_id, known, set(known.channels))


async def refused_in(view: SessionView, reader: ThreadReader, audience: Audience) -> set[str]:
    # Nobody can join a DM, and its one person was checked as each thing was read.
    if audience.channel.startswith("D") and audience.channel == view.origins.conversation:
        return set()
    return await origins.refused(view.channels, reader, audience)


def withhold(hermes: Hermes, source: Any, view: SessionView, history: list[Any], refused: set[str]) -> bool:
    """Take the turns that saw `refused` out of Hermes's own list. Returns True if the latest is one."""
    turns = _turns_of(history)
    kept = [turn for turn in turns if refused.isdisjoint(_seen_by(turn, view.origins))]
    history[:] = [row for turn in kept for row in turn]
    view.channels -= refused
    # Hermes prefers the history in its cached agent if that is the longer.
    if (evict := hermes.find(seams.EVICT)) and (key := hermes.find(seams.SESSION_KEY)):
        evict(key(source))
    return not kept or kept[-1] is not turns[-1]


async def wait_until_fit(thread: ThreadState, ledger_key: str, asker: str) -> None:
    """Hold a message back while a turn runs that has in view what its sender may not read."""
    while True:
        thread.add_asker(asker)
        unfit = [
            turn.task
            for turn in list(thread.turns)
            if not turn.is_over
            and turn.arrival.ledger_key == ledger_key
            and turn.arrival.asker != asker
            and await refused_in(turn.view, turn.reader, turn.audience)
        ]
        if not unfit:
            return
        await asyncio.wait(unfit)


def _turns_of(history: list[Any]) -> list[list[Any]]:
    """Each prompt, with the rows that follow it."""
    turns: list[list[Any]] = []
    for row in history:
        if not turns or mapping(row).get("role") == "user":
            turns.append([])
        turns[-1].append(row)
    return turns


def _seen_by(turn: list[Any], known: Origins) -> set[str]:
    texts = [text_of(mapping(row).get("content")) for row in turn]
    # A summary can hold anything that the session ever read.
    if any(map(SUMMARY.search, texts)):
        return known.channels
    return set(known.turns.get(origins.prompt_hash(texts[0]), known.channels))
