"""Fetches all that happened in a channel after a time: its messages, and the threads that had replies."""

import asyncio
import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...model import Gap, Span
from ...model.refs import Ref
from ...payload import Node, parse_ts, string
from ...select.view import failure_of
from ...slack.base import History, Query
from ..gather import Read

_PAGES_AFTER = 4
_PAGES_OF_OLD_ROOTS = 5
_EVERYTHING = 10**9
_NARROWING_TRIES = 8
# If not all threads can be read, one in this many is taken from the start of the span.
_FIRST_ONE_IN = 4
# A narrower window aims at this many messages, which leaves slack in a page of 999, and takes this many.
_AIM, _ENOUGH = 600, 100


@dataclass(frozen=True)
class Activity:
    messages: History
    """The channel's own, from the start of the span without a break."""
    older: History
    """Those before the span, among which old roots were looked for."""
    threads: Sequence[History]
    """Each with its root, and its replies in the span."""
    unread_roots: Sequence[str]
    """The ts of each active thread that was not read, oldest first."""


async def fetch_activity(read: Read, channel: str, span: Span, most_threads: int) -> Activity:
    before = Query(
        Ref(channel), (Span(0, span.oldest - 1),), enough=_EVERYTHING, spare_calls=0, priority="scan"
    )
    first = asyncio.ensure_future(_just_after(read, channel, span))
    messages, older = await asyncio.gather(
        first, read.history(replace(before, max_calls=_PAGES_OF_OLD_ROOTS, yields_to=first))
    )
    roots = {} if failure_of(messages) else _active_roots([*older.messages, *messages.messages], span)
    queries = [
        Query(Ref(channel, ts), (span,), max_calls=2, spare_calls=2, priority="scan")
        for ts in _most_telling(roots, span, most_threads)
    ]
    threads = []
    if queries and not read.source.api.pacer.has_calls_to_spare:
        # If this app has one call a minute, the answer to the first shows it, and spares Slack the others.
        threads.append(await read.history(queries.pop(0)))
    threads += await asyncio.gather(*map(read.history, queries))
    threads = [thread for thread in threads if thread.covered]
    was_read = {thread.ref.thread_ts for thread in threads}
    unread = [ts for ts in roots if ts not in was_read]
    return Activity(
        messages, older, [thread.without_counts() for thread in threads if thread.messages], unread
    )


def _active_roots(messages: Sequence[Node], span: Span) -> dict[str, Node]:
    """By ts, oldest first. A reply that was also sent to the channel points to its root, however old."""
    roots: dict[str, Node] = {
        string(m["thread_ts"]): {} for m in messages if is_reply(m) and span.holds(parse_ts(m["ts"]))
    }
    roots |= {m["ts"]: m for m in messages if parse_ts(m.get("latest_reply")) >= span.oldest}
    return {ts: roots[ts] for ts in sorted(roots, key=parse_ts)}


def _most_telling(roots: Mapping[str, Node], span: Span, most: int) -> list[str]:
    """Oldest first. Old roots are chosen first, as nothing else shows them, then the span's first few.

    After those come people's threads, the longest, and the newest.
    """
    first_few = [ts for ts in roots if parse_ts(ts) >= span.oldest][: most // _FIRST_ONE_IN]

    def rank(ts: str) -> tuple[int, ...]:
        replies = roots[ts].get("reply_count")
        length = replies if isinstance(replies, int) else 0
        return parse_ts(ts) < span.oldest, ts in first_few, not roots[ts].get("bot_id"), length, parse_ts(ts)

    return sorted(heapq.nlargest(most, roots, key=rank), key=parse_ts)


def is_reply(message: Node) -> bool:
    return parse_ts(message.get("thread_ts")) not in (0, parse_ts(message["ts"]))


async def _just_after(read: Read, channel: str, span: Span) -> History:
    """The messages from the start of the span on, as far as a few pages go.

    Slack may page from the newest end. If it does not reach the start, the window is narrowed until it does.
    """
    query = Query(Ref(channel), (span,), "oldest", _EVERYTHING, _PAGES_AFTER, priority="tool")
    history = await read.history(query)
    found: list[Node] = []
    window, width = span, 0
    for _ in range(_NARROWING_TRIES):
        if stretch := next((each for each in history.covered if each.holds(window.oldest)), None):
            found += [message for message in history.messages if stretch.holds(parse_ts(message["ts"]))]
            window, width = Span(stretch.latest + 1, span.latest), 8 * width
            if window.oldest > span.latest or len(found) >= _ENOUGH or not width:
                break
        elif history.messages and not history.error_code:
            first, last = (parse_ts(history.messages[end]["ts"]) for end in (0, -1))
            width = max(min((last - first) * _AIM // len(history.messages), (first - window.oldest) // 2), 1)
        else:
            break
        window = Span(window.oldest, min(window.oldest + width, span.latest))
        history = await read.history(replace(query, spans=(window,), max_calls=2))
    if window.oldest == span.oldest:
        return history
    failure = next((gap.failure for gap in history.gaps if gap.failure), "")
    rest = Gap("unread", 0, Span(window.oldest, span.latest), failure, "newest")
    covered = Span(span.oldest, window.oldest - 1)
    return History(query.ref, None, tuple(found), (covered,), (rest,) if covered != span else ())
