"""Keeps what a session read elsewhere out of the prompt when someone who may not read it has joined.

Nothing is deleted. A turn that had such words in view is left out of the history whole, with its tool calls
and its answer, and is back once the audience may read them.
"""

import asyncio
from dataclasses import replace
from typing import Any

from ... import Audience, ThreadReader
from ...payload import mapping
from . import askers, origins, seams
from .arrivals import Arrivals
from .briefing import Briefing
from .host import Hermes, StoredSessions
from .origins import Origins, SessionView
from .references import WORD_JOINER
from .threads import Arrival, ThreadState, asker_of
from .transcript import SUMMARY, text_of
from .wrapping import log_errors

# These give a model the session's history, or its last prompt, with no new turn for us to filter.
_COMMANDS_THAT_SEE_HISTORY = ("btw", "retry", "steer")


class Withholding:
    def __init__(self, hermes: Hermes, arrivals: Arrivals) -> None:
        self._hermes, self._arrivals = hermes, arrivals

    async def admit(self, event: Any) -> None:
        """Make a sender an asker of any running turn, and keep them from what it has read elsewhere."""
        source, thread, command = event.source, self._arrivals.thread(event), event.get_command()
        asker = asker_of(source, mapping(getattr(event, "raw_message", None)))
        thread.add_asker(asker)
        if command and command not in _COMMANDS_THAT_SEE_HISTORY:
            return
        await _wait_until_fit(thread, self._arrivals.ledger_key(source, source.thread_id), asker)
        if command:
            history = await asyncio.to_thread(self._hermes.transcript, source)
            view = await asyncio.to_thread(self._open_view, source, history)
            if await self._refused(event, view, history):
                # As a plain question it gets a turn, from which the history can be withheld.
                event.text, event.message_type = WORD_JOINER + event.text, type(event.message_type).TEXT

    async def filter(self, event: Any, history: list[Any]) -> tuple[SessionView, bool]:
        """Take the turns that this audience may not see out of Hermes's own list.

        Returns what is then in view, and whether the session's latest turn was taken out.
        """
        view = await asyncio.to_thread(self._open_view, event.source, history)
        refused = await self._refused(event, view, history)
        if not refused:
            return view, False
        turns = _turns_of(history)
        kept = [turn for turn in turns if refused.isdisjoint(_seen_by(turn, view.origins))]
        history[:] = [row for turn in kept for row in turn]
        view.channels = view.channels - refused
        # Hermes prefers the history in its cached agent if that is the longer.
        with log_errors("drop Hermes's cached agent"):
            if (evict := self._hermes.find(seams.EVICT)) and (key := self._hermes.find(seams.SESSION_KEY)):
                evict(key(event.source))
        return view, not kept or kept[-1] is not turns[-1]

    async def note_links(self, arrival: Arrival, briefing: Briefing) -> None:
        """Record what a briefing read elsewhere, when it may reach the session without the runner's hook."""
        if briefing.read_from:
            history = await asyncio.to_thread(self._hermes.transcript, arrival.source)
            view = await asyncio.to_thread(self._open_view, arrival.source, history)
            for each in (view, *(turn.view for turn in arrival.thread.running(arrival.ledger_key))):
                await asyncio.to_thread(each.add, briefing.read_from)

    def _open_view(self, source: Any, history: list[Any]) -> SessionView:
        """What a turn would have in view, given all of `history`. Does blocking I/O."""
        session_id, known = "", None
        with log_errors("find what a session has read"):
            session_id = getattr(self._hermes.session(source), "session_id", "")
            # A session that starts empty inherits nothing from the one that it replaces.
            known = origins.recorded(session_id, self._hermes.stored if history else StoredSessions(None))
        known = known or origins.presumed(history)
        known = replace(known, conversation=known.conversation or source.chat_id)
        return SessionView(session_id, known, set(known.channels))

    async def _refused(self, event: Any, view: SessionView, history: list[Any]) -> set[str]:
        """The channels in view that the event's audience may not read. After an error, all of them."""
        if view.channels:
            with log_errors("find a turn's audience"):
                source, key = event.source, self._arrivals.ledger_key(event.source, event.source.thread_id)
                waiting = [a for a in self._arrivals.thread(event).waiting.values() if a.ledger_key == key]
                speakers = [
                    source.user_id,
                    *(a.asker for a in askers.unanswered(waiting, event.text, history)),
                ]
                audience = Audience(source.chat_id, list(filter(None, speakers)))
                return await _refused_in(view, self._arrivals.reader(source), audience)
        return view.channels


async def _refused_in(view: SessionView, reader: ThreadReader, audience: Audience) -> set[str]:
    # Nobody can join a DM, and its one person was checked as each thing was read.
    if audience.channel.startswith("D") and audience.channel == view.origins.conversation:
        return set()
    return await origins.refused(view.channels, reader, audience)


async def _wait_until_fit(thread: ThreadState, ledger_key: str, asker: str) -> None:
    """Hold a message back while a turn runs that has in view what its sender may not read."""
    while unfit := [
        turn.task
        for turn in thread.running(ledger_key)
        if turn.arrival.asker != asker and await _refused_in(turn.view, turn.reader, turn.audience)
    ]:
        await asyncio.wait(unfit)
        thread.add_asker(asker)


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
