"""Where the shown part of a conversation starts. The same start is found again as the conversation grows."""

from collections.abc import Sequence

from ...payload import Node, digest, parse_ts

RECENT = 200
"""How many messages are asked for when a conversation is too long to read whole."""


def first_kept(sizes: Sequence[float], room: float, *, spares_last: int = 1) -> int:
    """Replay the conversation. Each time that it outgrows `room`, drop the oldest until half is free.

    The last item always stays, and the last `spares_last` do if they fit.
    """
    start, total = 0, 0.0
    for last, size in enumerate(sizes):
        total += size
        if total > room:
            while start < last and total > (room / 2 if start <= last - spares_last else room):
                total -= sizes[start]
                start += 1
    return start


def steady_start(messages: Sequence[Node]) -> int:
    """A time to replay from, when the conversation's real start was not read.

    The oldest message changes every turn, which would break the prompt cache. Start at the one with the
    lowest hash, which rarely changes.
    """
    recent = messages[-RECENT:]
    return parse_ts(min((message["ts"] for message in recent[: len(recent) // 2 + 1]), key=digest))
