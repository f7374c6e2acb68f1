"""Finds out from a session's transcript which turns really reached it."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from ...payload import Node, mapping, nodes, string
from .ledger import Session, Turn, digest

SUMMARY = re.compile(r"^\[CONTEXT (?:COMPACTION|SUMMARY)", re.MULTILINE)
# Hermes puts the sender's name, and sometimes a time, in brackets before a message's first line.
_PREFIXES = re.compile(r"(?:\[[^\]]*+\] )*+")


def line_hashes(text: str) -> list[str]:
    lines = (_PREFIXES.sub("", line.strip(), count=1).strip() for line in text.split("\n"))
    return [digest(line) for line in lines if line]


def text_of(content: object) -> str:
    """A message's content is a string, or a list of parts when it has images."""
    return (
        content
        if isinstance(content, str)
        else "\n".join(string(part.get("text")) for part in nodes(content))
    )


def user_lines(history: Iterable[Any]) -> Counter[str]:
    prompts = (text_of(row.get("content")) for row in map(mapping, history) if row.get("role") == "user")
    return Counter(line for prompt in prompts for line in line_hashes(prompt))


def summary_hash(history: Iterable[Any]) -> str:
    texts = (text_of(mapping(row).get("content")) for row in history)
    return digest("".join(filter(SUMMARY.search, texts)))


def is_stored_since(row: Node, time: float) -> bool:
    # The margin covers rounding.
    return float(row.get("timestamp") or 0) >= time - 0.01


def arrived(
    turns: list[Turn],
    session: Session,
    lines: Counter[str],
    lineage: Callable[[], tuple[list[str], list[Any]]],
) -> list[Turn]:
    """The turns up to the newest one that the session holds, word for word or compressed.

    `lines` counts the lines of the session's present history. `lineage` returns the ids of the sessions
    that were compressed into it, and all their stored rows.
    """
    lineage = functools.cache(lineage)

    def has_arrived(turn: Turn) -> bool:
        is_same_session = turn.session.id in ("", session.id) or turn.session.opened == session.opened
        if not (is_same_session or turn.session.id in lineage()[0]):
            return False
        if turn.session.summary == session.summary:
            return lines[turn.line] >= turn.occurrence
        # Compression erases some rows and copies others, so counts prove nothing. A row's time does.
        rows = lineage()[1]
        if not rows:
            return turn.line in lines
        return turn.line in user_lines(row for row in rows if is_stored_since(row, turn.received_at))

    turns = list(turns) if lines else []
    while turns and not has_arrived(turns[-1]):
        turns.pop()
    return turns
