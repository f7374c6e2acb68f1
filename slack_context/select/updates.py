"""What the agent knows of one message, and how a message differs from that."""

from collections.abc import Mapping
from typing import NamedTuple

from ..model import Change
from ..payload import Node, author_id, items, nodes, string
from ..slack.people import Identity
from .fingerprint import fingerprint

Reactions = Mapping[str, tuple[int, tuple[str, ...]]]
"""For each emoji, how many reacted with it, and the ids of those whom Slack names."""


class Mark(NamedTuple):
    """What the agent knows of a message that it was shown, or wrote."""

    words: str
    """Empty for the session's own post, whose edits and deletion are no news to it."""
    extras: str
    author: str
    reactions: Reactions


class Update(NamedTuple):
    """A message that differs from what the agent knows."""

    message: Node
    change: Change
    before: Mark | None = None
    has_same_words: bool = False
    position: int = 0

    @property
    def may_tell_reactions(self) -> bool:
        return bool(self.before) or "reactions" in self.message


def mark_of(message: Node, me: Identity) -> Mark:
    return Mark(*fingerprint(message), author_id(message), reactions_of(message, me))


def reactions_of(message: Node, me: Identity) -> Reactions:
    """Without the agent's own, which only signal that it is working."""
    found = {}
    for reaction in nodes(message.get("reactions")):
        users = [string(user) for user in items(reaction.get("users"))]
        others = tuple(sorted(user for user in users if user != me.user_id))
        total = reaction.get("count")
        if count := len(others) + (max(total - len(users), 0) if isinstance(total, int) else 0):
            found[string(reaction.get("name"))] = (count, others)
    return found
