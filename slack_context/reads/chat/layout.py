"""Cuts each message to its own limit, and then keeps as many of the newest as fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...formats.excerpts import Excerptable, quoted_size
from ...formats.frame import Frame
from ...model import Gap, Passage, Span
from ...model.refs import Ref
from ...model.result import Chat
from ...payload import parse_ts
from ...select.authors import Roster
from ...select.budget import fit, whole
from ...select.draft import Draft
from ...settings import Settings
from .entries import Entry, Voice, count_of, pinned_among, time_of
from .extras import Outcomes
from .window import first_kept
from .writing import Answered, Shown, Writer

# The question, the answer before it, and the question before that.
_LAST_EXCHANGE = 3
# For the note on what was dropped, and the frame around it.
_NOTE_ROOM = 300


class Ready(NamedTuple):
    """An entry, with all that was fetched for it."""

    entry: Entry
    roster: Roster
    files: Outcomes
    drafts: Sequence[Draft]
    """Nearby messages and links."""
    unfollowed_links: int


def with_older(older: Gap | None, items: Sequence[Entry | Gap], start: int) -> Gap | None:
    """The gap `older`, grown by the items before `start`."""
    if not start:
        return older
    span = Span(0, time_of(items[start]) - 1)
    counts = [count_of(item) for item in (older, *items[:start]) if item]
    return Gap("budget", sum(counts), span) if all(counts) else Gap("unread", 0, span)


@dataclass(frozen=True)
class Layout:
    frame: Frame
    ref: Ref
    settings: Settings
    asker_names: Mapping[str, str]
    has_question: bool
    has_older_answer: bool
    """True if the agent answered in the part that is already left out."""

    def chat(
        self,
        head: Sequence[Ready | Gap],
        older_pinned: Sequence[Ready | Gap],
        older: Gap | None,
        rest: Sequence[Ready | Gap],
    ) -> Chat:
        """`head` is always kept. `older` is what is already left out after it, and counts `older_pinned`."""
        budget = self.settings.max_chars
        shown = [self._shown(item, budget) for item in rest]
        if self.has_question and isinstance(question := rest[-1], Ready):
            shown[-1] = self._shown(question, budget, is_whole=True)
        if not older:
            # While all fits, a long question stays as it was when it was asked.
            uncut = [
                self._shown(item, budget, is_whole=True) if _is_long_question(item, budget) else cut
                for item, cut in zip(rest, shown, strict=True)
            ]
            first = [self._shown(i, budget, is_whole=_is_long_question(i, budget)) for i in head]
            if (writer := self._written([*first, *uncut])).size <= budget or not (head or rest[1:]):
                return writer.chat()

        first = [self._shown(item, budget // 2 // len(head)) for item in head]
        items = [item if isinstance(item, Gap) else item.entry for item in rest]
        sizes = self._written(shown).sizes
        pinned = self._pinned([*older_pinned, *rest])
        # Their room is set aside before they need it, so that the start never moves back.
        room = budget - self._written([*first, *pinned]).size - _NOTE_ROOM
        while True:
            start = first_kept(sizes, room, spares_last=_LAST_EXCHANGE)
            gap = with_older(older, items, start)
            kept = [pin for pin in pinned if gap and gap.span.holds(parse_ts(pin.message.ts))]
            if gap and gap.count:
                gap = replace(gap, count=gap.count - len(kept)) if gap.count > len(kept) else None
            earlier, later = [*first, *kept], shown[start:]
            is_answer_lost = _has_voice(shown[:start], "assistant") or self.has_older_answer
            needs_mark = (
                is_answer_lost and _has_voice(earlier, "asker") and not _has_voice(later, "assistant")
            )
            writer = self._written([*earlier, *filter(None, [gap]), *[Answered()] * needs_mark, *later])
            if writer.size <= budget or start >= len(rest) - 1:
                return writer.chat()
            room = min(room * 3 // 4, room - 1)

    def _pinned(self, items: Sequence[Ready | Gap]) -> list[Shown]:
        """The pinned messages, cut to share a quarter of the budget."""
        ready = {item.entry.post.ts: item for item in items if isinstance(item, Ready)}
        pinned = pinned_among([item.entry for item in ready.values()])
        budget = self.settings.max_chars // 4
        return [self._message(ready[entry.post.ts], budget // len(pinned)) for entry in pinned]

    def _written(self, shown: Sequence[Shown | Gap | Answered]) -> Writer:
        return Writer(self.frame, self.ref, self.asker_names).write(shown)

    def _shown(self, item: Ready | Gap, budget: int, *, is_whole: bool = False) -> Shown | Gap:
        return item if isinstance(item, Gap) else self._message(item, budget, is_whole=is_whole)

    def _message(self, item: Ready, budget: int, *, is_whole: bool = False) -> Shown:
        """Words may use half of `budget`, what is quoted a third, and links and nearby messages a quarter."""
        entry, size = item.entry, self.frame.size
        words, cut = (entry.words, 0) if is_whole else Excerptable(entry.words).within(budget // 2)
        draft = Draft(
            Passage("thread", self.ref), [entry.post], (), item.roster, self.settings, files=item.files
        )
        room = budget // 3 + (quoted_size(entry.post.text) if is_whole and entry.voice == "quoted" else 0)
        messages = [] if entry.post.text or entry.post.ts in item.files else whole(draft).messages
        # Where not even its heading and notes fit, the message is given twice the room.
        while not messages:
            messages, room = fit(draft, room, size).messages, room * 2
        (message,) = messages
        beside = [fit(draft, budget // 4 // len(item.drafts), size) for draft in item.drafts]
        message = replace(message, cut=message.cut + cut)
        return Shown(entry.voice, words, message, beside, item.unfollowed_links)


def _has_voice(items: Sequence[Shown | Gap], voice: Voice) -> bool:
    return any(isinstance(item, Shown) and item.voice == voice for item in items)


def _is_long_question(item: Ready | Gap, budget: int) -> bool:
    return (
        isinstance(item, Ready)
        and item.entry.voice == "asker"
        and quoted_size(item.entry.words) > budget // 2
    )
