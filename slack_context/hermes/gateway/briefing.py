"""What is asked of Slack for a turn, and what the turn is given."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ... import Media, ThreadContext
from ...payload import Node
from .ledger import Outcome
from .saving import on_host


@dataclass(frozen=True)
class Briefing:
    """What a turn is given: a read's result, without the files' bytes."""

    outcome: Outcome
    text: str
    cursor: dict[str, Any] | None = None
    images: dict[str, str] = field(default_factory=dict)
    """MIME types by local path."""
    messages: int = 0
    files: int = 0
    notes: list[str] = field(default_factory=list)
    """What was left out. These are stored, so they hold no message text and no file name."""
    read_from: tuple[str, ...] = ()
    file_ids: frozenset[str] = frozenset()
    """Of the files that it delivers."""

    @classmethod
    def from_context(cls, context: ThreadContext, images: list[Media]) -> "Briefing":
        return cls(
            "failed" if context.failure else "delivered" if context.text else "nothing new",
            context.text,
            context.cursor,
            {on_host(image.path): image.mime_type for image in images if image.path},
            len(context.messages),
            len(context.media),
            [
                gap.note if gap.reason == "unread" else f"left out ({gap.reason}): {gap.count:,}"
                for gap in context.left_out
            ],
            context.read_from,
            frozenset(media.file_id for media in context.media),
        )


@dataclass(frozen=True)
class Request:
    """The arguments of a read that depend on the session."""

    since: dict[str, Any] | None
    after_reset: bool
    also_answering: list[Node]
    files_for_reader: frozenset[str]
    """The ids of those messages' files that Hermes does not attach."""
    home: Path
    """Files are saved there, and one profile's tools cannot open another's."""
