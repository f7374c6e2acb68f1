"""Checks an image, and makes it one that model providers accept. One bad image would fail the whole turn."""

import io
import math
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from ..slack.base import SourceError, too_large

if TYPE_CHECKING:
    from PIL.Image import Image

# Older Hermes releases lack Pillow. There an image is checked only by its first and last bytes.
HAS_PILLOW = find_spec("PIL") is not None

MAX_BYTES = 3_750_000
"""5 MB once it is in base64."""
MAX_SIDE = 8_000
MAX_PIXELS = 50_000_000
# Providers shrink an image to about this size, which makes a long screenshot unreadable.
_READABLE_SIDE = 1_600
_STRIP_OVERLAP = 40
_DAMAGED = "the image is damaged"
_TOO_MANY_PIXELS = f"the image has more than {MAX_PIXELS:,} pixels"


class Picture(NamedTuple):
    mime_type: str
    data: bytes
    note: str = ""


def prepare(data: bytes, max_bytes: int, max_strips: int) -> list[Picture]:
    """The image as it is, or shrunk, or cut into strips if it is very long. Raises SourceError."""
    mime_type, max_bytes = _complete_type(data), min(max_bytes, MAX_BYTES)
    if not HAS_PILLOW:
        if len(data) > max_bytes:
            raise too_large(max_bytes)
        return [Picture(mime_type, data)]
    image, is_animated = _decode(data)
    short, long = sorted(image.size)
    is_very_long = long > max(3 * short, 2.5 * _READABLE_SIDE)
    if not (is_very_long or is_animated or long > MAX_SIDE or len(data) > max_bytes):
        return [Picture(mime_type, data)]
    strips = list(_strips(image, max_strips)) if is_very_long else [image]
    notes = [f"part {n} of {len(strips)}" for n in range(1, len(strips) + 1)] if len(strips) > 1 else [""]
    return [
        Picture(*_encode(strip, max_bytes), note or ("first frame" if is_animated else ""))
        for strip, note in zip(strips, notes, strict=True)
    ]


def _complete_type(data: bytes) -> str:
    if data.startswith(b"\x89PNG\r\n\x1a\n"):
        kind, is_complete = "png", b"IEND" in data
    elif data.startswith(b"\xff\xd8\xff"):
        kind, is_complete = "jpeg", data.rfind(b"\xff\xd9") > data.find(b"\xff\xda")
    elif data.startswith(b"GIF8"):
        kind, is_complete = "gif", b"\0;" in data[-64:]
    elif data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        kind, is_complete = "webp", len(data) >= int.from_bytes(data[4:8], "little") + 8
    else:
        raise SourceError("it is not a PNG, JPEG, GIF or WebP image")
    if not is_complete:
        raise SourceError(_DAMAGED)
    return f"image/{kind}"


def _decode(data: bytes) -> "tuple[Image, bool]":
    """The first frame, upright, and whether there are more."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(data)) as header:
            if header.width * header.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            header.verify()
        image = Image.open(io.BytesIO(data))
        is_animated = getattr(image, "is_animated", False) and image.format != "MPO"
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
    except Image.DecompressionBombError:
        raise SourceError(_TOO_MANY_PIXELS) from None
    except Exception:
        # Pillow's decoders raise many kinds of error on bad data.
        raise SourceError(_DAMAGED) from None
    return image, is_animated


def _strips(image: "Image", max_strips: int) -> "Iterator[Image]":
    """They overlap a little, so that no line of text is only ever seen cut in half."""
    width, height = image.size
    long = max(width, height)
    step = math.ceil(long / min(math.ceil(long / max(_READABLE_SIDE, min(width, height))), max_strips))
    for start in range(0, long, step):
        end = min(start + step + _STRIP_OVERLAP, long)
        yield image.crop((0, start, width, end) if height > width else (start, 0, end, height))


def _encode(image: "Image", max_bytes: int) -> tuple[str, bytes]:
    """As PNG, which keeps text sharp. If that is too large, as JPEG at ever smaller sizes."""
    from PIL import Image

    # JPEG has no transparency, and dark text on a clear ground would turn black on black.
    flat = Image.new("RGB", image.size, "white")
    flat.paste(clear := image.convert("RGBA"), mask=clear)
    side, kind = min(max(flat.size), MAX_SIDE), "png"
    while side > 0:
        flat.thumbnail((side, side), Image.Resampling.LANCZOS)
        flat.save(buffer := io.BytesIO(), kind, quality=85, compress_level=3)
        if buffer.tell() <= max_bytes:
            return f"image/{kind}", buffer.getvalue()
        side, kind = side if kind == "png" else side * 3 // 4, "jpeg"
    raise too_large(max_bytes)
