"""Turns runs of styled text into Markdown.

Slack starts a new run wherever any style changes, and around each link and mention. Marking the
runs one by one would cut a command or a sentence into pieces, so neighbours share their marks.
"""

import re
from collections.abc import Mapping
from itertools import groupby

from .links import with_addresses

Run = tuple[str, Mapping[str, object], str]
"""Some text; Slack's style flags for it, such as `{"bold": True}`; and, in code, a link's address."""

_MARKS = {"bold": "**", "italic": "*", "strike": "~~"}
_CODE_ALONE = {"code": True}
_BACKTICKS = re.compile("`+")


def styled_text(runs: list[Run]) -> str:
    text, style, url = runs[0] if len(runs) == 1 else ("", {}, "")
    # The commonest case by far: one simple piece of inline code.
    if style == _CODE_ALONE and not url and "`" not in text and "\n" not in text:
        return f"`{text}`"
    merged: list[tuple[str, set[str]]] = []
    for is_code, group in groupby(runs, lambda run: bool(run[1].get("code"))):
        texts, styles, urls = zip(*group, strict=True)
        marks = [{mark for flag, mark in _MARKS.items() if style.get(flag)} for style in styles]
        if is_code:
            # Markdown has no emphasis inside code, so only what covers all of the code is kept.
            merged.append((with_addresses(_code_span("".join(texts)), list(urls)), set.intersection(*marks)))
        else:
            merged += zip(texts, marks, strict=True)
    return _emphasised(merged)


def _code_span(code: str) -> str:
    if "\n" in code:
        return "\n".join(map(_code_span, code.split("\n")))
    if "`" not in code:
        return code and f"`{code}`"
    ticks = max(_BACKTICKS.findall(code)) + "`"
    return f"{ticks} {code} {ticks}"


def _emphasised(runs: list[tuple[str, set[str]]]) -> str:
    """The runs with their marks. Of marks that start together, the longest-lasting goes outermost."""
    parts, start, follows_star = [], 0, False
    while start < len(runs):
        text, marks = runs[start]
        end = start + 1
        if marks:
            end, mark = max([(_end_of(mark, runs, start), mark) for mark in marks])
            inner = _emphasised([(text, marks - {mark}) for text, marks in runs[start:end]])
            # Stars that close one style and open the next would run together, as `****`.
            text = _wrap(inner, mark.replace("*", "_") if follows_star and inner[:1].strip() else mark)
        parts.append(text)
        follows_star = bool(marks) and text.endswith("*")
        start = end
    return "".join(parts)


def _end_of(mark: str, runs: list[tuple[str, set[str]]], index: int) -> int:
    while index < len(runs) and mark in runs[index][1]:
        index += 1
    return index


def _wrap(text: str, mark: str) -> str:
    """`text` between two marks, line by line. Markdown's marks must touch the words."""
    if "\n" in text:
        return "\n".join([_wrap(line, mark) for line in text.split("\n")])
    words = text.strip()
    return text.replace(words, f"{mark}{words}{mark}", 1) if words else text
