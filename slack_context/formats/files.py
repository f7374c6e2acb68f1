"""The lines that give one file: what was attached, its text, and what is missing of it."""

from collections.abc import Iterator

from ..model import LeftOut
from ..model.files import Media, ThreadFile
from .notes import Notes
from .quoting import quote


def file_lines(file: ThreadFile, notes: Notes, message_address: str) -> Iterator[str | LeftOut]:
    """A file with no id is fetched by the address of its message."""
    target = file.id or message_address
    # A note offers no call that would only fail in the same way.
    retry = {"target": target} if file.is_fetchable else {}
    for media in file.media:
        yield _attached(media, is_inlined=media.is_text and bool(file.text))
    if file.text:
        yield quote(file.text)
    if file.problem:
        yield notes.left_out("file", 1, f"not attached: {file.name}: {file.problem}", **retry)
    if file.cut:
        yield notes.left_out("cut", file.cut, f"{file.cut:,} characters of the file cut", target=target)
    if file.caveat:
        yield notes.left_out("file", 1, f"{file.name}: {file.caveat}", **retry)


def _attached(media: Media, *, is_inlined: bool) -> str:
    place = f", saved at {media.path}" if media.path else ""
    kind = "image" if media.is_image else "file"
    return f"[attached {kind}: {media.label}{place}{', which reads:' if is_inlined else ''}]"
