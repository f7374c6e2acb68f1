"""Finds out from a session's transcript which turns really reached it."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from ...payload import Node, digest, mapping, nodes, string
from .ledger import Checkpoint, Session

SUMMARY = re.compile(r"^\[CONTEXT (?:COMPACTION|SUMMARY)", re.MULTILINE)
# Hermes puts the sender's name, and sometimes a time, in brackets before a message's first line.
_PREFIXES = re.compile(r"(?:\[[^\]]*+\] )*+")


def line_hashes(text: str) -> list[str]:
    lines = (_PREFIXES.sub("", line.strip(), count=1).strip() for line in text.split("\n"))
    return [digest(line) for line in lines if line]


def text_of(content: object) -> str:
    """The text of a message's content, which is a string, or a list of parts when it has images."""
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
    checkpoints: list[Checkpoint],
    session: Session,
    lines: Counter[str],
    lineage: Callable[[], tuple[list[str], list[Any]]],
) -> list[Checkpoint]:
    """The checkpoints up to the newest whose turn the session holds, word for word or compressed.

    `lines` counts the lines of the session's present history. `lineage` returns the ids of the sessions
    that were compressed into it, and all their stored rows.
    """
    lineage = functools.cache(lineage)

    def has_arrived(checkpoint: Checkpoint) -> bool:
        is_same_session = (
            checkpoint.session.id in ("", session.id) or checkpoint.session.opened == session.opened
        )
        if not (is_same_session or checkpoint.session.id in lineage()[0]):
            return False
        if checkpoint.session.summary == session.summary:
            return lines[checkpoint.line] >= checkpoint.occurrence
        # Compression erases some rows and copies others, so counts prove nothing. A row's time does.
        rows = lineage()[1]
        if not rows:
            return checkpoint.line in lines
        return checkpoint.line in user_lines(
            row for row in rows if is_stored_since(row, checkpoint.received_at)
        )

    checkpoints = list(checkpoints) if lines else []
    while checkpoints and not has_arrived(checkpoints[-1]):
        checkpoints.pop()
    return checkpoints
