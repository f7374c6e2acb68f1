"""One read of a whole conversation."""

import asyncio
import time
from dataclasses import dataclass, replace

from ...formats.frame import Frame
from ...model import END_OF_TIME, Span
from ...model.result import Chat
from ...payload import format_ts, parse_ts, string
from ...select.question import Question
from ...select.view import failure_of
from ...slack.base import History, Query
from ..gather import Read
from .entries import Speakers
from .extras import with_extras
from .layout import Layout
from .outline import Outline, newest_stretch
from .window import RECENT


@dataclass(frozen=True)
class ChatRead:
    read: Read
    frame: Frame
    question: Question
    has_allow_list: bool

    async def chat(self) -> Chat:
        read, askers = self.read, [*self.read.audience.askers, *self.question.askers]
        history, me, asker_names, zones = await asyncio.gather(
            self._history(), read.identity(), read.names(askers), read.time_zones(askers)
        )
        question = replace(self.question, ref=history.ref).with_pane(history, me)
        if question.in_view and askers and not question.messages:
            # A shortcut has no words, and asks about the message that it was used on.
            question = replace(question, messages=[{"user": askers[0]}])
        question = _with_ts(question, history)
        speakers = await self._speakers(history, question, set(askers))
        outline = await asyncio.to_thread(Outline.of, history, question, speakers, read.settings)
        ready = await with_extras(read, question, outline.entries, speakers.roster)
        layout = Layout(self.frame, question, read.settings, asker_names, list(zones.values()), ready)
        return replace(await asyncio.to_thread(layout.chat, outline), failure=failure_of(history))

    async def _history(self) -> History:
        question, grace = self.question, 2 * self.read.settings.timeout
        if question.is_root:
            return History(question.ref, question.last)
        query = Query(question.ref, (Span(0, question.posted_at),), enough=RECENT, first_page_grace=grace)
        return await self.read.history(
            query if question.ref.thread_ts else replace(query, max_calls=1, spare_calls=0)
        )

    async def _speakers(self, history: History, question: Question, askers: set[str]) -> Speakers:
        messages, _ = newest_stretch(history, question)
        roster = await self.read.roster(messages)
        if not askers and question.ref.channel.startswith("D") and not self.has_allow_list:
            askers = {string(message.get("user")) for message in messages}
        roster = replace(roster, untrusted=set(roster.untrusted) - askers)
        return Speakers(roster, askers, self.has_allow_list, question.ts, is_flat=not history.ref.thread_ts)


def _with_ts(question: Question, history: History) -> Question:
    """A slash command's words, say, were never posted. They come last even if our clock is behind."""
    if not question.messages or question.posted_at < END_OF_TIME:
        return question
    latest = max([time.time_ns() // 1000, *(parse_ts(m["ts"]) + 1 for m in history.with_root)])
    return replace(question, messages=[question.last | {"ts": format_ts(latest)}])
