"""The tool's job of opening a file."""

import asyncio

from ...files.wanted import WantedFile
from ...formats.files import attached
from ...formats.frame import Frame
from ...formats.quoting import quote
from ...model import LeftOut
from ...model.result import ThreadContext
from ..gather import Read
from .long_text import part_of
from .schema import Call


async def read_file(read: Read, frame: Frame, call: Call) -> ThreadContext:
    file_id, notes = call.ref.file, frame.notes
    (outcome,) = (await read.fetch([WantedFile.asked_for(file_id)]))[""]
    if outcome.problem:
        gap = notes.left_out("file", 1, f"The file could not be read: {outcome.problem}")
        return ThreadContext(frame.wrap(gap.note), left_out=(gap,), failure=outcome.problem)
    text = ""
    left_out: list[LeftOut] = []
    if outcome.content:
        text, left_out = await asyncio.to_thread(
            part_of, outcome.content.text, file_id, call, read.settings, notes
        )
    lines = [*(attached(media, is_inlined=bool(text)) for media in outcome.media), quote(text)]
    if call.search and not text:
        lines.append("[No line holds those words.]" if outcome.content else "[It has no text to search.]")
    return ThreadContext(
        frame.wrap(*lines, *(gap.note for gap in left_out)), outcome.media, left_out=tuple(left_out)
    )
