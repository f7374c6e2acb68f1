"""Cuts each message to its own limit, and then keeps as many of the newest as fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...formats.excerpts import Excerptable, quoted_size
from ...formats.frame import Frame
from ...model import Gap, Passage
from ...model.result import Chat
from ...payload import parse_ts
from ...select import shares
from ...select.budget import fit, whole
from ...select.draft import Draft
from ...select.question import Question
from ...settings import Settings
from .entries import Entry, Voice, pinned_among
from .extras import Ready
from .outline import Outline, with_older
from .window import first_kept
from .writing import Answered, Shown, Writer

# The question, the answer before it, and the question before that.
_LAST_EXCHANGE = 3
# For the note on what was dropped, and the frame around it.
_NOTE_ROOM = 300


@dataclass(frozen=True)
class Layout:
    frame: Frame
    question: Question
    settings: Settings
    asker_names: Mapping[str, str]
    zones: Sequence[str]
    ready: Mapping[str, Ready]
    """Each entry of the outline, by its ts."""

    def chat(self, outline: Outline) -> Chat:
        budget, older = self.settings.max_chars, outline.older
        head, rest = outline.head, outline.rest
        shown = [self._shown(item, budget) for item in rest]
        if self.question.messages:
            shown[-1] = self._shown(rest[-1], budget, is_whole=True)
        if not older:
            # While all fits, a long question stays as it was when it was asked.
            uncut = [
                self._shown(item, budget, is_whole=True) if self._is_long_question(item, budget) else cut
                for item, cut in zip(rest, shown, strict=True)
            ]
            first = [self._shown(i, budget, is_whole=self._is_long_question(i, budget)) for i in head]
            if (writer := self._written([*first, *uncut])).size <= budget or not (head or rest[1:]):
                return writer.chat()

        first = [self._shown(item, shares.CHAT_HEAD.of(budget) // len(head)) for item in head]
        sizes = self._written(shown).sizes
        pinned = self._pinned([*outline.older_pinned, *rest])
        # Their room is set aside before they need it, so that the start never moves back.
        room = budget - self._written([*first, *pinned]).size - _NOTE_ROOM
        while True:
            start = first_kept(sizes, room, spares_last=_LAST_EXCHANGE)
            gap = with_older(older, rest, start)
            kept = [pin for pin in pinned if gap and gap.span.holds(parse_ts(pin.message.ts))]
            if gap and gap.count:
                gap = replace(gap, count=gap.count - len(kept)) if gap.count > len(kept) else None
            earlier, later = [*first, *kept], shown[start:]
            is_answer_lost = _has_voice(shown[:start], "assistant") or outline.has_older_answer
            between: list[Gap | Answered] = [gap] if gap else []
            if is_answer_lost and _has_voice(earlier, "asker") and not _has_voice(later, "assistant"):
                between.append(Answered())
            writer = self._written([*earlier, *between, *later])
            if writer.size <= budget or start >= len(rest) - 1:
                return writer.chat()
            room = min(shares.CHAT_RETRY.of(room), room - 1)

    def _pinned(self, items: Sequence[Entry | Gap]) -> list[Shown]:
        pinned, budget = pinned_among(items), shares.CHAT_PINNED.of(self.settings.max_chars)
        return [self._message(self.ready[entry.post.ts], budget // len(pinned)) for entry in pinned]

    def _is_long_question(self, item: Entry | Gap, budget: int) -> bool:
        if isinstance(item, Gap) or item.voice != "asker":
            return False
        return quoted_size(self.ready[item.post.ts].entry.words) > shares.CHAT_WORDS.of(budget)

    def _written(self, shown: Sequence[Shown | Gap | Answered]) -> Writer:
        return Writer(self.frame, self.question.ref, self.asker_names, self.zones).write(shown)

    def _shown(self, item: Entry | Gap, budget: int, *, is_whole: bool = False) -> Shown | Gap:
        return (
            item
            if isinstance(item, Gap)
            else self._message(self.ready[item.post.ts], budget, is_whole=is_whole)
        )

    def _message(self, item: Ready, budget: int, *, is_whole: bool = False) -> Shown:
        entry, size = item.entry, self.frame.size
        words, cut = (
            (entry.words, 0) if is_whole else Excerptable(entry.words).within(shares.CHAT_WORDS.of(budget))
        )
        draft = Draft(
            Passage("thread", self.question.ref),
            [entry.post],
            (),
            item.roster,
            self.settings,
            files=item.files,
        )
        room = shares.CHAT_QUOTED.of(budget) + (
            quoted_size(entry.post.text) if is_whole and entry.voice == "quoted" else 0
        )
        messages = [] if entry.post.text or entry.post.ts in item.files else whole(draft).messages
        # Where not even its heading and notes fit, the message is given twice the room.
        while not messages:
            messages, room = fit(draft, room, size).messages, room * 2
        (message,) = messages
        beside = [
            fit(draft, shares.CHAT_BESIDE.of(budget) // len(item.drafts), size) for draft in item.drafts
        ]
        message = replace(message, cut=message.cut + cut)
        return Shown(entry.voice, words, message, beside, len(set(item.asked.links) - set(item.links)))


def _has_voice(items: Sequence[Shown | Gap], voice: Voice) -> bool:
    return any(isinstance(item, Shown) and item.voice == voice for item in items)
