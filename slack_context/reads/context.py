"""What the agent is told before it answers: what is new to it, what was linked, and the question's files."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..files.wanted import WantedFile, files_of
from ..formats.frame import Frame
from ..formats.mentions import ToldIds
from ..model import END_OF_TIME, Gap, Passage, Span
from ..model.refs import Ref
from ..model.result import ThreadContext
from ..payload import Node, mapping, nodes, parse_ts, string
from ..select.authors import Roster
from ..select.budget import fit_together
from ..select.cursor import Cursor, Update
from ..select.cursor_json import to_json
from ..select.draft import Draft
from ..select.links import links_in, previewed_in
from ..select.namesakes import ambiguous_ids, with_people
from ..select.nearby import is_housekeeping, keep_nearby, nearby_files, nearby_query
from ..select.posts import render_post
from ..select.selection import OwnPosts, Selection, gap_of, select
from ..slack.base import History
from .gather import Read

_HEAD_START_SECONDS = 0.01


@dataclass(frozen=True)
class Turn:
    read: Read
    frame: Frame
    ref: Ref
    """A thread, or a channel that is answered flat."""
    cursor: Cursor
    answering: Sequence[Node]
    """The trigger comes last. The caller gives the agent their words."""
    after_reset: bool = False
    has_trigger_files: bool | Collection[str] = False
    is_from_session: Callable[[Node], bool] | None = None

    @cached_property
    def answered(self) -> dict[str, Node]:
        return {string(message.get("ts")): message for message in self.answering}

    @cached_property
    def until(self) -> int:
        """What comes after the message being answered is left for the next turn."""
        if not self.answering or not parse_ts(self.answering[-1].get("ts")):
            return END_OF_TIME
        return max(map(parse_ts, [*self.answered, mapping(self.answering[-1].get("edited")).get("ts")]))

    @cached_property
    def links(self) -> list[Ref]:
        return links_in(self.answering) if self.read.settings.max_links else []

    @property
    def opens_thread(self) -> bool:
        """True if the message being answered starts a thread, so there is nothing earlier in it to fetch."""
        if list(self.answered) != [self.ref.thread_ts]:
            return False
        root = self.answering[-1]
        return not (root.get("reply_count") or (root.get("edited") and root.get("thread_ts")))

    async def context(self) -> ThreadContext:
        links = self.links[: self.read.settings.max_links]
        askers = [string(message.get("user")) for message in self.answering]
        to_messages = [link for link in links if not link.file]
        history, me, asker_names, linked = await asyncio.gather(
            self._history(),
            self.read.identity(),
            self.read.names(askers),
            self._linked_histories(to_messages),
        )
        targets = list(zip(to_messages, linked, strict=True))
        cursor = self._cursor_for(history)
        updates = await asyncio.to_thread(cursor.updates, history, me, self.until)
        updates = [update for update in updates if self._is_for_the_frame(update, history)]
        messages = [update.message for update in updates] + [m for _, h in targets for m in h.with_root]
        roster = await self.read.roster(me, messages)

        selection, drafts = await asyncio.to_thread(self._drafts, history, cursor, updates, targets, roster)
        files = self._wanted_files(drafts, [link.file for link in links if link.file])
        drafts = await self.read.complete(drafts, files, {*cursor.files, *self._callers_files()})
        return await asyncio.to_thread(self._result, history, cursor, selection, drafts, asker_names)

    async def _history(self) -> History:
        settings, cursor = self.read.settings, self.cursor
        if self.ref.thread_ts and not self.opens_thread:
            query = cursor.query(self.ref, self.until)
            return await self.read.history(replace(query, first_page_grace=2 * settings.timeout))
        is_dm = self.ref.channel.startswith("D") or any(
            m.get("channel_type") in ("im", "mpim") for m in self.answering
        )
        if not settings.nearby_messages or (self.opens_thread and (is_dm or not cursor.is_first_read)):
            return self._question_alone()
        if not cursor.is_first_read:
            return await self.read.history(cursor.query(self.ref, self.until))
        query = nearby_query(self.ref.channel, self.until, settings.nearby_messages)
        return keep_nearby(
            await self.read.history(query), self.answered, self.until, settings.nearby_messages
        )

    def _question_alone(self) -> History:
        return History(
            self.ref, self.answered.get(self.ref.thread_ts), covered=(Span(self.until, self.until),)
        )

    async def _linked_histories(self, links: Sequence[Ref]) -> list[History]:
        return await asyncio.gather(*map(self._linked_history, links))

    async def _linked_history(self, link: Ref) -> History:
        if self.ref.thread_ts and link.channel == self.ref.channel and link.ts in self.cursor.shown:
            return History(link)
        # An app with one call a minute must spend it on the thread itself.
        await asyncio.sleep(_HEAD_START_SECONDS)
        history = await self.read.history_around(link)
        if history.ref != self.ref:
            return history
        # The rest of this conversation is in the frame already, or was counted there.
        return History(self.ref, messages=tuple(m for m in history.with_root if m["ts"] == link.ts))

    def _cursor_for(self, history: History) -> Cursor:
        # The agent's own post above a question may be the very thing that is asked about.
        wanted = {"always": True, "never": False, "after_reset": self.after_reset}
        restoring = wanted[self.read.settings.own_replies] or not history.ref.thread_ts
        return self.cursor.begin(history, self.until, restoring=restoring)

    def _is_for_the_frame(self, update: Update, history: History) -> bool:
        return update.message["ts"] not in self.answered and not (
            is_housekeeping(update.message) and not history.ref.thread_ts
        )

    def _drafts(
        self,
        history: History,
        cursor: Cursor,
        updates: list[Update],
        linked: list[tuple[Ref, History]],
        roster: Roster,
    ) -> tuple[Selection, list[Draft]]:
        """The conversation's own draft, one for each link, and one for the files of the question."""
        settings = self.read.settings
        own = OwnPosts(history.ref.thread_ts, cursor.began, cursor.restoring, self.is_from_session)
        selection = select(updates, roster, settings, own)
        passage = Passage("thread" if history.ref.thread_ts else "channel", history.ref)
        gaps = [self._without_answered(gap) for gap in history.gaps if self._is_news(gap, history)]
        main = Draft.of(passage, selection.visible, gaps + selection.gaps, roster, settings)
        drafts = [replace(main, keeps_first_replies=cursor.is_first_read and passage.kind == "thread")]
        for link, found in linked:
            draft = Draft.of_history(
                Passage("link", found.ref, linked_ts=link.ts or link.thread_ts), found, roster, settings
            )
            drafts.append(
                replace(draft.without(self.answered), in_trigger=previewed_in(self.answering, draft.posts))
            )
        asked = [render_post(Update(message, "files"), roster, settings) for message in self.answering]
        unfollowed = [Gap("links", extra)] if (extra := len(self.links) - settings.max_links) > 0 else []
        return selection, [*drafts, Draft(Passage("trigger", self.ref), asked, unfollowed, roster, settings)]

    def _is_news(self, gap: Gap, history: History) -> bool:
        """True if the model should be told of this gap.

        Skip the channel's past above a new thread, and a failure that was already reported.
        """
        if self.cursor.missed and self.cursor.missed.holds(gap.span.oldest):
            return not gap.failure
        return bool(gap.failure or not self.opens_thread)

    def _without_answered(self, gap: Gap) -> Gap:
        return replace(
            gap, count=max(gap.count - sum(gap.span.holds(parse_ts(ts)) for ts in self.answered), 0)
        )

    def _wanted_files(self, drafts: Sequence[Draft], linked_ids: Iterable[str]) -> list[WantedFile]:
        main, *links, trigger = drafts
        files = [
            file for post in trigger.posts for file in files_of(post.message, post.media, self.read.settings)
        ]
        files += [WantedFile.asked_for(i, string(self.answering[-1].get("ts"))) for i in linked_ids]
        of_links = [draft.wanted_files() for draft in links]
        of_main = nearby_files(main) if main.passage.kind == "channel" else main.wanted_files()
        files += [file for group in (*of_links, of_main) for file in group[:1]]
        files += [file for group in (of_main, *of_links) for file in group]
        return sorted(files, key=lambda file: file.skip_download)

    def _callers_files(self) -> list[str]:
        if not isinstance(self.has_trigger_files, bool):
            return list(self.has_trigger_files)
        files = [file for message in self.answering for file in nodes(message.get("files"))]
        return [string(file.get("id")) for file in files] if self.has_trigger_files else []

    def _result(
        self,
        history: History,
        cursor: Cursor,
        selection: Selection,
        drafts: list[Draft],
        asker_names: dict[str, str],
    ) -> ThreadContext:
        """`drafts` are in the order that `_drafts` gave them."""
        people = [person for draft in drafts[:-1] for person in draft.people()]
        namesakes = with_people(cursor.namesakes, [*asker_names.items(), *people])
        drafts = [replace(draft, namesakes=ambiguous_ids(namesakes)) for draft in drafts]
        frame = replace(
            self.frame,
            is_later=not cursor.is_first_read,
            has_seen_quoting_notice=cursor.has_seen_quoting_notice,
            last_stated_time=cursor.last_stated_time,
            asked_at=self.until if self.until < END_OF_TIME else 0,
        )
        room = frame.room(self.read.settings.max_chars, bool(drafts[0].roster.untrusted))
        passages = ToldIds().passages(fit_together(drafts, frame.size, room))
        text, left_out, last_stated_time = frame.write(passages)

        # These go to the caller alone. The model would get the same note in every turn.
        unsaid = cursor.unchecked(history) + [
            gap for gap in history.gaps if gap.failure and not self._is_news(gap, history)
        ]
        if selection.session_posts and self.is_from_session is None:
            unsaid.append(gap_of("own", selection.session_posts))
        left_out += [frame.notes.gap(gap, passages[0]) for gap in unsaid]

        cursor = replace(
            cursor,
            namesakes=namesakes,
            last_stated_time=last_stated_time,
            has_seen_quoting_notice=cursor.has_seen_quoting_notice or bool(text),
        )
        cursor = self._next_cursor(history, cursor, selection, drafts, passages)
        # Without its nearby messages, a question that opens a thread still lacks nothing of that thread.
        has_failed = not (history.covered or self.opens_thread)
        failure = history.gaps[0].failure if has_failed and history.gaps else ""
        return replace(ThreadContext.of(text, passages, left_out), cursor=to_json(cursor), failure=failure)

    def _next_cursor(
        self,
        history: History,
        cursor: Cursor,
        selection: Selection,
        drafts: list[Draft],
        passages: list[Passage],
    ) -> Cursor:
        main = drafts[0]
        if self.opens_thread:
            # Nearby messages are the channel's, and no part of the thread that starts here.
            history, selection, passages = self._question_alone(), Selection(), passages[-1:]
            cursor = replace(cursor, restoring=self._cursor_for(history).restoring)
        shown = {ts for passage in passages for ts in passage.shown_ts}
        told, counted = selection.told_and_counted(shown, main.offered_ts)
        return (
            cursor.after_telling(
                history, main.roster.me, told=told, counted=counted, own=selection.session_posts
            )
            .after_fetching(main.files, shown, self._callers_files())
            .after_answering(history, self.answering)
            .after_reading(history, self.until)
        )
