"""Chooses the job that answers a call of the tool."""

from ...formats.frame import Frame
from ...model import Span
from ...model.result import ThreadContext
from ..gather import Read
from .file import read_file
from .messages import read_message, scroll
from .schema import Call


async def answer(read: Read, frame: Frame, call: Call) -> ThreadContext:
    if call.ref.file:
        return await read_file(read, frame, call)
    if call.ref.ts and call.span == Span() and (call.offset is not None or not call.search):
        return await read_message(read, frame, call)
    if call.search:
        # It loads SQLite, which a turn that does not search should not pay for.
        from .search import search_messages

        return await search_messages(read, frame, call)
    return await scroll(read, frame, call)
