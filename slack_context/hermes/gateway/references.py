"""Stops Hermes from acting on `@file:`, `MEDIA:` and the like in other people's words.

Hermes replaces such a reference with a local file, a diff or a web page, wherever it stands in the prompt.
It uploads the local file that a `MEDIA:` tag names in an answer, and in 0.14 also in a tool's result.
"""

import functools
import re

from . import seams

WORD_JOINER = "\u2060"

_CANDIDATE = re.compile(r"@(?<![\w/]@)(?=([A-Za-z][A-Za-z0-9_-]*+)(:(?!\s))?)")
_BUILT_IN = re.compile(r"(?:file|folder|git|url):|(?:diff|staged)\b")


def escape_references(text: str) -> str:
    """Put an invisible character in each reference or tag that Hermes would act on. `@env:prod` stays.

    Apply this last, because cleaning removes that character.
    """
    text = text.replace("MEDIA:", f"MEDIA{WORD_JOINER}:")
    is_expanded = functools.cache(_is_expanded)
    return _CANDIDATE.sub(
        lambda match: "@" + WORD_JOINER if is_expanded(match[1] + (match[2] or "")) else "@", text
    )


def _is_expanded(prefix: str) -> bool:
    if _BUILT_IN.match(prefix):
        return True
    try:
        # Plugins and later releases add prefixes, which only Hermes's own parser knows.
        found = seams.REFERENCES.call(f"@{prefix}value" if prefix.endswith(":") else f"@{prefix}")
    except Exception:
        found = None
    return prefix.endswith(":") if found is None else bool(found)
