"""Decides what each turn is told, from what its session holds, and reads that from Slack."""

import asyncio
import functools
from collections import Counter
from dataclasses import dataclass
from typing import Any

from ...payload import nodes, string
from ...select.cursor_json import from_json, to_json
from . import session_posts
from .briefing import Briefing, Request
from .host import Hermes, active_home
from .ledger import NEXT_SESSION, Checkpoint, Ledger, Receipt, Record, Session
from .threads import Arrival
from .transcript import arrived, line_hashes, summary_hash, user_lines


@dataclass(frozen=True)
class Plan:
    """What a session holds as its turn begins, and so what to ask of Slack."""

    request: Request
    session: Session
    checkpoints: list[Checkpoint]
    lines: Counter[str]
    others: list[Arrival]
    """Other messages that Hermes itself has put in the prompt or in the history."""
    awaited: list[str]


class Briefer:
    def __init__(self, hermes: Hermes, ledger: Ledger) -> None:
        self._hermes = hermes
        self._ledger = ledger
        self._reads: set[asyncio.Task[Briefing]] = set()

    async def note_reset_by_user(self, arrival: Arrival) -> None:
        def change(record: Record) -> None:
            record.emptied_by_user = NEXT_SESSION

        await asyncio.to_thread(self._ledger.update, arrival.ledger_key, change)

    async def prefetch(self, arrival: Arrival) -> None:
        """Start fetching while Hermes sets the turn up, assuming that the model got the previous context."""
        record = await asyncio.to_thread(self._ledger.load, arrival.ledger_key)
        checkpoints = [] if record.emptied_by_user == NEXT_SESSION else record.checkpoints
        after_reset = not checkpoints and _lost_history(arrival, record, "")
        since = checkpoints[-1].cursor if checkpoints else None
        self._start_read(arrival, Request(since, after_reset, [], frozenset(), active_home()))

    def plan(self, arrival: Arrival, text: str, history: list[Any] | None, *, resends: bool = False) -> Plan:
        """What to ask of Slack, given what the session holds. Does blocking I/O.

        Without `history`, the session store is asked for it. A plan that `resends` asks for the whole
        thread, with the agent's own replies.
        """
        waiting = arrival.others
        record = self._ledger.load(arrival.ledger_key)
        # A message can be briefed twice, and the first time is no earlier turn.
        record.checkpoints = [
            checkpoint for checkpoint in record.checkpoints if checkpoint.message_ts != arrival.id.ts
        ]
        running = arrival.thread.told.get(arrival.ledger_key) if history is None else None
        if history is None:
            history = self._hermes.transcript(arrival.source)
        entry = self._hermes.session(arrival.source)
        session_id, opened = (entry.session_id, str(entry.created_at)) if entry else ("", "")
        session = Session(session_id, opened, summary_hash(history))
        lines = user_lines(history)
        # /retry takes a prompt out of the transcript and sends it again, context and all.
        resent = Counter(line_hashes(text) if arrival.command == "retry" else [])
        lineage = functools.partial(self._hermes.stored.lineage, session.id)
        checkpoints = list(running or arrived(record.checkpoints, session, lines + resent, lineage))
        if resends:
            checkpoints = []
        # Behind a busy turn, Hermes merges messages, or hands them to the running agent.
        present = {*lines, *line_hashes(text)}
        others = [other for other in waiting if other.lines and present.issuperset(other.lines)]
        awaited = [o for o in waiting if o not in others and _was_overtaken(o, arrival, checkpoints)]
        after_reset = resends or (not (lines or checkpoints) and _lost_history(arrival, record, session.id))
        also_answering = [other.message for other in others + awaited]
        since = _cursor_after(checkpoints[-1], [arrival, *others, *awaited]) if checkpoints else None
        files = frozenset(file for other in others for file in other.files_for_reader)
        request = Request(since, after_reset, also_answering, files, active_home())
        return Plan(request, session, checkpoints, lines, others, [other.id.ts for other in awaited])

    async def read(self, arrival: Arrival, plan: Plan) -> Briefing:
        """Read the thread, unless the same read was already started for this message."""
        if arrival.prefetch and arrival.prefetch[0] == plan.request:
            return await arrival.prefetch[1]
        return await self._start_read(arrival, plan.request)

    async def record(self, arrival: Arrival, plan: Plan, briefing: Briefing, text: str) -> list[Checkpoint]:
        """Store the cursor, and a line whose presence in the transcript will prove that this turn arrived."""
        line = proof_line(briefing.text or text, plan.lines)
        ts, time = arrival.id.ts, arrival.received_at
        checkpoints = list(plan.checkpoints)
        if line and briefing.cursor is not None:
            checkpoints.append(
                Checkpoint(plan.session, line, plan.lines[line] + 1, briefing.cursor, ts, time, plan.awaited)
            )
        amounts = (len(briefing.text), briefing.messages, len(briefing.images))
        receipt = Receipt(ts, line, time, briefing.outcome, *amounts, briefing.notes)

        def change(record: Record) -> None:
            record.checkpoints = list(checkpoints)
            record.sessions.append(plan.session.id)
            record.receipts = [*(old for old in record.receipts if old.message_ts != ts), receipt]
            if record.emptied_by_user == NEXT_SESSION and (plan.lines or plan.session.id):
                record.emptied_by_user = "" if plan.lines else plan.session.id

        await asyncio.to_thread(self._ledger.update, arrival.ledger_key, change)
        return checkpoints

    async def close(self) -> None:
        for task in self._reads:
            task.cancel()
        await asyncio.gather(*self._reads, return_exceptions=True)

    def _start_read(self, arrival: Arrival, request: Request) -> "asyncio.Task[Briefing]":
        if arrival.prefetch:
            arrival.prefetch[1].cancel()
        task = asyncio.create_task(self._read(arrival, request))
        self._reads.add(task)
        task.add_done_callback(self._reads.discard)
        arrival.prefetch = (request, task)
        return task

    async def _read(self, arrival: Arrival, request: Request) -> Briefing:
        uploaded = [
            file for m in (arrival.message, *request.also_answering) for file in nodes(m.get("files"))
        ]
        for_reader = {*arrival.files_for_reader, *request.files_for_reader}
        context = await arrival.reader.read(
            arrival.id.channel,
            None if arrival.is_flat else arrival.thread_ts,
            since=request.since,
            trigger=arrival.message,
            after_reset=request.after_reset,
            is_trusted=functools.partial(self._hermes.authorises, arrival.source),
            in_view=arrival.in_view,
            also_answering=request.also_answering,
            has_trigger_files={string(file.get("id")) for file in uploaded} - for_reader,
            session_posts=session_posts.recogniser(self._ledger, arrival.ledger_key),
        )
        images = [media for media in context.media if media.is_image]
        described = [i for i in images if i.message_ts == arrival.thread_ts or i.file_id in for_reader]
        # Descriptions are slow, and pass for the asker's words. The frame gives every image's path.
        if len(described) < len(images) and not await asyncio.to_thread(
            self._hermes.has_vision, arrival.source
        ):
            images = described
        return Briefing.from_context(context, images)


def proof_line(text: str, history: Counter[str]) -> str:
    """The hash of the line of `text` that is rarest in the history, and so is the best proof of arrival."""
    return min(line_hashes(text), key=history.__getitem__, default="")


def _cursor_after(checkpoint: Checkpoint, answering: list[Arrival]) -> dict[str, Any] | None:
    """The cursor to go on from. It forgets each awaited question that Hermes dropped, so that it is shown."""
    dropped = set(checkpoint.awaited) - {arrival.id.ts for arrival in answering}
    if not dropped:
        return checkpoint.cursor
    cursor = from_json(checkpoint.cursor, string(checkpoint.cursor.get("thread")))
    return to_json(cursor.without(dropped)) if cursor else None


def _was_overtaken(other: Arrival, arrival: Arrival, checkpoints: list[Checkpoint]) -> bool:
    """True if `other` was asked earlier, and its turn is still to come. That happens in a burst."""
    is_earlier = other.id.ts < arrival.id.ts or (bool(checkpoints) and other.id.ts in checkpoints[-1].awaited)
    # A question that was queued before this one came, and still waits, may have been dropped.
    is_to_come = other.id in arrival.thread.started or other.handed_over_at > arrival.received_at
    return other.is_question and is_earlier and is_to_come


def _lost_history(arrival: Arrival, record: Record, session: str) -> bool:
    """True if a session that starts empty lost its history other than by /new or /undo."""
    by_choice = record.emptied_by_user in (NEXT_SESSION, session or NEXT_SESSION)
    return not by_choice and (arrival.had_session or bool(record.checkpoints))
