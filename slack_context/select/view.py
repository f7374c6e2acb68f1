"""What a read has fetched, before anything is decided about it."""

from dataclasses import dataclass
from typing import Literal

from ..model import Passage
from ..slack.base import History

Role = Literal["main", "nearby", "link", "hit"]
"""`nearby` is a channel's last few messages, and `hit` a thread that the tool found."""


@dataclass(frozen=True)
class View:
    """One fetched conversation, and why it was fetched."""

    role: Role
    history: History
    linked_ts: str = ""
    """The message that was asked for, if it was one."""
    title: str = ""
    """A line to put above it, in place of the usual one. It must already be safe for a prompt."""

    @property
    def passage(self) -> Passage:
        """Without its items."""
        ref = self.history.ref
        if self.role == "link" or self.role == "hit":
            return Passage(self.role, ref, linked_ts=self.linked_ts, title=self.title)
        return Passage(
            "thread" if ref.thread_ts else "channel", ref, linked_ts=self.linked_ts, title=self.title
        )


def failure_of(history: History) -> str:
    """Why none of it could be read. Empty if any of it was."""
    return history.gaps[0].failure if history.gaps and not history.covered else ""
