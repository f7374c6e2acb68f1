"""What the agent is told before it answers: what is new to it, what was linked, and the question's files."""

import asyncio
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..files.order import wanted_files
from ..formats.frame import Frame
from ..model import END_OF_TIME, Gap, Passage, Span
from ..model.refs import Ref
from ..model.result import ThreadContext
from ..payload import Node, nodes, parse_ts, string
from ..select.authors import Roster
from ..select.cursor import Cursor
from ..select.cursor_format_1 import with_todays_hashes
from ..select.cursor_json import to_json
from ..select.draft import Draft, Drafts
from ..select.namesakes import with_people
from ..select.nearby import is_housekeeping
from ..select.posts import render_post
from ..select.question import Question, addresses
from ..select.selection import OwnPosts, Selection, gap_of, select
from ..select.updates import Update
from ..select.view import View
from ..slack.base import History
from ..slack.people import Identity
from .finish import Finished, finish
from .gather import Read


class _News(NamedTuple):
    """The conversation, and how it differs from what the agent knows."""

    view: View
    cursor: Cursor
    updates: list[Update]
    unchecked: list[Gap]


@dataclass(frozen=True)
class ContextRead:
    read: Read
    frame: Frame
    question: Question
    cursor: Cursor
    after_reset: bool = False
    has_trigger_files: bool | Collection[str] = False
    is_from_session: Callable[[Node], bool] | None = None

    async def context(self) -> ThreadContext:
        read, question = self.read, self._without_old_view(self.question)
        links = question.to_follow(read.settings.max_links)
        main = asyncio.ensure_future(self._main_view())
        view, me, asker_names, zones, linked = await asyncio.gather(
            main,
            read.identity(),
            read.names(question.askers),
            read.time_zones(asker for asker in question.askers if asker not in self.cursor.zones_told),
            asyncio.gather(*(self._linked_view(link, question, main) for link in links if not link.file)),
        )
        if not self.question.in_view:
            question = self._without_old_view(question.with_pane(view.history, me))
            linked += [
                await self._linked_view(ref, question, main) for ref in question.in_view if not ref.file
            ]
        news = await asyncio.to_thread(self._news, view, me)
        messages = [update.message for update in news.updates]
        roster = await read.roster(messages + [m for link in linked for m in link.history.with_root])
        selection, drafts = await asyncio.to_thread(self._drafts, news, linked, roster)
        delivered = {*news.cursor.files, *self._callers_files()}
        drafts = await read.complete(drafts, wanted_files(drafts, links), delivered)
        # What could not be read for a passing reason is tried again in the next turn.
        is_missed = any(draft.failure and draft.gaps[0].reason != "refused" for draft in drafts.others)
        in_view = addresses(question.in_view) if question.in_view and not is_missed else self.cursor.in_view
        news = news._replace(
            cursor=replace(news.cursor, in_view=in_view, zones_told=(*self.cursor.zones_told, *zones))
        )
        return await asyncio.to_thread(self._result, news, selection, drafts, asker_names, zones)

    def _without_old_view(self, question: Question) -> Question:
        return question.viewing([]) if addresses(question.in_view) == self.cursor.in_view else question

    async def _main_view(self) -> View:
        read, question, cursor = self.read, self.question, self.cursor
        query = cursor.query(question.ref, question.until)
        if question.ref.thread_ts and not question.opens_thread:
            return View(
                "main", await read.history(replace(query, first_page_grace=2 * read.settings.timeout))
            )
        skips_nearby = question.opens_thread and (question.is_in_dm or not cursor.is_first_read)
        if skips_nearby or not read.settings.nearby_messages:
            return View("main", self._question_alone())
        return (
            await read.nearby(question) if cursor.is_first_read else View("nearby", await read.history(query))
        )

    def _question_alone(self) -> History:
        ref, until = self.question.ref, self.question.until
        return History(ref, self.question.by_ts.get(ref.thread_ts), covered=(Span(until, until),))

    async def _linked_view(self, link: Ref, question: Question, main: "asyncio.Future[View]") -> View:
        here = question.ref
        is_known = here.thread_ts and link.channel == here.channel and link.ts in self.cursor.shown
        if is_known and link not in question.in_view:
            return View("link", History(link), link.ts)
        return await self.read.link(link, question, yields_to=main)

    def _news(self, view: View, me: Identity) -> _News:
        history, question = view.history, self.question
        cursor, in_doubt = with_todays_hashes(self._cursor_for(history), history, me)
        updates = [
            update
            for update in cursor.updates(history, me, question.until)
            if update.message["ts"] not in question.by_ts
            and not (view.role == "nearby" and is_housekeeping(update.message))
        ]
        return _News(view, cursor, updates, cursor.unchecked(history, in_doubt))

    def _cursor_for(self, history: History) -> Cursor:
        # The agent's own post above a question may be the very thing that is asked about.
        wanted = {"always": True, "never": False, "after_reset": self.after_reset}
        restoring = wanted[self.read.settings.own_replies] or not history.ref.thread_ts
        return self.cursor.begin(history, self.question.until, restoring=restoring)

    def _drafts(self, news: _News, linked: list[View], roster: Roster) -> tuple[Selection, Drafts]:
        settings, question = self.read.settings, self.question
        history, cursor = news.view.history, news.cursor
        own = OwnPosts(history.ref.thread_ts, cursor.began, cursor.restoring, self.is_from_session)
        selection = select(news.updates, roster, settings, own)
        gaps = [self._without_question(gap) for gap in history.gaps if self._is_news(gap)]
        main = Draft.of(news.view, selection, gaps, roster, settings)
        main = replace(
            main,
            keeps_first_replies=cursor.is_first_read and bool(history.ref.thread_ts),
            # Without its nearby messages, a question that opens a thread still lacks nothing of that thread.
            failure="" if question.opens_thread else main.failure,
        )
        links = [
            Draft.of_view(view, roster, settings).beside(question).without(question.by_ts) for view in linked
        ]
        asked = [render_post(Update(message, "files"), roster, settings) for message in question.messages]
        unfollowed = len(question.links) - settings.max_links if settings.max_links else 0
        notes = [Gap("links", unfollowed)] if unfollowed > 0 else []
        return selection, Drafts(
            main, links, Draft(Passage("trigger", question.ref), asked, notes, roster, settings)
        )

    def _is_news(self, gap: Gap) -> bool:
        """True if the model should be told of this gap.

        Skip the channel's past above a new thread, and a failure that was already reported.
        """
        if self.cursor.missed and self.cursor.missed.holds(gap.span.oldest):
            return not gap.failure
        return bool(gap.failure or not self.question.opens_thread)

    def _without_question(self, gap: Gap) -> Gap:
        asked = sum(gap.span.holds(parse_ts(ts)) for ts in self.question.by_ts)
        return replace(gap, count=max(gap.count - asked, 0))

    def _callers_files(self) -> list[str]:
        if not isinstance(self.has_trigger_files, bool):
            return list(self.has_trigger_files)
        files = [file for message in self.question.messages for file in nodes(message.get("files"))]
        return [string(file.get("id")) for file in files] if self.has_trigger_files else []

    def _result(
        self,
        news: _News,
        selection: Selection,
        drafts: Drafts,
        asker_names: dict[str, str],
        zones: dict[str, str],
    ) -> ThreadContext:
        cursor, until = news.cursor, self.question.until
        frame = replace(
            self.frame,
            is_later=not cursor.is_first_read,
            has_seen_quoting_notice=cursor.has_seen_quoting_notice,
            last_stated_time=cursor.last_stated_time,
            asked_at=until if until < END_OF_TIME else 0,
        )
        known_people = with_people(cursor.namesakes, asker_names.items())
        finished = finish(
            drafts,
            frame,
            self.read.settings.max_chars,
            last_lines=list(zones.values()),
            known_people=known_people,
        )
        # These go to the caller alone. The model would get the same note in every turn.
        unsaid = news.unchecked + [
            gap for gap in news.view.history.gaps if gap.failure and not self._is_news(gap)
        ]
        if selection.session_posts and self.is_from_session is None:
            unsaid.append(gap_of("own", selection.session_posts))
        assert drafts.main and finished.passages.main
        return replace(
            finished.context,
            left_out=(
                *finished.context.left_out,
                *(frame.notes.gap(gap, finished.passages.main) for gap in unsaid),
            ),
            cursor=to_json(self._next_cursor(news, selection, drafts.main, finished)),
        )

    def _next_cursor(self, news: _News, selection: Selection, main: Draft, finished: Finished) -> Cursor:
        history, passages = news.view.history, finished.passages
        cursor = replace(
            news.cursor,
            namesakes=finished.namesakes,
            last_stated_time=finished.last_stated_time,
            has_seen_quoting_notice=news.cursor.has_seen_quoting_notice or bool(finished.context.text),
        )
        if self.question.opens_thread:
            # Nearby messages are the channel's, and no part of the thread that starts here.
            history, selection = self._question_alone(), Selection()
            passages = replace(passages, main=None, others=())
            cursor = replace(cursor, restoring=self._cursor_for(history).restoring)
        shown = {ts for passage in passages for ts in passage.shown_ts}
        told, counted = selection.told_and_counted(shown, main.offered_ts)
        return (
            cursor.after_telling(
                history, main.roster.me, told=told, counted=counted, own=selection.session_posts
            )
            .after_fetching(main.files, shown, self._callers_files())
            .after_answering(history, self.question.messages)
            .after_reading(history, self.question.until)
        )
