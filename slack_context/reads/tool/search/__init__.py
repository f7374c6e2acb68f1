"""The tool's job of searching messages: in a thread, in a channel, or in all that may be read."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ....files.order import only_listed, wanted_files
from ....formats.frame import Frame
from ....model import Gap, LeftOut
from ....model.result import ThreadContext
from ....payload import Node, string
from ....search.coverage import thread_query
from ....search.index import IndexLost
from ....search.indexes import now
from ....search.query import Search
from ....select.draft import Drafts
from ....select.view import failure_of
from ....slack.base import SourceError
from ...finish import finish, of_lines
from ...gather import Read
from ..schema import Call
from .finding import Finder, Findings
from .layout import HitLayout
from .notes import SearchNotes, search_again

MAX_CHARS = 10_000

_NO_WORDS = "[Nothing was searched, as a search needs letters or digits.]"
_NO_SQLITE = "this Python's SQLite cannot make a full-text index"


async def search_messages(
    read: Read, frame: Frame, call: Call, channels: Sequence[Node] | None = None
) -> ThreadContext:
    """Search `call.ref`, or else `channels`, which are records that have passed the access rule."""
    search = Search.parse(call.search)
    if not (search.terms or search.authors):
        return of_lines(frame, [_NO_WORDS])
    try:
        if channels is None and call.ref.root_ts:
            return await _in_thread(read, frame, call, search)
        with read.resources.indexes.shared_reads.joined(read.history) as fetch:
            return await _in_channels(read, frame, call, Finder(read, search, call.span, fetch), channels)
    except IndexLost:
        return _failed(frame, call, Gap("unread", 0, failure=_NO_SQLITE))


async def _in_thread(read: Read, frame: Frame, call: Call, search: Search) -> ThreadContext:
    query = replace(
        thread_query(call.ref.channel, 0, "tool"), ref=call.ref, spans=(call.span,), side=call.side
    )
    history, findings = await Finder(read, search, call.span, read.history).in_thread(query)
    if failure_of(history):
        return _failed(frame, call, history.gaps[0])
    notes = SearchNotes(frame.notes, call, findings, {})
    return await _result(read, frame, findings, notes, notes.of_thread(history))


async def _in_channels(
    read: Read, frame: Frame, call: Call, finder: Finder, channels: Sequence[Node] | None
) -> ThreadContext:
    indexes, started = read.resources.indexes, now()
    indexes.begin_search()
    listed = {string(record.get("id")): record for record in channels or ()}
    me, records = await asyncio.gather(
        read.identity(),
        _readable_record(read, call.ref.channel) if channels is None else asyncio.sleep(0, listed),
    )
    indexes.agent = me.user_id or indexes.agent
    if not records:
        await indexes.check_stored(read.deadline, before=started, among=[call.ref.channel])
        return _failed(frame, call, Gap("refused", 0, failure=await read.guarded.refusal()))
    findings = await finder.in_channels(records)
    if channels is not None:
        await indexes.check_stored(read.deadline, before=started)
    is_filling = indexes.start_filling()
    if failure := findings.failure:
        return _failed(frame, call, Gap("unread", 0, failure=failure))
    for channel in records:
        read.guarded.note_shown(channel)
    names = {channel: string(record.get("name")) for channel, record in records.items()}
    notes = SearchNotes(frame.notes, call, findings, names)
    coverage = notes.of_channels(is_filling=is_filling)
    if channels is not None:
        coverage.append(notes.of_other_channels(await read.guarded.why_not_public()))
    return await _result(read, frame, findings, notes, coverage)


async def _readable_record(read: Read, channel: str) -> Mapping[str, Node]:
    """Empty if the channel may not be read. The agent's own conversation may be, even without its record."""
    if not await read.guarded.readable([channel]):
        return {}
    with contextlib.suppress(SourceError):
        return {channel: await read.guarded.record(channel)}
    return {channel: {}}


async def _result(
    read: Read, frame: Frame, findings: Findings, notes: SearchNotes, coverage: list[str | LeftOut]
) -> ThreadContext:
    max_chars = min(MAX_CHARS, read.settings.max_chars)
    layout = await asyncio.to_thread(HitLayout, findings, notes, read.settings)
    drafts = Drafts(None, await asyncio.gather(*map(read.draft, layout.views)))
    drafts = await read.complete(drafts, only_listed(wanted_files(drafts)))
    lines = [*notes.permalink((await read.identity()).url), *coverage]

    def write() -> ThreadContext:
        # What is left out is known only after fitting, which must leave room to say it.
        trial = finish(drafts, frame, max_chars, last_lines=[*lines, *notes.room_for_rest()], fit=layout.fit)
        rest = notes.of_rest(layout.shown_in(trial.passages))
        return finish(
            drafts, frame, max_chars, last_lines=[*rest, *lines], fit=lambda *_: trial.passages
        ).context

    return await asyncio.to_thread(write)


def _failed(frame: Frame, call: Call, gap: Gap) -> ThreadContext:
    fetch = {} if gap.reason == "refused" else search_again(call, frame.notes, call.span)
    note = frame.notes.left_out(gap.reason, 0, f"Nothing could be searched: {gap.failure}", **fetch)
    return replace(of_lines(frame, [note]), failure=gap.failure)
