"""Decides, once for each read, whose messages are shown. Nothing is downloaded before that."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field

from ..model import END_OF_TIME, Gap, Hidden, Reason, Span
from ..payload import Node, parse_ts
from ..settings import Settings
from .authors import Roster, hidden_as
from .updates import Mark, Update, reactions_of


@dataclass(frozen=True)
class OwnPosts:
    """What to do with posts under the agent's identity. By default, all are shown."""

    root_ts: str = ""
    session_began: int = END_OF_TIME
    shows_earlier: bool = True
    is_from_session: Callable[[Node], bool] | None = None
    """If this is not given, every post since the session began is taken to be its own."""


@dataclass
class Selection:
    visible: list[Update] = field(default_factory=list)
    hidden: list[Update] = field(default_factory=list)
    session_posts: list[Node] = field(default_factory=list)
    """New posts that the agent's session wrote, and so already has."""
    gaps: list[Gap] = field(default_factory=list)

    def told_and_counted(
        self, shown: Container[str], offered: Container[str]
    ) -> tuple[list[Update], list[str]]:
        """The updates that are dealt with, and the ts of each new message that was only counted in a note.

        A change that had no room is in neither, nor is a message that is still empty. Both come up again.
        """
        told, counted = [], [update.message["ts"] for update in self.hidden if update.change == "new"]
        for update in self.visible + self.hidden:
            ts, is_new = update.message["ts"], update.change == "new"
            if ts in shown or not (is_new or ts in offered):
                told.append(update)
            elif is_new and ts in offered:
                counted.append(ts)
        return told, counted


def select(
    updates: Iterable[Update], roster: Roster, settings: Settings, own: OwnPosts | None = None
) -> Selection:
    selection = Selection()
    hidden_messages: defaultdict[Hidden, list[Node]] = defaultdict(list)
    for update in updates:
        message, is_new = update.message, update.change == "new"
        author = roster.author(message)
        reason = None if update.change == "deleted" else hidden_as(author, settings)
        if own and author.is_own and is_new and message["ts"] != own.root_ts:
            if parse_ts(message["ts"]) <= own.session_began:
                reason = None if own.shows_earlier else "own"
            elif own.is_from_session is None or own.is_from_session(message):
                selection.session_posts.append(message)
                if reactions_of(message, roster.me):
                    selection.visible.append(Update(message, "reactions", Mark("", "", author.id, {})))
                continue
        (selection.hidden if reason else selection.visible).append(update)
        if reason and is_new:
            hidden_messages[reason].append(message)
    selection.visible = [_with_own_position(update, selection.session_posts) for update in selection.visible]
    selection.gaps = [gap_of(reason, messages) for reason, messages in hidden_messages.items()]
    return selection


def _with_own_position(update: Update, session_posts: list[Node]) -> Update:
    """The cursor does not yet know the session's newest posts, one of which is the agent's last."""
    if not (session_posts and update.before and update.before.author == session_posts[-1].get("user")):
        return update
    return update._replace(position=int(update.message is session_posts[-1]))


def gap_of(reason: Reason, messages: list[Node]) -> Gap:
    return Gap(reason, len(messages), Span(parse_ts(messages[0]["ts"]), parse_ts(messages[-1]["ts"])))
