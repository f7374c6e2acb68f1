"""Answers one call of the tool."""

import asyncio
from dataclasses import dataclass, replace

from ...formats.excerpts import quoted_size
from ...formats.frame import Frame
from ...formats.mentions import ToldIds
from ...formats.quoting import label
from ...formats.times import Clock
from ...model import LeftOut, Passage, Side, Span
from ...model.result import ThreadContext
from ...payload import Node, parse_ts
from ...select.budget import fit
from ...select.draft import Draft
from ...select.selection import gap_of
from ...slack.base import History, Query
from ..gather import Read
from .file import read_file
from .long_text import part_of
from .schema import Call
from .search import matching_messages

_PAGES_TO_SCROLL, _PAGES_TO_WALK = 4, 12
_CHANNEL_PAGE = 100
_EVERYTHING = 10**9
_MAX_IMAGES_OF_MESSAGE = 16


@dataclass(frozen=True)
class Answer:
    read: Read
    frame: Frame
    call: Call

    async def context(self) -> ThreadContext:
        if self.call.ref.file:
            return await read_file(self.read, self.frame, self.call)
        return await self._messages()

    @property
    def _is_about_one_message(self) -> bool:
        call = self.call
        return bool(call.ref.ts) and call.span == Span() and (call.offset is not None or not call.search)

    @property
    def _side(self) -> Side:
        return "oldest" if self.call.span.oldest else "newest"

    async def _history(self) -> History:
        call = self.call
        # Slack may page from the newest end, and the messages just after a time are then the last to come.
        is_walk = bool(call.search or call.span.oldest)
        pages = _PAGES_TO_WALK if is_walk else _PAGES_TO_SCROLL
        query = Query(call.ref, (call.span,), self._side, max_calls=pages, priority="tool")
        if call.search:
            query = replace(query, enough=_EVERYTHING, spare_calls=0)
        elif not call.ref.root_ts:
            query = replace(query, enough=_CHANNEL_PAGE)
        history = await (
            self.read.history_around(call.ref, priority="tool")
            if self._is_about_one_message
            else self.read.history(query)
        )
        if call.span != Span():
            # A thread says how many replies it has in all, and not how many lie in a span.
            history = replace(history, gaps=tuple(replace(gap, count=0) for gap in history.gaps))
        in_span = history.root and call.span.holds(parse_ts(history.root["ts"]))
        return history if in_span else replace(history, root=None)

    async def _messages(self) -> ThreadContext:
        call, settings, frame = self.call, self.read.settings, self.frame
        history, me = await asyncio.gather(self._history(), self.read.identity())
        summary = ""
        left_out: list[LeftOut] = []
        if call.search and not self._is_about_one_message:
            matches = await matching_messages(self.read, history.with_root, call.search)
            summary = _search_summary(history, len(matches)) if history.covered else ""
            history = self._with_matches(history, matches)
            frame = replace(frame, notes=replace(frame.notes, search=label(call.search, 200)))
        roster = await self.read.roster(me, history.with_root)
        linked_ts = call.ref.ts if self._is_about_one_message else ""
        passage = Passage("thread" if history.ref.thread_ts else "channel", history.ref, linked_ts=linked_ts)
        draft = await asyncio.to_thread(Draft.of_history, passage, history, roster, settings)
        if call.search or call.span != Span():
            draft = replace(draft, leads=(), side=self._side, search=call.search)
        files = draft.wanted_files()
        own_images = [file for file in files if file.is_image and file.message["ts"] == linked_ts]
        # An alert's graphs have no ids, so asking for their message is the only way to those over the limit.
        if 0 < settings.max_images < len({file.key for file in own_images}):
            files = [replace(file, skips_limit=True) for file in own_images[:_MAX_IMAGES_OF_MESSAGE]] + files
        (draft,) = await self.read.complete([draft], files)
        linked = next((post for post in draft.posts if post.ts == linked_ts), None)
        if linked and (call.offset is not None or quoted_size(linked.text) > settings.max_chars // 4):
            target = frame.notes.address(history.ref.channel, linked_ts)
            text, left_out = part_of(linked.text, target, call, settings, self.frame.notes)
            if len(draft.posts) > 1:
                thread = frame.notes.address(history.ref.channel, history.ref.thread_ts)
                words = "its thread is left out"
                left_out.append(
                    frame.notes.left_out(
                        "budget", len(draft.posts) - 1, words, target=thread, after=history.ref.thread_ts
                    )
                )
            draft = replace(draft, posts=[linked._replace(text=text)], gaps=(), leads=[linked_ts])
        last_lines = [summary, *(gap.note for gap in left_out)]
        room = frame.room(settings.max_chars, bool(roster.untrusted)) - len("\n".join(last_lines)) - 1
        fitted = await asyncio.to_thread(fit, draft, room, frame.size)
        (fitted,) = ToldIds().passages([fitted])
        text, gaps, _ = frame.write([fitted], *last_lines)
        return ThreadContext.of(
            text or frame.wrap("[There are no messages there.]"), [fitted], gaps + left_out
        )

    def _with_matches(self, history: History, matches: list[Node]) -> History:
        """Far more than could fit are counted at once, as laying them out takes time."""
        most, side = self.read.settings.max_chars // 20, self._side
        kept, rest = (
            (matches[-most:], matches[:-most]) if side == "newest" else (matches[:most], matches[most:])
        )
        gaps = (
            [replace(gap_of("budget", rest), side="oldest" if side == "newest" else "newest")] if rest else []
        )
        return replace(history, root=None, messages=tuple(kept), gaps=(*history.gaps, *gaps))


def _search_summary(history: History, found: int) -> str:
    messages = history.messages if history.gaps else history.with_root
    oldest = f", back to {Clock().write(parse_ts(messages[0]['ts']))}" if messages else ""
    scope = "" if history.ref.thread_ts else " Replies in threads were not searched."
    return f"[Searched {len(history.with_root):,} messages{oldest}: {found:,} found.{scope}]"
