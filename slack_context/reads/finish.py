"""The last step of every framed read: from drafts to the result. No I/O."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..formats.frame import Frame
from ..formats.mentions import ToldIds
from ..model import LeftOut, Passage, Reason
from ..model.result import ThreadContext
from ..select.budget import fit_together, whole
from ..select.draft import Draft, Drafts, Parts
from ..select.namesakes import Namesakes, ambiguous_ids, with_people

Fit = Callable[[Drafts, int, Callable[[Passage], int]], Parts[Passage]]
"""Given the drafts, the room, and a way to measure a passage."""


class Finished(NamedTuple):
    context: ThreadContext
    passages: Parts[Passage]
    namesakes: Namesakes
    last_stated_time: int


def finish(
    drafts: Drafts,
    frame: Frame,
    max_chars: int | None,
    *,
    first_lines: Sequence[str | LeftOut] = (),
    last_lines: Sequence[str | LeftOut] = (),
    known_people: Namesakes | None = None,
    fit: Fit = fit_together,
) -> Finished:
    """Tell namesakes apart, fit the drafts, and write them. With None for `max_chars`, nothing is cut."""
    people = [person for draft in drafts if draft is not drafts.question for person in draft.people()]
    namesakes = with_people(known_people or {}, people)
    if ambiguous := ambiguous_ids(namesakes):
        drafts = drafts.map(lambda draft: replace(draft, namesakes=ambiguous))
    first, last = as_text(first_lines), as_text(last_lines)
    if max_chars is None:
        passages = drafts.map(whole)
    else:
        room = frame.room(max_chars, any(draft.roster.untrusted for draft in drafts))
        passages = fit(
            drafts, room - sum(len(frame.escape(line)) + 1 for line in (*first, *last)), frame.size
        )
    passages = passages.map(ToldIds().passage)
    in_order = list(passages)
    text, left_out, last_stated_time = frame.write(in_order, *last, first_lines=first)
    left_out += [line for line in (*first_lines, *last_lines) if isinstance(line, LeftOut)]
    context = ThreadContext.of(text, in_order, left_out)
    if failure := _failure([drafts.main] if drafts.main else drafts.others):
        context = replace(context, failure=failure)
    return Finished(context, passages, namesakes, last_stated_time)


def of_lines(frame: Frame, lines: Sequence[str | LeftOut]) -> ThreadContext:
    """A result that shows no messages."""
    left_out = tuple(line for line in lines if isinstance(line, LeftOut))
    return ThreadContext(frame.wrap(*as_text(lines)), left_out=left_out)


def failed(frame: Frame, reason: Reason, subject: str, cause: str) -> ThreadContext:
    note = frame.notes.left_out(reason, 0, f"{subject} could not be read: {cause}")
    return replace(of_lines(frame, [note]), failure=cause)


def as_text(lines: Iterable[str | LeftOut]) -> list[str]:
    return [line if isinstance(line, str) else line.note for line in lines if line]


def _failure(drafts: Sequence[Draft]) -> str:
    return drafts[0].failure if drafts and all(draft.failure for draft in drafts) else ""
