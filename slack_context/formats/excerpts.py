"""Cuts long text to a limit. Limits count the `> ` that each line will get."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

_SEVERITIES = [
    re.compile(words)
    for words in (
        r"fatal|panic|critical|emerg|segfault|segmentation fault|out of memory|oomkill|traceback",
        r"error|exception|fail|denied|refused|timed out|killed",
    )
]
_WITHOUT_NUMBERS = str.maketrans("", "", "0123456789abcdef")
_MAX_KEY_LINES = 100
_MAX_CANDIDATES = 20_000
_MAX_LINE = 400
_MARK_ROOM = 36


def quoted_size(text: str) -> int:
    return len(text) + 2 * text.count("\n")


@dataclass(frozen=True)
class Excerptable:
    """Text, and where the lines are that matter most."""

    text: str
    key_lines: Sequence[tuple[int, int]] = ()

    @classmethod
    def of_log(cls, text: str) -> "Excerptable":
        """A log, whose key lines look like errors. Lines that differ only in their numbers count once."""
        lower = lower_in_place(text)
        found: dict[str, tuple[int, int]] = {}
        for severity in _SEVERITIES:
            for start, end in itertools.islice(lines_matching(lower, severity), _MAX_CANDIDATES):
                found.setdefault(lower[start:end].translate(_WITHOUT_NUMBERS), (start, end))
                if len(found) >= _MAX_KEY_LINES:
                    break
        return cls(text, list(found.values()))

    @classmethod
    def of_search(cls, text: str, search: str) -> "Excerptable":
        lower = lower_in_place(text) if search else ""
        patterns = (re.compile(re.escape(word)) for word in lower_in_place(search).split())
        return cls(text, [line for p in patterns for line in itertools.islice(lines_matching(lower, p), 1)])

    def within(self, limit: int) -> tuple[str, int]:
        """The start, the end, and in up to half the room the lines that matter. Also how much was cut."""
        text = self.text
        if len(text) <= limit and quoted_size(text) <= limit:
            return text, 0
        room, middle = limit - _MARK_ROOM, []
        for start, end in self.key_lines:
            if room - (end - start + _MARK_ROOM) >= limit // 2:
                middle.append((start, end))
                room -= end - start + _MARK_ROOM
        half = max(room // 2, 0)
        head, tail = fitting_length(text[:half], half), fitting_length(text[len(text) - half :][::-1], half)
        return joined(text, [(0, head), *middle, (len(text) - tail, len(text))])


def fitting_length(text: str, limit: int) -> int:
    """How much of the start of `text` fits. It ends at a line or word, so that no figure is split."""
    length = min(len(text), limit)
    while (excess := quoted_size(text[:length]) - limit) > 0:
        length -= max(excess // 3, 1)
    ends = (text.rfind(separator, 0, length) for separator in "\n ")
    return next((end for end in ends if end > length * 0.8), length)


def joined(text: str, parts: Iterable[tuple[int, int]]) -> tuple[str, int]:
    """These parts of `text` in order, with a mark wherever something is cut. Also how much was cut."""
    pieces, position, total = [], 0, 0
    for start, end in [*sorted(parts), (len(text), len(text))]:
        if text[position:start] == "\n" or start <= position:
            pieces.append(text[position:end])
        else:
            pieces += [f"\n[… {start - position:,} characters cut …]\n", text[start:end]]
            total += start - position
        position = max(position, end)
    return "".join(pieces).strip("\n"), total


def lower_in_place(text: str) -> str:
    """Lower case with every character still at its index. Only "İ" would grow."""
    return text.replace("İ", "i").lower()


def lines_matching(text: str, pattern: re.Pattern[str], position: int = 0) -> Iterator[tuple[int, int]]:
    """The start and end of each line with a match. Of a very long line, the part around the match."""
    while match := pattern.search(text, position):
        earliest = max(match.start() - _MAX_LINE // 2, 0)
        start = max(text.rfind("\n", earliest, match.start()) + 1, earliest)
        latest = min(max(start + _MAX_LINE, match.end()), len(text))
        position = end if (end := text.find("\n", match.end(), latest)) >= 0 else latest
        yield start, position
