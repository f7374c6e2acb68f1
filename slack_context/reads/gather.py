"""Fetches all that a read shows, with access checked: conversations, then names and files."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..access import GuardedSource
from ..files.cache import FileCache
from ..files.documents import Converter
from ..files.fetching import FileFetcher
from ..files.saving import Save
from ..files.wanted import FileOutcome, WantedFile, apply_limits
from ..formats.mentions import with_id
from ..model import END_OF_TIME, Audience, Gap, Span
from ..model.refs import Ref
from ..payload import Node, items, nodes, parse_ts, string
from ..recent import Recent
from ..search.indexes import Indexes
from ..select.authors import Roster, merged
from ..select.draft import Draft, Drafts
from ..select.nearby import keep_nearby, nearby_query
from ..select.posts import Post
from ..select.question import Question
from ..select.reactions import reactors
from ..select.view import View
from ..settings import Settings
from ..slack.base import ByteAllowance, History, Query
from ..slack.live import SlackSource
from ..slack.people import Identity
from .trust import IsTrusted, untrusted_among

log = logging.getLogger("slack_context")

_RECENT_IN_CHANNEL = 30
_QUESTIONS_KEPT = 5_000


@dataclass(frozen=True)
class Resources:
    """What a reader keeps from one read to the next."""

    source: SlackSource
    settings: Settings
    cache: FileCache
    save: Save | None
    converter: Converter | None
    indexes: Indexes
    in_view: Recent[Ref, Sequence[Ref]] = field(default_factory=lambda: Recent(_QUESTIONS_KEPT), kw_only=True)
    """What was open at each recent question of a chat. Slack says so only in the question's event."""


class Read:
    """One read for one audience, within one deadline."""

    def __init__(self, resources: Resources, audience: Audience, is_trusted: IsTrusted | None) -> None:
        self.resources, self.audience, self._is_trusted = resources, audience, is_trusted
        self.settings = settings = resources.settings
        self.source = source = resources.source
        self._me: Identity | None = None
        self._allowance = ByteAllowance(settings.max_total_bytes)
        self.deadline = asyncio.get_running_loop().time() + settings.timeout
        self.guarded = GuardedSource(source, audience, settings, self.deadline)

    async def history(self, query: Query) -> History:
        history = await self.guarded.messages(query)
        for failure in {gap.failure for gap in history.gaps if query.priority in ("turn", "tool")} - {""}:
            log.warning("%s:%s was not read whole: %s", query.ref.channel, query.ref.root_ts, failure)
        return history

    async def nearby(self, question: Question) -> View:
        """The channel's last few messages before a question at its top level."""
        count = self.settings.nearby_messages
        history = await self.history(nearby_query(question.ref.channel, question.until, count))
        return View("nearby", keep_nearby(history, question.by_ts, question.until, count))

    async def link(
        self, link: Ref, question: Question, *, yields_to: "asyncio.Future[Any] | None" = None
    ) -> View:
        """What a link in the question points to. An app with one call a minute waits for `yields_to`."""
        is_in_view = link in question.in_view
        if is_in_view and not link.root_ts:
            return await self._channel_in_view(link)
        history = await self.history_around(Query(link, yields_to=yields_to), question.until)
        if history.ref == question.ref:
            # The rest of this conversation is shown already, or counted.
            history = History(history.ref, messages=tuple(m for m in history.with_root if m["ts"] == link.ts))
        title = f"[The asker has this open: {link.channel}/{link.ts or link.thread_ts}]" if is_in_view else ""
        return View("link", history, link.ts or link.thread_ts, title)

    async def _channel_in_view(self, ref: Ref) -> View:
        """It is only named, since people have some channel open whatever they ask."""
        names, readable = await asyncio.gather(
            self.names([ref.channel]), self.guarded.readable([ref.channel])
        )
        gap = Gap("unread", 0) if readable else Gap("refused", 0, failure=await self.guarded.refusal())
        name = with_id("#", ref.channel, names.get(ref.channel, ref.channel))
        return View("link", History(ref, gaps=(gap,)), title=f"[The asker has this channel open: {name}]")

    async def time_zones(self, askers: Iterable[str]) -> dict[str, str]:
        """A line for each asker whose zone is known, since the frame's times are in UTC."""
        profiles = await self.guarded.profiles(askers, self._next_deadline())
        return {user: f"[{p.name}'s time zone: {p.time_zone}]" for user, p in profiles.items() if p.time_zone}

    async def history_around(self, query: Query, until: int = END_OF_TIME) -> History:
        """A message's thread, with that message in it however long the thread is. Or a channel's latest."""
        ref = query.ref
        if not ref.root_ts:
            latest = replace(query, spans=(Span(0, until),), enough=_RECENT_IN_CHANNEL, max_calls=1)
            return await self.history(latest)
        history = await self.history(query)
        time = parse_ts(ref.ts)
        unread = [gap for gap in history.gaps if gap.span.holds(time) and not gap.failure]
        if not unread or ref.ts == history.ref.thread_ts:
            return history
        earlier = await self.history(
            replace(query, ref=history.ref, spans=(unread[0].span._replace(latest=time),))
        )
        later = replace(unread[0], count=0, span=unread[0].span._replace(oldest=time + 1), side="newest")
        return replace(
            history,
            messages=tuple(sorted(history.messages + earlier.messages, key=lambda m: parse_ts(m["ts"]))),
            gaps=(*(replace(gap, count=0) for gap in earlier.gaps), later),
            calls=history.calls + earlier.calls,
        )

    async def identity(self) -> Identity:
        """Asked for once in a read, also if Slack will not say."""
        self._me = self._me or await self.source.directory.identity(self._next_deadline())
        return self._me

    async def names(self, ids: Iterable[str]) -> dict[str, str]:
        return await self.guarded.names(ids, self._next_deadline())

    async def roster(self, messages: Sequence[Node]) -> Roster:
        """Enough to decide whose messages are shown. Names come later, and only for those who are."""
        me = await self.identity()
        if self._is_trusted is None:
            return Roster(me)
        users = {
            string(message.get("user"))
            for message in messages
            if message.get("user") or not message.get("bot_id")
        }
        users |= {
            string(u)
            for m in messages
            for reaction in nodes(m.get("reactions"))
            for u in items(reaction.get("users"))
        }
        roster = Roster(me, untrusted=await untrusted_among(users - {me.user_id or None}, self._is_trusted))
        if not self.settings.hide_unverified:
            return roster
        doubtful = {
            string(m["user"])
            for m in messages
            if roster.may_be_person_behind_app(m) and m["user"] in roster.untrusted
        }
        profiles = await self.source.directory.profiles(doubtful, self._next_deadline())
        return replace(
            roster, people={user for user in doubtful if user not in profiles or profiles[user].is_person}
        )

    async def draft(self, view: View) -> Draft:
        """Every message of the view that may be shown."""
        roster = await self.roster(view.history.with_root)
        return await asyncio.to_thread(Draft.of_view, view, roster, self.settings)

    async def complete(
        self, drafts: Drafts, files: Iterable[WantedFile], already_delivered: Container[str] = ()
    ) -> Drafts:
        """Fetch the names that the drafts need, and `files` in that order, all at once."""
        posts = [post for draft in drafts for post in draft.shortlist(self.settings.max_chars)]
        roster, outcomes = await asyncio.gather(
            self.with_names(merged([draft.roster for draft in drafts]), posts),
            self.fetch(files, already_delivered),
        )
        return await asyncio.to_thread(drafts.map, lambda draft: draft.completed(roster, outcomes))

    async def with_names(self, roster: Roster, posts: Sequence[Post]) -> Roster:
        """The roster, with the names of those who wrote these posts, are mentioned in them, or reacted."""
        ids = [roster.id_to_look_up(post.message) for post in posts]
        ids += [slack_id for post in posts for slack_id in (*post.mentioned, *reactors(post.update, roster))]
        profiles = await self.guarded.profiles(ids, self._next_deadline())
        names = {slack_id: profile.name for slack_id, profile in profiles.items() if profile.name}
        people = {*roster.people, *(slack_id for slack_id, profile in profiles.items() if profile.is_person)}
        return replace(roster, names=names, people=people)

    async def fetch(
        self, files: Iterable[WantedFile], already_delivered: Container[str] = ()
    ) -> Mapping[str, list[FileOutcome]]:
        """What became of each file, by the ts of its message."""
        allowed, refused = apply_limits(files, already_delivered, self.settings)
        fetcher = FileFetcher(
            self.source,
            self.guarded,
            self.settings,
            self.resources.save,
            self.resources.cache,
            self._allowance,
            self._next_deadline(),
            converter=self.resources.converter,
        )
        outcomes = defaultdict(list)
        for outcome in [*await fetcher.fetch(allowed), *refused]:
            outcomes[string(outcome.wanted.message.get("ts"))].append(outcome)
        return dict(outcomes)

    def _next_deadline(self) -> float:
        """A slow first page must not leave names and files without any time."""
        return max(self.deadline, asyncio.get_running_loop().time() + self.settings.timeout / 2)
