"""The tool's job of opening a file."""

import asyncio
from dataclasses import replace

from ...files.wanted import FileOutcome, WantedFile
from ...formats.excerpts import Excerptable
from ...formats.files import file_lines
from ...formats.frame import Frame
from ...model import LeftOut
from ...model.files import ThreadFile
from ...model.result import ThreadContext
from ..finish import as_text, of_lines
from ..gather import Read
from .long_text import part_of
from .schema import Call

# The rest of an email's attachments are counted, and can be asked for by their numbers.
_ROOM_FOR_EACH_ATTACHMENT = 600


async def read_file(read: Read, frame: Frame, call: Call) -> ThreadContext:
    """One stretch of the file's text, or its matching lines. An email comes with its attachments."""
    outcome, *attachments = (await read.fetch([WantedFile.asked_for(call.ref.file)]))[""]
    if outcome.problem:
        gap = frame.notes.left_out("file", 1, f"The file could not be read: {outcome.problem}")
        return replace(of_lines(frame, [gap]), failure=outcome.problem)
    return await asyncio.to_thread(_written, outcome, [] if call.offset else attachments, read, frame, call)


def _written(
    outcome: FileOutcome, attachments: list[FileOutcome], read: Read, frame: Frame, call: Call
) -> ThreadContext:
    notes, settings = frame.notes, read.settings
    file, rest = outcome.shown(0), list[LeftOut]()
    if outcome.content:
        text, rest = part_of(outcome.content.text, file.id, call, settings, notes)
        file = replace(file, text=text, cut=0)
        if call.offset or call.search:
            # The text is what was asked for. The whole PDF again would cost the model far more.
            file = replace(file, media=tuple(replace(m, pages=0) for m in file.media if m.is_text))
    # This was the call that a note would offer.
    parts = [*file_lines(replace(file, is_fetchable=False), notes, ""), *rest]
    if call.search and not file.text:
        parts.append(_nothing_found(outcome))

    room = frame.room(settings.max_chars, False) - sum(len(line) + 1 for line in as_text(parts))
    listed = attachments[: max(room // _ROOM_FOR_EACH_ATTACHMENT, 0)]
    room -= _ROOM_FOR_EACH_ATTACHMENT * len(listed) * 2 // 3
    limit = min(room // max(sum(each.content is not None for each in listed), 1), settings.max_inline_chars)
    files = [_excerpt(each, call.search, limit) for each in listed]
    parts += [part for each in files for part in file_lines(each, notes, "")]
    if unlisted := attachments[len(listed) :]:
        words = f"{len(unlisted)} more attachments, numbered on from this one"
        parts.append(notes.left_out("file", len(unlisted), words, target=unlisted[0].wanted.id))
    return replace(
        of_lines(frame, parts), media=tuple(media for each in (file, *files) for media in each.media)
    )


def _nothing_found(outcome: FileOutcome) -> str:
    if outcome.content:
        return f"[No line {'of the email itself ' * bool(outcome.attachments)}holds those words.]"
    return "[It was not searched.]" if outcome.caveat else "[It has no text to search.]"


def _excerpt(attachment: FileOutcome, search: str, limit: int) -> ThreadFile:
    if search and attachment.content:
        attachment = replace(attachment, content=Excerptable.of_search(attachment.content.text, search))
    return attachment.shown(limit)
