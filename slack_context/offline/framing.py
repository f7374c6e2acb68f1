"""Frames messages that the caller already has. No I/O."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from ..formats.frame import Frame
from ..formats.notes import Notes
from ..formats.quoting import label
from ..model import LeftOut, Passage, ThreadMessage
from ..model.refs import Ref
from ..model.result import ThreadContext
from ..payload import Node, mapping, parse_ts
from ..reads.finish import finish
from ..render.markdown import join
from ..select.authors import Roster
from ..select.budget import whole
from ..select.draft import Draft, Drafts
from ..select.view import View
from ..settings import Settings
from ..slack.base import History
from .names import PostedNames
from .versions import MESSAGE_TYPES, apply_edits, nested_replies, with_plain_ts

Key = TypeVar("Key")

# A longer run of lone messages gets several frames, so that it is never all in memory.
_MAX_RUN = 1_000
_LEAST_ROOM = 1_000
_ROOM_FOR_NOTE = 60
_DEFAULTS = Settings()
_FRAME = Frame(Notes(Ref()))


class Framed(NamedTuple):
    text: str
    messages: tuple[ThreadMessage, ...]
    left_out: tuple[LeftOut, ...]


def frame_messages(
    messages: Iterable[Mapping[str, Any]],
    *,
    names: Mapping[str, str] | None = None,
    settings: Settings | None = None,
    channel: str = "",
) -> ThreadContext:
    """What an agent should be told of these messages of one channel. Each thread gets a frame.

    The messages may come in any order. `names` maps user and channel ids to names. Files are named, and not
    fetched. Raises ValueError for an item that is not a message with a `ts`.
    """
    if isinstance(messages, Mapping | str | bytes):
        raise TypeError('messages must be a list of Slack messages, such as response["messages"]')
    entries, events = [], 0
    for index, item in enumerate(messages):
        if not isinstance(item, Mapping):
            raise ValueError(f"messages[{index}] is of the type {type(item).__name__}, not a Slack message")
        entry = with_plain_ts(item if isinstance(item, dict) else dict(item))
        if (entry.get("type") or "message") not in MESSAGE_TYPES:
            events += 1
        elif not parse_ts(entry.get("ts")):
            raise ValueError(f"messages[{index}] needs a ts, such as '1773300793.100481'")
        else:
            entries += [entry, *(with_plain_ts(reply) for _, reply in nested_replies(entry))]
    posted = PostedNames()
    for entry in entries:
        posted.note(entry)
    roster = Roster(names=posted.with_listed(names or {}))
    threads = defaultdict(list)
    for message in apply_edits(entries, Counter()):
        threads[message.get("thread_ts") or message["ts"]].append(message)
    in_order = [(label(channel), threads[root]) for root in sorted(threads, key=parse_ts)]
    frames = _fitted(list(with_lone_messages_joined(in_order)), roster, settings or _DEFAULTS)
    skipped = [LeftOut("unread", events, f"[{events:,} events that are not messages]")] if events else []
    return ThreadContext(
        join("\n\n", *(framed.text for framed in frames)),
        messages=tuple(message for framed in frames for message in framed.messages),
        left_out=(*(gap for framed in frames for gap in framed.left_out), *skipped),
    )


def _fitted(conversations: list[tuple[str, list[Node]]], roster: Roster, settings: Settings) -> list[Framed]:
    """A frame for each conversation. The newest claim room first, and a note counts those that get none."""
    framer, frames = Framer(roster, settings), []
    room = settings.max_chars - (_ROOM_FOR_NOTE if len(conversations) > 1 else 0)
    while conversations and room >= _LEAST_ROOM:
        frames.append(framer.frame(*conversations.pop(), room))
        room -= len(frames[-1].text) + 2
    if count := sum(len(messages) for _, messages in conversations):
        gap = _FRAME.notes.left_out("budget", count, f"{count:,} messages of older threads left out")
        frames.append(Framed(gap.note, (), (gap,)))
    return frames[::-1]


def with_lone_messages_joined(threads: Iterable[tuple[Key, list[Node]]]) -> Iterator[tuple[Key, list[Node]]]:
    """Each thread by itself, and lone messages in a row of one channel together."""

    def run_of(thread: tuple[Key, list[Node]]) -> tuple[Key, bool]:
        channel, (first, *others) = thread
        return channel, not others and first.get("thread_ts") in (None, first.get("ts"))

    for (channel, is_lone), run in itertools.groupby(threads, run_of):
        if not is_lone:
            yield from run
        else:
            while batch := [messages[0] for _, messages in itertools.islice(run, _MAX_RUN)]:
                yield channel, batch


class Framer:
    """Frames conversations of one workspace. Without `settings`, every message is shown, whole."""

    def __init__(self, roster: Roster, settings: Settings | None = None) -> None:
        self._roster, self._settings = roster, settings

    def frame(self, channel: str, messages: Sequence[Node], max_chars: int = 0) -> Framed:
        """`messages` are oldest first, and each has been through `with_plain_ts`."""
        ref, settings = Ref(channel, thread_ts_of(messages)), self._settings
        messages, missing = _with_missing(ref, messages)
        if settings is None:
            frame, draft, limit = _FRAME, Draft.of_all(ref, messages, self._roster, _DEFAULTS), None
            if len(messages) == 1 and not missing and "reactions" not in messages[0]:
                # Most of an export is lone messages. With nobody to tell apart, this saves a quarter.
                passage = whole(draft)
                text, left_out, _ = frame.write([passage])
                return Framed(text, tuple(passage.messages), tuple(left_out))
        else:
            view = View("main", History(ref, messages=tuple(messages)))
            draft = Draft.of_view(view, self._roster, settings)
            draft = replace(draft, passage=Passage("thread", ref), keeps_first_replies=bool(ref.thread_ts))
            frame, limit = Frame(Notes(ref)), max_chars or settings.max_chars
        context = finish(Drafts(draft), frame, limit, last_lines=missing).context
        return Framed(context.text, context.messages, context.left_out)


def _with_missing(ref: Ref, messages: Sequence[Node]) -> tuple[Sequence[Node], list[LeftOut]]:
    """The messages, and a note if the thread's root or some of its replies are not among them."""
    if not ref.thread_ts:
        return messages, []
    root = messages[0]
    if root.get("ts") != ref.thread_ts:
        # A reply that was also sent to the channel carries a copy of its root.
        copies = (mapping(message.get("root")) for message in messages)
        root = next((copy for copy in copies if copy.get("ts") == ref.thread_ts), {})
        messages = [root, *messages] if root else messages
    if not root:
        count, words = 1, "These are replies to a message that is not among those given"
    elif isinstance(replies := root.get("reply_count"), int) and replies >= len(messages):
        count = replies - len(messages) + 1
        words = f"{count:,} of the thread's replies {'is' if count == 1 else 'are'} not among those given"
    else:
        return messages, []
    notes = _FRAME.notes
    target = notes.address(ref.channel, ref.thread_ts)
    return messages, [notes.left_out("unread", count, words, target=target)]


def thread_ts_of(messages: Sequence[Node]) -> str:
    """The ts of the root that all the messages share, or "" if they are not one thread."""
    roots = {message.get("thread_ts") or message.get("ts", "") for message in messages}
    return roots.pop() if len(roots) == 1 else ""
