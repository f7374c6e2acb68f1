"""All that could be shown of one conversation, and the order in which it claims room."""

import bisect
import itertools
import sys
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic, Self, TypeVar

from ..files.wanted import FileOutcome, attached_ids
from ..model import Gap, Passage, Side
from ..model.refs import Ref
from ..payload import Node, parse_ts
from ..settings import Settings
from . import shares
from .authors import Roster
from .posts import Post, author_of, fold, render_post, render_posts, size_of
from .question import Question
from .reactions import reactions_to_tell, reactors
from .selection import Selection, select
from .updates import Update
from .view import Role, View, failure_of

T = TypeVar("T")
U = TypeVar("U")

FIRST_REPLIES_KEPT = 3


@dataclass(frozen=True)
class Draft:
    passage: Passage
    """Without its items."""
    posts: Sequence[Post]
    """Oldest first."""
    gaps: Sequence[Gap]
    roster: Roster
    settings: Settings
    leads: Sequence[str] = ()
    """The ts of the linked message and of the root. They claim room first, and get twice the share."""
    side: Side = "newest"
    """The end from which the others claim room."""
    keeps_first_replies: bool = False
    files: Mapping[str, Sequence[FileOutcome]] = field(default_factory=dict)
    """By the ts of their message."""
    namesakes: Container[str] = ()
    """Ids of people who share a name with another."""
    in_trigger: Container[str] = ()
    """The ts of each message that Slack has previewed whole in the new message."""
    search: str = ""
    """Words whose lines are kept when a message is cut."""
    max_posts: int = sys.maxsize
    role: Role = "main"
    failure: str = ""
    """Why none of the conversation could be read."""

    @classmethod
    def of(
        cls, view: View, selection: Selection, gaps: Sequence[Gap], roster: Roster, settings: Settings
    ) -> Self:
        """The selected messages. `gaps` are those of the view that the model is to be told of."""
        passage = view.passage
        leads = [ts for ts in (passage.linked_ts, passage.ref.thread_ts) if ts]
        posts = fold(render_posts(selection.visible, roster, settings), leads, settings.max_chars)
        gaps, failure = [*gaps, *selection.gaps], failure_of(view.history)
        return cls(passage, posts, gaps, roster, settings, leads, role=view.role, failure=failure)

    @classmethod
    def of_view(cls, view: View, roster: Roster, settings: Settings) -> Self:
        """Every message that the settings allow, whatever the agent has been told before."""
        history, linked = view.history, view.linked_ts
        selection = select([Update(message, "new") for message in history.with_root], roster, settings)
        if linked and history.covers(parse_ts(linked)) and all(m["ts"] != linked for m in history.with_root):
            selection.gaps.append(Gap("gone", 1))
        return cls.of(view, selection, history.gaps, roster, settings)

    @classmethod
    def of_all(cls, ref: Ref, messages: Iterable[Node], roster: Roster, settings: Settings) -> Self:
        """A post for each message, even one that is empty or repeats another."""
        posts = [render_post(Update(message, "new"), roster, settings) for message in messages]
        passage = Passage("thread", ref)
        return cls(passage, posts, (), roster, settings)

    @cached_property
    def by_priority(self) -> list[Post]:
        """The leads, the newest, the pinned and the first few in a quarter of the room, and then the rest."""
        leads = [post for ts in dict.fromkeys(self.leads) for post in self.posts if post.ts == ts]
        replies = [post for post in self.posts if post.ts not in self.leads]
        others = replies if self.side == "oldest" else replies[::-1]
        if leads and leads[0].ts != self.passage.ref.thread_ts:
            # A linked reply is best understood among its neighbours.
            place = bisect.bisect([post.time for post in replies], leads[0].time)
            others = [
                post for _, post in sorted(enumerate(replies), key=lambda pair: abs(pair[0] - place + 0.4))
            ]
        kept, room = [], shares.PINNED_AND_FIRST.of(self.settings.max_chars)
        first = replies[:FIRST_REPLIES_KEPT] if self.keeps_first_replies else []
        for post in [*(post for post in others if post.is_pinned), *first]:
            if (size := size_of([post], shares.MESSAGE.of(self.settings.max_chars))) <= room:
                kept.append(post)
                room -= size
        if self.side == "newest" and not self.passage.linked_ts:
            # What lies before a long unread stretch would be a fragment from the middle of the thread.
            start = max(
                (
                    g.span.latest
                    for g in self.gaps
                    if g.reason == "unread" and g.side == "oldest" and not g.failure
                ),
                default=0,
            )
            others = [p for p in others if p.time > start or p.update.change != "new"] or others
        return list({post.ts: post for post in [*leads, *others[:1], *kept, *others]}.values())

    def shortlist(self, room: int) -> list[Post]:
        """The posts that may fit, in order of claim. Names and files are fetched for these alone."""
        sizes = itertools.accumulate(size_of([post], shares.MESSAGE.of(room)) for post in self.by_priority)
        return self.by_priority[: bisect.bisect(list(sizes), room) + 1]

    @property
    def offered_ts(self) -> set[str]:
        """The ts of each message that has something to show, whether or not it will have room."""
        return {update.message["ts"] for post in self.posts for update in (post.update, *post.repeats)}

    def people(self) -> list[tuple[str, str]]:
        """The id and name of each person who may be shown, as an author or for a reaction."""
        posts = self.by_priority[: self.max_posts] if self.max_posts < len(self.posts) else self.posts
        names = self.roster.names
        reacted = [
            user
            for post in posts
            if post.update.may_tell_reactions
            for user in reactors(post.update, self.roster)
            if user in names
        ]
        authors = [(post.author.id, post.author.name) for post in posts if not post.author.is_app]
        return authors + [(user, names[user]) for user in reacted]

    def completed(self, roster: Roster, files: Mapping[str, Sequence[FileOutcome]]) -> Self:
        """With the shortlist rendered again, now that names and files are known."""
        shortlist = {post.ts for post in self.shortlist(self.settings.max_chars)}
        posts = [
            self._completed(post, roster, files.get(post.ts, ())) if post.ts in shortlist else post
            for post in self.posts
        ]
        return replace(
            self, posts=list(filter(None, posts)), roster=roster, files=files, max_posts=len(shortlist)
        )

    def _completed(self, post: Post, roster: Roster, files: Sequence[FileOutcome]) -> Post | None:
        """None if the post turns out to hold no news."""
        update = post.update
        if self.passage.kind == "trigger":
            return post if files else None
        # A download that fails again is no news.
        if update.change == "files" and not any(outcome.media for outcome in files):
            update = update._replace(change="reactions")
        if update.change == "reactions" and not reactions_to_tell(update, roster, self.settings):
            return None
        if not (post.mentioned or files):
            return post._replace(update=update, author=author_of(update, roster))
        return render_post(update, roster, self.settings, attached_ids(files))._replace(repeats=post.repeats)

    def beside(self, question: Question) -> Self:
        """For a link: without the text that the question already holds in a preview."""
        return replace(self, in_trigger=question.previewed(self.posts)) if self.role == "link" else self

    def without(self, already_shown: Container[str]) -> Self:
        return replace(self, posts=[post for post in self.posts if post.ts not in already_shown])


@dataclass(frozen=True)
class Parts(Generic[T]):
    """The parts of one result, in the order in which they are written."""

    main: T | None
    others: Sequence[T] = ()
    """Links and hits."""
    question: T | None = None
    """Only its files are shown, as the caller gives the agent its words."""

    def __iter__(self) -> Iterator[T]:
        return filter(None, (self.main, *self.others, self.question))

    def map(self, change: Callable[[T], U]) -> "Parts[U]":
        main, question = (change(part) if part else None for part in (self.main, self.question))
        return Parts(main, list(map(change, self.others)), question)


Drafts = Parts[Draft]
