"""One read of a whole conversation."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...files.wanted import attached_ids
from ...formats.frame import Frame
from ...model import END_OF_TIME, Gap, Span
from ...model.refs import Ref
from ...model.result import Chat
from ...payload import Node, format_ts, parse_ts, string
from ...select.authors import Roster
from ...select.nearby import is_housekeeping
from ...slack.base import History, Query
from ...slack.people import Identity
from ..gather import Read
from .entries import Entry, Speakers, entries_of, is_stand_in, pinned_among, time_of
from .extras import Extras
from .layout import Layout, Ready, with_older
from .window import RECENT, first_kept, steady_start

# Names are fetched for up to this many times the budget, since only then are the true sizes known.
_SHORTLIST = 3
_LEAST_SIZE = 10


@dataclass(frozen=True)
class Conversation:
    read: Read
    frame: Frame
    ref: Ref
    """A thread, or a channel that is answered flat."""
    question: Node | None
    askers: Sequence[str]
    has_allow_list: bool

    @property
    def until(self) -> int:
        return parse_ts((self.question or {}).get("ts")) or END_OF_TIME

    async def chat(self) -> Chat:
        read = self.read
        history, me, asker_names = await asyncio.gather(
            self._history(), read.identity(), read.names(self.askers)
        )
        conversation = self
        if self.question and self.until == END_OF_TIME:
            # A slash command's words, say, were never posted. They come last even if our clock is behind.
            latest = max([time.time_ns() // 1000, *(parse_ts(m["ts"]) + 1 for m in history.with_root)])
            conversation = replace(self, question=self.question | {"ts": format_ts(latest)})
        return await conversation._chat_of(history, me, asker_names)

    async def _chat_of(self, history: History, me: Identity, asker_names: dict[str, str]) -> Chat:
        read, settings = self.read, self.read.settings
        messages, older = self._messages(history)
        roster = await read.roster(me, messages)
        askers = set(self.askers)
        if not askers and self.ref.channel.startswith("D") and not self.has_allow_list:
            askers = {string(message.get("user")) for message in messages}
        roster = replace(roster, untrusted=set(roster.untrusted) - askers)
        question_ts = self.question["ts"] if self.question else ""
        speakers = Speakers(
            roster, askers, self.has_allow_list, question_ts, is_flat=not history.ref.thread_ts
        )
        head, pinned, older, rest = await asyncio.to_thread(
            self._shortlist, history, messages, older, speakers
        )
        ready = await self._with_extras([*head, *pinned, *rest], roster, history.ref)
        has_older_answer = (
            any(me.wrote(m) and older.span.holds(parse_ts(m["ts"])) for m in history.messages)
            if older
            else False
        )
        layout = Layout(self.frame, history.ref, settings, asker_names, bool(self.question), has_older_answer)
        start = len(head) + len(pinned)
        chat = await asyncio.to_thread(
            layout.chat, ready[: len(head)], ready[len(head) : start], older, ready[start:]
        )
        return replace(chat, failure=history.gaps[0].failure if history.gaps and not history.covered else "")

    async def _history(self) -> History:
        question = self.question
        if question and question.get("ts") == self.ref.thread_ts:
            return History(self.ref, question)
        query = Query(
            self.ref, (Span(0, self.until),), enough=RECENT, first_page_grace=2 * self.read.settings.timeout
        )
        return await self.read.history(
            query if self.ref.thread_ts else replace(query, max_calls=1, spare_calls=0)
        )

    def _messages(self, history: History) -> tuple[list[Node], Gap | None]:
        """The root and the newest unbroken stretch, which ends with the question. Also what lies between."""
        replies = [m for m in history.messages if parse_ts(m["ts"]) <= self.until]
        older = None
        if skipped := [gap for gap in history.gaps if _is_skipped_past(gap)]:
            replies = [m for m in replies if parse_ts(m["ts"]) > skipped[-1].span.latest]
            start = steady_start(replies) if replies else skipped[-1].span.latest + 1
            replies = [m for m in replies if parse_ts(m["ts"]) >= start]
            older = Gap("unread", 0, Span(0, start - 1))
        root = history.root if history.root and not is_stand_in(history.root) else None
        messages = [m for m in (root, *replies) if m and not is_housekeeping(m)]
        # Slack's own copy of the question is preferred, as later turns will show that one.
        if self.question and not (messages and messages[-1]["ts"] == self.question["ts"]):
            messages.append(self.question)
        return messages, older

    def _shortlist(
        self, history: History, messages: list[Node], older: Gap | None, speakers: Speakers
    ) -> tuple[list[Entry | Gap], list[Entry], Gap | None, list[Entry | Gap]]:
        """The four arguments of `Layout.chat`, before their names and files are fetched."""
        settings, question_ts = self.read.settings, speakers.question_ts
        items = entries_of(messages, speakers, settings)
        head = items[: _head_length(items[: -1 if question_ts else None], history, older)]
        rest = items[len(head) :]
        for gap in history.gaps:
            if not _is_skipped_past(gap):
                place = sum(time_of(item) < min(gap.span.oldest, self.until) for item in rest)
                has_question = bool(question_ts) and gap.span.holds(self.until)
                rest.insert(place, replace(gap, count=max(gap.count - has_question, 0)))
        sizes = [0 if isinstance(item, Gap) else len(item.words) + len(item.post.text) for item in rest]
        sizes = [min(size, settings.max_chars // 3) + _LEAST_SIZE for size in sizes]
        start = first_kept(sizes, _SHORTLIST * settings.max_chars)
        return head, pinned_among(rest[:start]), with_older(older, rest, start), rest[start:]

    async def _with_extras(self, items: Sequence[Entry | Gap], roster: Roster, ref: Ref) -> list[Ready | Gap]:
        extras, settings = Extras(self.read, ref, roster.me), self.read.settings
        entries = [item for item in items if isinstance(item, Entry)]
        links = extras.links(entries)
        drafts = await asyncio.gather(*map(extras.drafts, entries, links))
        others = [draft for group in drafts for draft in group]
        named, files, their_rosters = await asyncio.gather(
            self.read.with_names(roster, [entry.post for entry in reversed(entries)]),
            extras.files(entries, links, drafts),
            asyncio.gather(
                *(self.read.with_names(d.roster, d.shortlist(settings.max_chars)) for d in others)
            ),
        )

        def complete() -> list[Ready | Gap]:
            rosters = iter(their_rosters)
            ready = (
                Ready(
                    entry.completed(named, settings, attached_ids(outcomes.get(entry.post.ts, ()))),
                    named,
                    outcomes,
                    [draft.completed(next(rosters), outcomes) for draft in group],
                    len(entry.links) - len(followed),
                )
                for entry, outcomes, group, followed in zip(entries, files, drafts, links, strict=True)
            )
            return [item if isinstance(item, Gap) else next(ready) for item in items]

        return await asyncio.to_thread(complete)


def _is_skipped_past(gap: Gap) -> bool:
    """True for older messages that were not read because the conversation is long."""
    return gap.reason == "unread" and gap.side == "oldest" and not gap.failure


def _head_length(items: Sequence[Entry | Gap], history: History, older: Gap | None) -> int:
    """The root is always kept. Under a stand-in, so are the first question and any greeting before it."""
    if not history.root:
        return 0
    if not (is_stand_in(history.root) or is_housekeeping(history.root)):
        return int(bool(items) and time_of(items[0]) == parse_ts(history.root["ts"]))
    if older or not items:
        return 0
    return min(2 if isinstance(items[0], Entry) and items[0].voice == "assistant" else 1, len(items))
