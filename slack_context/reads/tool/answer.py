"""Chooses the job that answers a call of the tool."""

from collections.abc import Sequence
from dataclasses import replace

from ...formats.frame import Frame
from ...formats.times import SECOND
from ...model import Span
from ...model.refs import Ref
from ...model.result import ThreadContext
from ...payload import Node, parse_ts
from ...slack.base import SourceError
from ..finish import failed
from ..gather import Read
from .catch_up import catch_up
from .channels import find_channel, list_channels
from .file import read_file
from .messages import read_channel, read_message, scroll
from .people import look_up
from .schema import Call


async def answer(read: Read, frame: Frame, call: Call) -> ThreadContext:
    if call.name.startswith("@"):
        return await look_up(read, frame, call.name[1:])
    if call.name:
        return await _by_channel_name(read, frame, call)
    if call.ref.file:
        return await read_file(read, frame, call)
    if call.ref.ts and call.span == Span() and (call.offset is not None or not call.search):
        return await read_message(read, frame, call)
    if call.search:
        return await _search(read, frame, call)
    # A time from before this thread began can only be about its channel.
    if not call.has_target and 0 < call.span.oldest < parse_ts(call.ref.root_ts) - SECOND:
        call = replace(call, ref=Ref(call.ref.channel))
    if not call.ref.root_ts and call.span.oldest:
        return await catch_up(read, frame, call)
    return await (read_channel if not call.ref.root_ts and call.span == Span() else scroll)(read, frame, call)


async def _by_channel_name(read: Read, frame: Frame, call: Call) -> ThreadContext:
    try:
        records = await read.guarded.channels()
    except SourceError as error:
        return failed(frame, "unread", "The list of channels", str(error))
    if call.name == "all":
        return await (
            _search(read, frame, call, records) if call.search else list_channels(read, frame, records)
        )
    if channel := find_channel(records, call.name[1:]):
        return await answer(read, frame, replace(call, ref=Ref(channel), name=""))
    return failed(frame, "refused", "The channel", await read.guarded.refusal())


async def _search(
    read: Read, frame: Frame, call: Call, channels: Sequence[Node] | None = None
) -> ThreadContext:
    # It loads SQLite, which a turn that does not search should not pay for.
    from .search import search_messages

    return await search_messages(read, frame, call, channels)
