"""The frozen values that a read is asked with, and answers with."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from ..payload import author_id, string
from .files import Media as Media
from .files import ThreadFile as ThreadFile
from .refs import Ref
from .unlisted import unlisted

END_OF_TIME = 9_999_999_999_000_000

Change = Literal["new", "edited", "deleted", "reactions", "files"]
Hidden = Literal["own", "app", "unverified"]
Reason = Hidden | Literal["budget", "unread", "unchecked", "refused", "gone", "links", "cut", "file"]
Side = Literal["newest", "oldest"]


class Span(NamedTuple):
    """A stretch of time in microseconds, with both of its ends."""

    oldest: int = 0
    latest: int = END_OF_TIME

    def holds(self, time: int) -> bool:
        return self.oldest <= time <= self.latest


@dataclass(frozen=True)
class Audience:
    """Who asked, and where the answer will appear. Take it from Slack's event, never from the model."""

    channel: str
    askers: Sequence[str]
    """The user id of everyone who has spoken in this turn, or the bot id of an app that has no user."""
    thread_ts: str = ""
    """Empty when the answer goes to the channel itself."""
    turn: str = ""
    """Any id of this turn, such as the question's ts. The tool's calls are counted for each turn."""
    targets: Sequence[str] | None = None
    """Set by `of_job`."""

    def __post_init__(self) -> None:
        if isinstance(self.askers, str):
            raise TypeError("askers must be a list of user ids, not one string")
        object.__setattr__(self, "askers", tuple(dict.fromkeys(self.askers)))

    @classmethod
    def of_job(cls, targets: Iterable[str], turn: str = "") -> Self:
        """The audience of a scheduled job, which nobody asks: every place that its answer goes.

        A target is the id of a Slack conversation or user, or "" for a place outside Slack.
        """
        if isinstance(targets, str):
            raise TypeError("targets must be a list of conversation ids, not one string")
        places = tuple(dict.fromkeys(targets))
        return cls(places[0] if len(places) == 1 else "", (), turn=turn, targets=places)

    @classmethod
    def of(cls, event: Mapping[str, Any]) -> Self:
        """The audience of an answer in the thread of this `message` or `app_mention` event."""
        user, ts = author_id(event), string(event.get("ts"))
        return cls(
            string(event.get("channel")), [user] if user else [], string(event.get("thread_ts")) or ts, ts
        )


@dataclass(frozen=True)
class Reaction:
    emoji: str
    by: tuple[str, ...]
    """The names of those who reacted."""
    others: int = 0
    """How many more did."""
    is_removed: bool = False
    is_by_unverified: bool = False
    """True if one of the names is marked unverified."""


@unlisted("raw")
@dataclass(frozen=True)
class ThreadMessage:
    """One message as it was shown: `text` is cleaned and cut to fit, and `raw` is the original."""

    ts: str
    author: str
    author_id: str
    text: str
    change: Change
    count: int
    """Above 1 when identical posts were folded into this one."""
    is_root: bool
    is_app: bool
    is_own: bool
    is_unverified: bool
    raw: dict[str, Any] = field(repr=False)
    ref: Ref = field(default_factory=Ref)
    files: tuple[ThreadFile, ...] = ()
    reactions: tuple[Reaction, ...] = ()
    """All of them on a new message, and otherwise those that changed."""
    repeats: tuple[str, ...] = ()
    """The ts of each post that was folded into this one, oldest first."""
    cut: int = 0
    """How many characters of the text had no room."""
    unlisted_files: int = 0
    """How many files had no room to be named."""
    has_namesake: bool = False
    position: int = 0
    """For a change: 1 if it is to the last message that the agent has from this author, 2 the one before."""
    is_in_trigger: bool = False
    """True if Slack's preview in the new message already has its text, so `text` is empty."""
    mentions: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The name of each person, group and channel that it mentions, by id. Empty if it is not known."""
    is_match: bool = False
    """True if a search found it. The other messages of a search's result are there as its context."""


@dataclass(frozen=True)
class LeftOut:
    """Something that the agent was not shown."""

    reason: Reason
    count: int
    note: str
    """The line that says so."""
    fetch: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The arguments of `slack_read` that get it. Empty if there are none."""


@dataclass(frozen=True)
class Gap:
    """Messages that are not shown, before they are put into words as a `LeftOut`."""

    reason: Reason
    count: int
    """0 if unknown."""
    span: Span = field(default_factory=Span)
    failure: str = ""
    side: Side = "oldest"
    """Which end of the conversation they are missing from."""
    is_of_changes: bool = False
    """True for edits, deletions and reactions, rather than whole messages."""


@dataclass(frozen=True)
class Passage:
    """What is shown of one conversation, in order. A frame is a few of these."""

    kind: Literal["thread", "channel", "link", "hit", "trigger"]
    ref: Ref
    items: tuple[ThreadMessage | Gap, ...] = ()
    linked_ts: str = ""
    title: str = ""

    @property
    def messages(self) -> list[ThreadMessage]:
        return [item for item in self.items if isinstance(item, ThreadMessage)]

    @property
    def shown_ts(self) -> set[str]:
        """The ts of each message that is shown, or is folded into one that is."""
        return {ts for message in self.messages for ts in (message.ts, *message.repeats)}
