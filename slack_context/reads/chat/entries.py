"""Decides in whose voice each message speaks, and separates its author's own words from what is quoted."""

import itertools
import sys
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from ...model import Gap, Hidden
from ...payload import Node, mapping, nodes, own_words, parse_ts, without_own_words
from ...render import extract_text
from ...select.authors import Roster, hidden_as
from ...select.posts import Post, fold, render_post
from ...select.selection import gap_of
from ...select.updates import Update
from ...settings import Settings

Voice = Literal["assistant", "asker", "trusted", "quoted"]

_MAX_PINNED = 3
_FURNITURE = ("plan", "task_card", "context", "context_actions", "actions", "input")
# An attachment with any of these holds words from elsewhere.
_BORROWED_KEYS = frozenset(
    "app_unfurl_url from_url is_app_unfurl is_msg_unfurl is_share message_blocks original_url service_name "
    "work_object_entity".split()
)


@dataclass(frozen=True)
class Entry:
    """One message of the conversation."""

    voice: Voice
    post: Post
    """Its text is what is quoted: the whole message, or what came with the author's words."""
    words: str = ""
    """What is said without quotation."""

    @classmethod
    def of(
        cls, message: Node, voice: Voice, roster: Roster, settings: Settings, attached: Container[str] = ()
    ) -> Self:
        update = Update(message, "new")
        if voice == "quoted":
            return cls(voice, render_post(update, roster, settings, attached))
        words, rest = (
            render_post(Update(part, "new"), roster, settings, attached) for part in _split(message, voice)
        )
        mentioned, media = [*words.mentioned, *rest.mentioned], [*words.media, *rest.media]
        return cls(
            voice, Post(update, roster.author(message), rest.text, mentioned, media), words.text.strip()
        )

    @property
    def is_worth_showing(self) -> bool:
        """Even an answer without words is a turn, which keeps the request before it out of the question."""
        return bool(
            self.words or self.post.text or (self.voice == "assistant" and self.post.message.get("blocks"))
        )

    def completed(self, roster: Roster, settings: Settings, attached: Container[str]) -> Self:
        """Rendered again, now that names and files are known."""
        if not (self.post.mentioned or self.post.media):
            return replace(self, post=self.post._replace(author=roster.author(self.post.message)))
        entry = self.of(self.post.message, self.voice, roster, settings, attached)
        return replace(entry, post=entry.post._replace(repeats=self.post.repeats))


def is_assistant_root(message: Node) -> bool:
    """True for an Assistant thread's root. Nobody said it, and Slack and the app keep changing its title."""
    return message.get("subtype") == "assistant_app_thread"


def _split(message: Node, voice: Voice) -> tuple[Node, Node]:
    """The message as two: what its author wrote, and the rest."""
    words, rest = own_words(message), without_own_words(message)
    if voice == "assistant":
        words |= _without_furniture(message)
        attachments = nodes(message.get("attachments"))
        words["attachments"] = [a | {"actions": None} for a in attachments if _BORROWED_KEYS.isdisjoint(a)]
        rest["attachments"] = [a for a in attachments if not _BORROWED_KEYS.isdisjoint(a)]
    return words, rest


def _without_furniture(message: Node) -> Node:
    """An answer's blocks, less its progress, disclaimers and buttons, which a model would imitate."""
    blocks = nodes(message.get("blocks"))
    kept = [
        {key: value for key, value in block.items() if key != "accessory" or _is_picture(value)}
        for block in blocks
        if block.get("type") not in _FURNITURE
    ]
    # Slack copies every block's words into `text`, so that is of use only if no block is left.
    return (
        {"blocks": kept, "text": ""}
        if kept != blocks and extract_text({"blocks": kept})
        else {"blocks": kept}
    )


def _is_picture(element: object) -> bool:
    return mapping(element).get("type") == "image"


@dataclass(frozen=True)
class Speakers:
    roster: Roster
    askers: Container[str]
    has_allow_list: bool
    """Without `is_trusted`, nobody is marked unverified, and yet only the askers are trusted."""
    question_ts: str
    is_flat: bool

    def voice(self, message: Node) -> Voice:
        if is_assistant_root(message):
            return "quoted"
        author = self.roster.author(message)
        is_question = message["ts"] == self.question_ts
        if author.is_own:
            return "assistant"
        if author.is_app or not message.get("user"):
            return "quoted"
        # A flat read lacks the answer that it got in its thread, so it would pass for an open request.
        if self.is_flat and message.get("reply_count") and not is_question:
            return "quoted"
        if author.id in self.askers:
            return "asker"
        return "trusted" if self.has_allow_list and not author.is_unverified else "quoted"


def entries_of(messages: Sequence[Node], speakers: Speakers, settings: Settings) -> list[Entry | Gap]:
    """In order, with a gap for each run of messages that a setting hides."""
    roster, question_ts, found = speakers.roster, speakers.question_ts, list[Entry | Gap]()

    def hidden(message: Node) -> Hidden | None:
        return None if message["ts"] == question_ts else hidden_as(roster.author(message), settings)

    for reason, group in itertools.groupby(messages, hidden):
        if reason:
            found.append(gap_of(reason, list(group)))
            continue
        entries = {m["ts"]: Entry.of(m, speakers.voice(m), roster, settings) for m in group}
        posts = [e.post for ts, e in entries.items() if e.is_worth_showing or ts == question_ts]
        alone = {ts for ts, entry in entries.items() if entry.voice != "quoted"} | {
            question_ts,
            messages[0]["ts"],
        }
        # With endless room only consecutive repeats fold, and later messages cannot change those.
        found += [replace(entries[post.ts], post=post) for post in fold(posts, alone, sys.maxsize)]
    return found


def pinned_among(items: Sequence[Entry | Gap]) -> list[Entry]:
    """The newest few pinned messages, which stay when the turns around them go."""
    return [item for item in items if isinstance(item, Entry) and item.post.is_pinned][-_MAX_PINNED:]


def time_of(item: Entry | Gap) -> int:
    if isinstance(item, Gap):
        return item.span.oldest
    first = item.post.repeats[0].message if item.post.repeats else item.post.message
    return parse_ts(first.get("ts"))


def count_of(item: Entry | Gap) -> int:
    return item.count if isinstance(item, Gap) else 1 + len(item.post.repeats)
