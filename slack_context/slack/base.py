"""What is asked of Slack, and what comes back. Every `deadline` is a time on the event loop's clock."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ..model import Gap, Side, Span
from ..model.refs import Ref
from ..payload import Node
from .pacing import Priority

if TYPE_CHECKING:
    import asyncio

SIGN_IN = "Slack sent its sign-in page: the bot needs the files:read scope, and access to this file"


class SourceError(Exception):
    """A failure whose message the agent may read. It holds no token, URL or message text."""

    def __init__(self, reason: str, *, worth_retrying: bool = False) -> None:
        super().__init__(reason)
        self.worth_retrying = worth_retrying


def too_large(limit: int) -> SourceError:
    return SourceError(f"it is larger than the limit of {limit:,} bytes")


@dataclass(frozen=True)
class Query:
    """Messages to fetch from a thread, or from a channel if `ref` has no ts."""

    ref: Ref
    spans: tuple[Span, ...] = (Span(),)
    side: Side = "newest"
    """Which end of a span matters, if it is too long to read whole."""
    enough: int = 150
    """How many messages from that end will do."""
    max_calls: int = 4
    spare_calls: int = 12
    """How many more may be made while the newest messages have not been found."""
    known_replies: int = 0
    """How many of the thread's replies lie outside `spans`."""
    missed: Span | None = None
    """What an earlier read failed to get. Fetched only if Slack allows it without a wait."""
    recheck: Span | None = None
    """What to read again for edits. Likewise, and only if nothing is `missed`."""
    waits_for_recheck: bool = False
    """Whether a slow answer to that is worth waiting for."""
    first_page_grace: float = 0.0
    """Seconds past the deadline that the first page may take."""
    on_page: Callable[[int, int], None] | None = None
    """Told how many replies are in, and how many there are."""
    priority: Priority = "turn"
    """Any but a turn's read ends with a gap, and does not wait, when its share of the rate limit is used."""
    yields_to: "asyncio.Future[Any] | None" = None
    """A read that matters more. This one waits for it if the app may have only one call a minute."""


@dataclass(frozen=True)
class History:
    """What a source returned, which may be less than was asked for."""

    ref: Ref
    """With the ts of the thread's real root, also when a reply was asked for."""
    root: Node | None = None
    messages: tuple[Node, ...] = ()
    """Oldest first, without the root."""
    covered: tuple[Span, ...] = ()
    """No message in these is missing."""
    gaps: tuple[Gap, ...] = ()
    calls: int = 0
    error_code: str = ""
    """Slack's name for the failure that ended the read, such as `thread_not_found`."""

    @property
    def with_root(self) -> tuple[Node, ...]:
        return (self.root, *self.messages) if self.root else self.messages

    def without_counts(self) -> "History":
        """For a read of one span. A thread gives its total of replies, and not how many lie there."""
        return replace(self, gaps=tuple(replace(gap, count=0) for gap in self.gaps))

    def covers(self, time: int) -> bool:
        return any(span.holds(time) for span in self.covered)


@dataclass
class ByteAllowance:
    """The bytes that one read may still hold, shared by its downloads."""

    left: int
