"""Pages through a long file or message, and searches its lines."""

import re
from collections.abc import Iterator

from ...formats.excerpts import fitting_length, joined, lines_matching, lower_in_place, quoted_size
from ...formats.notes import Notes
from ...model import LeftOut
from ...select import shares
from ...settings import Settings
from .schema import Call

_CUT_MARK_ROOM = 40
_NOTES_ROOM = 400


def part_of(
    text: str, target: str, call: Call, settings: Settings, notes: Notes
) -> tuple[str, list[LeftOut]]:
    """The stretch of `text` that was asked for, or its matching lines, and how to go on."""
    search, start = call.search, min(call.offset or 0, len(text))
    room = shares.PAGE.of(settings.max_chars) - _NOTES_ROOM
    part, end = _matches(text, search, start, room) if search else _stretch(text, start, room)
    if end == len(text):
        return part, []
    fetch = {"target": target, "after": str(end)} | ({"search": search} if search else {})
    return part, [notes.left_out("cut", len(text) - end, f"{len(text) - end:,} more characters", **fetch)]


def _stretch(text: str, start: int, room: int) -> tuple[str, int]:
    is_last = quoted_size(text[start : start + room + 1]) <= room
    end = len(text) if is_last else start + fitting_length(text[start : start + room], room)
    return text[start:end].strip("\n"), end


def _matches(text: str, search: str, start: int, room: int) -> tuple[str, int]:
    found: list[tuple[int, int]] = []
    end = len(text)
    for begin, stop in _matching_lines(text, search, start):
        room -= stop - begin + _CUT_MARK_ROOM
        if room < 0 and found:
            end = begin
            break
        found.append((begin, stop))
    return joined(text[:end], found)[0] if found else "", end


def _matching_lines(text: str, search: str, start: int) -> Iterator[tuple[int, int]]:
    """The start and end of each line that holds all the words. Of a very long line, the parts around them."""
    lower, words = lower_in_place(text) + "\n", lower_in_place(search).split()
    longest, any_word = max(words, key=len), re.compile("|".join(map(re.escape, words)))
    while (found := lower.find(longest, start)) >= 0:
        begin, end = lower.rfind("\n", 0, found) + 1, lower.index("\n", found)
        line = lower[begin:end]
        if all(word in line for word in words):
            parts = lines_matching(line, any_word, max(start - begin, 0))
            yield from ((begin + first, begin + last) for first, last in parts)
        start = end
