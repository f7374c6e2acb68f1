"""Shares the new message's own files between Hermes and the reader, so that each comes once and at its best.

Hermes has handled them by the time that we see the message. It keeps sound, video, text that it has inlined
whole, and images that any provider takes. The reader opens the rest as it does a file earlier in the thread,
and Hermes's copy is dropped only once that has worked.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ...files.images import HAS_PILLOW, MAX_BYTES, MAX_SIDE
from ...payload import Node, nodes, string

_MAX_INLINED_BYTES = 1_000_000
_PLAYED = ("audio/", "video/")
# A canvas, an email or a post is HTML or JSON in Slack's own form, which the reader renders.
_PLAIN_MODES = ("", "hosted", "snippet")


class _Copy(NamedTuple):
    path: Path
    mime_type: str


@dataclass
class Uploads:
    inlined: dict[str, str] = field(default_factory=dict)
    """The text files that Hermes has put in the message, by name."""
    for_reader: dict[str, str] = field(default_factory=dict)
    """By id, the files that the reader opens, each with the path of Hermes's copy if there is one."""


def share(event: Any, skipped: int, max_images: int) -> Uploads:
    """Decide who handles each file. The event's first `skipped` are not the message's. Does blocking I/O."""
    files, uploads = nodes(event.raw_message.get("files")), Uploads()
    copies = [
        _Copy(Path(path), kind) for path, kind in zip(event.media_urls, event.media_types, strict=False)
    ]
    # One place is left for an image of the thread, which Hermes would have attached as well.
    room = max_images - 1
    for file, copy in zip(files, _copies_of(files, copies[skipped:]), strict=True):
        mime_type = copy.mime_type if copy else string(file.get("mimetype"))
        if mime_type.startswith(_PLAYED):
            continue
        if copy and mime_type.startswith("image/"):
            if room <= 0 or _suits_providers(copy.path):
                continue
            room -= 1
        elif copy and string(file.get("mode")) in _PLAIN_MODES and (text := _inlined(copy.path, event.text)):
            name = plain_name(copy.path.name.split("_", 2)[-1])
            uploads.inlined[f"{name} ({len(uploads.inlined) + 1})" if name in uploads.inlined else name] = (
                text
            )
            continue
        uploads.for_reader[string(file.get("id"))] = str(copy.path) if copy else ""
    return uploads


def plain_name(file_name: str) -> str:
    return re.sub(r"[^\w.\- ]", "_", file_name)


def _copies_of(files: list[Node], copies: list[_Copy]) -> list[_Copy | None]:
    """Hermes's copy of each file. It keeps their order, and skips those that it could not handle."""
    if len(files) == len(copies):
        return list(copies)
    matched: list[_Copy | None] = []
    for file in files:
        matched.append(copies.pop(0) if copies and _is_copy(copies[0].path, file) else None)
    return matched


def _is_copy(path: Path, file: Node) -> bool:
    # A file from another organisation comes with its id alone.
    is_stub = file.get("file_access") == "check_file_info"
    return is_stub or path.stat().st_size == file.get("size") or path.name.endswith(f"_{file.get('name')}")


def _suits_providers(image: Path) -> bool:
    if image.stat().st_size > MAX_BYTES:
        return False
    if not HAS_PILLOW:
        return True
    from PIL import Image

    try:
        with Image.open(image, formats=("PNG", "JPEG", "GIF", "WEBP")) as header:
            return max(header.size) <= MAX_SIDE
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def _inlined(path: Path, text: str) -> str:
    """The file's content, if Hermes has put it in `text`."""
    if path.stat().st_size > _MAX_INLINED_BYTES:
        return ""
    content = path.read_bytes().decode(errors="replace")
    # Hermes turns mentions into names afterwards, so only what precedes them is compared.
    return content.rstrip() if f"]:\n{content.partition('<@')[0]}" in text else ""
