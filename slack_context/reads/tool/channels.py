"""The tool's jobs of describing a channel, and of listing those that may be read."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...access import ANY_PUBLIC
from ...formats.frame import Frame
from ...formats.mentions import with_id
from ...formats.notes import Notes
from ...formats.quoting import label, quote
from ...model import LeftOut
from ...model.refs import Ref
from ...model.result import ThreadContext
from ...payload import Node, mapping, nodes, parse_ts, string
from ...render import RENDERERS, RenderContext, mentioned_ids, render_message
from ...render.files import file_label
from ...render.links import link
from ...search.words import folded
from ...select import shares
from ...select.view import View
from ...slack.api import SlackError
from ...slack.base import History
from ..finish import of_lines
from ..gather import Read

_LONGEST_LINE = 400
_PURPOSE_IN_LIST = 100


@dataclass
class About:
    """What a person sees around a channel's messages."""

    lines: list[str | LeftOut] = field(default_factory=list)
    pins: list[View] = field(default_factory=list)


async def about(read: Read, channel: str, notes: Notes) -> About:
    """Empty for a DM, and for a channel that may not be read."""
    if channel.startswith("D") or not await read.guarded.readable([channel]):
        return About()
    heading, pins, bookmarks = await asyncio.gather(
        _heading(read, channel, notes),
        read.source.api.call("pins.list", read.deadline, priority="tool", channel=channel),
        read.source.api.call("bookmarks.list", read.deadline, priority="tool", channel_id=channel),
        return_exceptions=True,
    )
    found, unread = About(), {}
    for what, answer in {"topic": heading, "pins": pins, "bookmarks": bookmarks}.items():
        if isinstance(answer, SlackError):
            unread[what] = "the bot lacks the scope" if answer.code == "missing_scope" else answer.code
        elif isinstance(answer, BaseException):
            raise answer
    found.lines += heading if isinstance(heading, list) else []
    items = nodes(mapping(pins).get("items"))
    if pinned := [message for item in items if parse_ts((message := mapping(item.get("message"))).get("ts"))]:
        in_order = tuple(sorted(pinned, key=lambda message: parse_ts(message["ts"])))
        found.pins.append(View("hit", History(Ref(channel), messages=in_order), title="[Pinned in it:]"))
    others = [_pinned_file(mapping(item["file"])) for item in items if item.get("file")]
    others += [
        link(string(b.get("title")), string(b.get("link")))
        for b in nodes(mapping(bookmarks).get("bookmarks"))
    ]
    if kept := _within(
        [quote(line[:_LONGEST_LINE]) for line in others], shares.BOOKMARKS.of(read.settings.max_chars)
    ):
        found.lines += ["[Its bookmarks and pinned files:]", *kept]
    if rest := len(others) - len(kept):
        found.lines.append(notes.left_out("budget", rest, f"{rest} more bookmarks left out"))
    if unread:
        words = "; ".join(f"{what} ({why})" for what, why in unread.items())
        found.lines.append(notes.left_out("unread", 0, f"Not read: {words}"))
    return found


async def _heading(read: Read, channel: str, notes: Notes) -> list[str | LeftOut]:
    # A record from the list of channels may lack the canvas.
    answer = await read.source.api.call("conversations.info", read.deadline, priority="tool", channel=channel)
    record = mapping(answer.get("channel"))
    texts = {key: {"text": mapping(record.get(key)).get("value")} for key in ("topic", "purpose")}
    names = await read.names(slack_id for message in texts.values() for slack_id in mentioned_ids(message))
    lines: list[str | LeftOut] = [f"[This channel is {_name(record | {'id': channel})}]"]
    for key, message in texts.items():
        context = RenderContext(RENDERERS, names)
        context.write_mention = with_id
        if text := render_message(message, context):
            lines += [f"[Its {key}:]", quote(text[:_LONGEST_LINE])]
    return [*lines, *_canvases(record, notes)]


def _canvases(record: Node, notes: Notes) -> Iterator[LeftOut]:
    properties = mapping(record.get("properties"))
    titles = {string(mapping(tab.get("data")).get("file_id")): tab for tab in nodes(properties.get("tabs"))}
    if not (canvas := mapping(properties.get("canvas"))).get("is_empty"):
        titles.setdefault(string(canvas.get("file_id")), {"type": "canvas"})
    for file_id, tab in titles.items():
        if file_id:
            kind, title = label(string(tab.get("type")), 20) or "file", label(string(tab.get("label")), 80)
            words = f"It has a {kind} {title}"
            yield notes.left_out("file", 1, words.strip(), target=label(file_id, 40))


def _pinned_file(file: Node) -> str:
    return f"{file_label(file)} ({string(file.get('id'))})"


async def list_channels(read: Read, frame: Frame, records: Sequence[Node]) -> ThreadContext:
    entries = []
    for record in sorted(records, key=lambda record: string(record.get("name"))):
        read.guarded.note_shown(ANY_PUBLIC if record.get("is_private") is False else record["id"])
        purpose = string(
            mapping(record.get("purpose")).get("value") or mapping(record.get("topic")).get("value")
        )
        entries.append((_name(record), quote(label(purpose, _PURPOSE_IN_LIST))))
    room = frame.room(read.settings.max_chars, False) - _LONGEST_LINE
    lines = _within([f"{name}\n{purpose}".strip() for name, purpose in entries], room)
    if len(lines) < len(entries):
        lines = _within([name for name, _ in entries], room)
    left_out = []
    if rest := len(entries) - len(lines):
        left_out.append(
            frame.notes.left_out("budget", rest, f"{rest:,} more channels left out. A search covers them")
        )
    if why_not := await read.guarded.why_not_public():
        left_out.append(
            frame.notes.left_out("refused", 0, f"Other channels may not be read from here: {why_not}")
        )
    title = (
        "[The channels that may be read from here. Those that are archived or lack the bot are not listed:]"
    )
    return of_lines(frame, [title, *lines, *left_out])


def find_channel(records: Sequence[Node], name: str) -> str:
    """The id of the channel of this name, or "" if there is none."""
    return next((string(r["id"]) for r in records if folded(string(r.get("name"))) == folded(name)), "")


def _name(record: Node) -> str:
    channel = label(string(record.get("id")), 40)
    return with_id("#", channel, label(string(record.get("name")), 80) or channel)


def _within(lines: Sequence[str], room: int) -> list[str]:
    kept = []
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            break
        kept.append(line)
    return kept
