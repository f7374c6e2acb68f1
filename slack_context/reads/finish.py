"""The last step of every framed read: from drafts to the result. No I/O."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..formats.frame import Frame
from ..formats.mentions import ToldIds
from ..model import LeftOut, Passage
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
    last_lines: Iterable[str | LeftOut] = (),
    known_people: Namesakes | None = None,
    fit: Fit = fit_together,
) -> Finished:
    """Tell namesakes apart, fit the drafts, and write them. With None for `max_chars`, nothing is cut."""
    people = [person for draft in drafts if draft is not drafts.question for person in draft.people()]
    namesakes = with_people(known_people or {}, people)
    if ambiguous := ambiguous_ids(namesakes):
        drafts = drafts.map(lambda draft: replace(draft, namesakes=ambiguous))
    last_lines = list(filter(None, last_lines))
    lines = [line if isinstance(line, str) else line.note for line in last_lines]
    if max_chars is None:
        passages = drafts.map(whole)
    else:
        room = frame.room(max_chars, any(draft.roster.untrusted for draft in drafts))
        passages = fit(drafts, room - sum(len(frame.escape(line)) + 1 for line in lines), frame.size)
    passages = passages.map(ToldIds().passage)
    in_order = list(passages)
    text, left_out, last_stated_time = frame.write(in_order, *lines)
    left_out += [line for line in last_lines if isinstance(line, LeftOut)]
    context = ThreadContext.of(text, in_order, left_out)
    if failure := _failure([drafts.main] if drafts.main else drafts.others):
        context = replace(context, failure=failure)
    return Finished(context, passages, namesakes, last_stated_time)


def _failure(drafts: Sequence[Draft]) -> str:
    return drafts[0].failure if drafts and all(draft.failure for draft in drafts) else ""
