"""The text of a file that needs no converter: a log, a sheet in CSV, or a clip's transcript."""

import html
import math
import re
from dataclasses import dataclass

from charset_normalizer import CharsetMatch, from_bytes

from ..formats.excerpts import Excerptable
from ..formats.quoting import clean

# Among all the encodings that there are, a rare one often fits a short text by chance.
_ENCODINGS = (
    "ascii utf_8 utf_16 utf_16_le utf_16_be utf_32 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp874 "
    "cp866 koi8_r cp932 euc_jp cp949 gb18030 big5".split()
)
# charset-normalizer's own bound on the disorder of what it takes for text.
_MAX_CHAOS = 0.2
_SHORTEST_CUT_LOG = 100
_HALF_ZEROS = re.compile(rb"[^\0]{0,200}+\0[^\0]\0")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s([^<>]*+)>")
_CUE_TAG = re.compile(r"<[^<>]*+>")


@dataclass(frozen=True)
class Text:
    """What could be read of a file."""

    content: Excerptable | None = None
    caveat: str = ""
    """What is missing or doubtful."""
    is_fetchable: bool = False
    """True if the tool, asked for this file alone, may get more of it."""

    @classmethod
    def of(cls, text: str, caveat: str = "", *, is_fetchable: bool = False) -> "Text":
        text = clean(text).strip("\n")
        return cls(Excerptable.of_log(text) if text.strip() else None, caveat, is_fetchable)

    @classmethod
    def unread(cls, cause: str, *, is_fetchable: bool = False) -> "Text":
        return cls(None, f"its text was not read: {cause}", is_fetchable)


def decoded(data: bytes) -> Text:
    """It has no content if the bytes are not text."""
    # The library ranks valid Unicode that is rich in symbols below legacy encodings, so it must drop none.
    matches = from_bytes(data, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    match = max(matches, key=_is_certain, default=None)
    if match is not None and _is_certain(match):
        return Text.of(str(match))
    # A log that was cut by size can begin or end inside a character, which the library does not forgive.
    as_utf_8 = data.decode(errors="replace")
    if len(as_utf_8) > _SHORTEST_CUT_LOG and "\ufffd" not in as_utf_8[3:-1] and not _HALF_ZEROS.match(data):
        return Text.of(as_utf_8)
    if match is None or match.chaos > _MAX_CHAOS:
        return Text()
    return Text.of(str(match), f"read as {match.encoding}, which is a guess, so some letters may be wrong")


def _is_certain(match: CharsetMatch) -> bool:
    """True for valid Unicode. Unmarked UTF-16 can pass for UTF-8, but every other byte of it is zero."""
    return match.bom or (match.encoding in ("ascii", "utf_8") and not _HALF_ZEROS.match(match.raw))


def spoken_words(vtt: str) -> str:
    """A WebVTT transcript with one cue to a line, and without its times and markup."""
    lines = []
    for block in re.split(r"\n{2,}", "\n".join(line.strip() for line in vtt.splitlines())):
        _, is_cue, rest = block.partition("-->")
        cue = " ".join(rest.split("\n")[1:]) if is_cue else ""
        if words := html.unescape(_CUE_TAG.sub("", _VOICE.sub(r"\1: ", cue))).strip():
            lines.append(words.removeprefix("- "))
    return "\n".join(lines)
