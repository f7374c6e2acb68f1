"""What an image's first and last bytes say. Older Hermes releases lack Pillow, and have only this check."""

import struct
from typing import NamedTuple

from ..slack.base import SourceError

DAMAGED = "the image is damaged"

_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MAX_JPEG_SEGMENTS = 2_000


class Header(NamedTuple):
    mime_type: str
    width: int
    height: int


def header_of(data: bytes) -> Header | None:
    """None unless it is of a type that providers take. Raises SourceError if it was cut short."""
    try:
        if data.startswith(b"\x89PNG\r\n\x1a\n"):
            header, is_whole = Header("image/png", *struct.unpack_from(">II", data, 16)), b"IEND" in data
        elif data.startswith(b"\xff\xd8\xff"):
            header, is_whole = _of_jpeg(data), data.rfind(b"\xff\xd9") > data.find(b"\xff\xda")
        elif data.startswith(b"GIF8"):
            header, is_whole = Header("image/gif", *struct.unpack_from("<HH", data, 6)), b"\0;" in data[-64:]
        elif data[:4] == b"RIFF" and data[8:12] == b"WEBP":
            header, is_whole = _of_webp(data), len(data) >= int.from_bytes(data[4:8], "little") + 8
        else:
            return None
    except (struct.error, ValueError):
        raise SourceError(DAMAGED) from None
    if not is_whole:
        raise SourceError(DAMAGED)
    return header


def _of_jpeg(data: bytes) -> Header:
    position = 2
    for _ in range(_MAX_JPEG_SEGMENTS):
        position = data.index(b"\xff", position)
        marker, length, _, height, width = struct.unpack_from(">BHBHH", data, position + 1)
        if marker in _JPEG_FRAME_MARKERS:
            return Header("image/jpeg", width, height)
        position += 1 if marker == 0xFF else 2 + length
    raise ValueError("no frame")


def _of_webp(data: bytes) -> Header:
    if data[12:16] == b"VP8X":
        width, height = (int.from_bytes(data[start : start + 3], "little") + 1 for start in (24, 27))
    elif data[12:16] == b"VP8L":
        bits = int.from_bytes(data[21:25], "little")
        width, height = (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    else:
        width, height = (side & 0x3FFF for side in struct.unpack_from("<HH", data, 26))
    return Header("image/webp", width, height)
