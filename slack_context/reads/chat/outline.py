"""Which of a conversation's messages may be shown, before their names and files are fetched."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...model import Gap, Span
from ...payload import Node, parse_ts
from ...select import shares
from ...select.nearby import is_housekeeping
from ...select.question import Question
from ...settings import Settings
from ...slack.base import History
from .entries import Entry, Speakers, count_of, entries_of, is_assistant_root, pinned_among, time_of
from .window import first_kept, steady_start

# Names are fetched for up to this many times the budget, since only then are the true sizes known.
_SHORTLIST = 3
_LEAST_SIZE = 10


@dataclass(frozen=True)
class Outline:
    head: Sequence[Entry | Gap]
    """The start, which is always kept."""
    older: Gap | None
    """What is already left out after the head."""
    older_pinned: Sequence[Entry]
    """These are kept, though `older` counts them."""
    has_older_answer: bool
    rest: Sequence[Entry | Gap]

    @classmethod
    def of(cls, history: History, question: Question, speakers: Speakers, settings: Settings) -> "Outline":
        messages, older = newest_stretch(history, question)
        items = entries_of(messages, speakers, settings)
        head = items[: _head_length(items[: -1 if question.ts else None], history, older)]
        rest, asked_at = items[len(head) :], question.posted_at
        for gap in history.gaps:
            if not _is_skipped_past(gap):
                place = sum(time_of(item) < min(gap.span.oldest, asked_at) for item in rest)
                has_question = bool(question.ts) and gap.span.holds(asked_at)
                rest.insert(place, replace(gap, count=max(gap.count - has_question, 0)))
        sizes = [0 if isinstance(item, Gap) else len(item.words) + len(item.post.text) for item in rest]
        sizes = [min(size, shares.CHAT_QUOTED.of(settings.max_chars)) + _LEAST_SIZE for size in sizes]
        start = first_kept(sizes, _SHORTLIST * settings.max_chars)
        older = with_older(older, rest, start)
        left_out = (m for m in history.messages if older and older.span.holds(parse_ts(m["ts"])))
        has_answer = any(map(speakers.roster.me.wrote, left_out))
        return cls(head, older, pinned_among(rest[:start]), has_answer, rest[start:])

    @property
    def entries(self) -> list[Entry]:
        return [item for item in (*self.head, *self.older_pinned, *self.rest) if isinstance(item, Entry)]


def newest_stretch(history: History, question: Question) -> tuple[list[Node], Gap | None]:
    """The root and the newest unbroken stretch, which ends with the question. Also what lies between."""
    replies = [m for m in history.messages if parse_ts(m["ts"]) <= question.posted_at]
    older = None
    if skipped := [gap for gap in history.gaps if _is_skipped_past(gap)]:
        replies = [m for m in replies if parse_ts(m["ts"]) > skipped[-1].span.latest]
        start = steady_start(replies) if replies else skipped[-1].span.latest + 1
        replies = [m for m in replies if parse_ts(m["ts"]) >= start]
        older = Gap("unread", 0, Span(0, start - 1))
    root = history.root if history.root and not is_assistant_root(history.root) else None
    messages = [m for m in (root, *replies) if m and not is_housekeeping(m)]
    # Slack's own copy of the question is preferred, as later turns will show that one.
    if question.ts and not (messages and messages[-1]["ts"] == question.ts):
        messages.append(question.last)
    return messages, older


def with_older(older: Gap | None, items: Sequence[Entry | Gap], start: int) -> Gap | None:
    """The gap `older`, grown by the items before `start`."""
    if not start:
        return older
    span = Span(0, time_of(items[start]) - 1)
    counts = [count_of(item) for item in (older, *items[:start]) if item]
    return Gap("budget", sum(counts), span) if all(counts) else Gap("unread", 0, span)


def _is_skipped_past(gap: Gap) -> bool:
    """True for older messages that were not read because the conversation is long."""
    return gap.reason == "unread" and gap.side == "oldest" and not gap.failure


def _head_length(items: Sequence[Entry | Gap], history: History, older: Gap | None) -> int:
    """The root is always kept. In an Assistant thread, so are the greeting and the first question."""
    if not history.root:
        return 0
    if not (is_assistant_root(history.root) or is_housekeeping(history.root)):
        return int(bool(items) and time_of(items[0]) == parse_ts(history.root["ts"]))
    if older or not items:
        return 0
    return min(2 if isinstance(items[0], Entry) and items[0].voice == "assistant" else 1, len(items))
