"""The messages that a turn answers, and what follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..model import END_OF_TIME
from ..model.refs import Ref
from ..payload import Node, author_id, mapping, nodes, own_words, parse_ts, string
from ..render import extract_text
from ..slack.base import History
from ..slack.people import Identity
from .posts import Post


@dataclass(frozen=True)
class Question:
    ref: Ref
    """Where it was asked: a thread, or a channel that is answered flat."""
    messages: Sequence[Node]
    """Oldest first. Empty for a read that answers nothing."""
    in_view: Sequence[Ref] = ()
    """What the asker has open."""

    @cached_property
    def by_ts(self) -> dict[str, Node]:
        return {string(message.get("ts")): message for message in self.messages}

    @property
    def last(self) -> Node:
        return self.messages[-1] if self.messages else {}

    @property
    def ts(self) -> str:
        return string(self.last.get("ts"))

    @property
    def askers(self) -> list[str]:
        return list(filter(None, map(author_id, self.messages)))

    @cached_property
    def posted_at(self) -> int:
        """END_OF_TIME if there is no question, or it was never posted, as a slash command's words are not."""
        return max(map(parse_ts, self.by_ts)) if parse_ts(self.ts) else END_OF_TIME

    @cached_property
    def until(self) -> int:
        """When it was last posted or edited. Later messages are left for the next turn."""
        return max(self.posted_at, parse_ts(mapping(self.last.get("edited")).get("ts")))

    @cached_property
    def links(self) -> list[Ref]:
        """Only those in the askers' own words. A link in a preview or a forward is one hop too far."""
        return Ref.links_in("\n".join(extract_text(own_words(message)) for message in self.messages))

    def viewing(self, refs: Sequence[Ref]) -> "Question":
        """With these in view, but for the conversation itself, which the agent is reading anyway."""
        return replace(self, in_view=[ref for ref in refs if ref not in (self.ref, Ref(self.ref.channel))])

    def with_pane(self, history: History, me: Identity) -> "Question":
        """In the Assistant pane, Bolt keeps what is open in the metadata of the agent's first reply."""
        if self.in_view or not self.is_in_dm:
            return self
        kept = (mapping(message.get("metadata")) for message in history.messages if me.wrote(message))
        pane = next((each for each in kept if each.get("event_type") == "assistant_thread_context"), {})
        return self.viewing(refs_in_view(pane.get("event_payload")))

    def to_follow(self, most: int) -> list[Ref]:
        """Up to `most` links, and as many of the things in view."""
        return list(dict.fromkeys([*self.links[:most], *self.in_view[:most]]))

    @property
    def is_in_dm(self) -> bool:
        """True in a group DM too."""
        kinds = {string(message.get("channel_type")) for message in self.messages}
        return self.ref.channel.startswith("D") or not kinds.isdisjoint(("im", "mpim"))

    @property
    def is_root(self) -> bool:
        return bool(self.ts) and list(self.by_ts) == [self.ref.thread_ts]

    @property
    def opens_thread(self) -> bool:
        """True if it starts a thread that has nothing else to fetch yet."""
        root = self.last
        return self.is_root and not (
            root.get("reply_count") or (root.get("edited") and root.get("thread_ts"))
        )

    def previewed(self, posts: Sequence[Post]) -> set[str]:
        """The ts of each post whose every line Slack has already previewed in the question."""
        previews = {
            string(attachment.get("ts")): extract_text({"attachments": [attachment]})
            for message in self.messages
            for attachment in nodes(message.get("attachments"))
            if attachment.get("is_msg_unfurl")
        }
        return {
            post.ts
            for post in posts
            if post.ts in previews and all(line in previews[post.ts] for line in post.text.splitlines())
        }


def refs_in_view(context: object) -> list[Ref]:
    """What someone has open, from a message's `app_context` or an Assistant thread's `context`."""
    values = [mapping(context).get("channel_id")]
    for entity in nodes(mapping(context).get("entities")):
        message = mapping(value := entity.get("value"))
        values.append(f"{message.get('channel_id')}/{message.get('message_ts')}" if message else value)
    refs = [ref for value in values if (ref := Ref.parse(string(value))) and (ref.channel or ref.file)]
    with_message = {Ref(ref.channel) for ref in refs if ref.ts}
    return [ref for ref in dict.fromkeys(refs) if ref not in with_message]


def addresses(refs: Sequence[Ref]) -> tuple[str, ...]:
    return tuple(ref.file or f"{ref.channel}/{ref.ts or ref.thread_ts}" for ref in refs)
