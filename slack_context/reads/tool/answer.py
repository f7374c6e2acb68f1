"""Chooses the job that answers a call of the tool."""

from ...formats.frame import Frame
from ...model import Span
from ...model.result import ThreadContext
from ..gather import Read
from .file import read_file
from .messages import read_message, scroll, search
from .schema import Call


async def answer(read: Read, frame: Frame, call: Call) -> ThreadContext:
    if call.ref.file:
        return await read_file(read, frame, call)
    if call.ref.ts and call.span == Span() and (call.offset is not None or not call.search):
        return await read_message(read, frame, call)
    return await (search if call.search else scroll)(read, frame, call)
