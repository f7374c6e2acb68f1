"""Checks an image, and makes it one that model providers accept. One bad image would fail the whole turn.

A decoded photo takes 200 MB. So large images are decoded one at a time, and never copied at their full size.
"""

import io
import math
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from ..slack.base import SourceError, too_large
from .image_headers import DAMAGED, Header, header_of
from .workers import Workers

if TYPE_CHECKING:
    from PIL.Image import Image

HAS_PILLOW = find_spec("PIL") is not None

MAX_BYTES = 3_750_000
"""5 MB once it is in base64."""
MAX_SIDE = 2_000
MAX_PIXELS = 50_000_000
"""At 4 bytes each. A format that takes more memory to decode may have fewer."""
MAX_STRIPS = 16

_ORIENTATION = 0x0112
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP")
# Providers shrink an image to about this size, which makes a long screenshot unreadable.
_READABLE_SIDE = 1_600
# A phone's screen is a little less long than this, and stays in one piece.
_LONG_RATIO = 2.25
_STRIP_OVERLAP = 40
_MAX_PIXELS_IN_STRIPS = 16_000_000
_PIXELS_IN_A_BAND = 1_000_000
_LARGE_PIXELS = 6_000_000
_FOR_LARGE, _FOR_SMALL = Workers(1), Workers(1)


class Picture(NamedTuple):
    mime_type: str
    data: bytes
    note: str = ""
    lacks_strips: bool = False
    """True if it would be larger, were more strips allowed."""


async def pictures_of(data: bytes, max_bytes: int, max_strips: int, deadline: float) -> list[Picture]:
    """The image as it is, or shrunk, or cut into strips if it is very long. Raises SourceError."""
    header, max_bytes = header_of(data), min(max_bytes, MAX_BYTES)
    if not HAS_PILLOW:
        return [_unchanged(data, header, max_bytes)]
    workers = _FOR_SMALL if header and header.width * header.height <= _LARGE_PIXELS else _FOR_LARGE
    try:
        result = await workers.run(lambda: _pictures_or_error(data, header, max_bytes, max_strips), deadline)
    except TimeoutError:
        raise SourceError("there was no time to prepare the image", worth_retrying=True) from None
    if isinstance(result, SourceError):
        raise result
    return result


def _unchanged(data: bytes, header: Header | None, max_bytes: int) -> Picture:
    if header is None:
        raise SourceError("it is not a PNG, JPEG, GIF or WebP image")
    if len(data) > max_bytes:
        raise too_large(max_bytes)
    if max(header.width, header.height) > MAX_SIDE:
        raise SourceError(f"it is over {MAX_SIDE:,} pixels a side, and shrinking it needs the package Pillow")
    return Picture(header.mime_type, data)


def _pictures_or_error(
    data: bytes, header: Header | None, max_bytes: int, max_strips: int
) -> list[Picture] | SourceError:
    """An error is returned, because a raised one would keep the decoded image alive in its traceback."""
    from PIL.Image import DecompressionBombError

    try:
        return _pictures(data, header, max_bytes, max_strips)
    except SourceError as error:
        return SourceError(str(error))
    except DecompressionBombError:
        return _too_many_pixels(MAX_PIXELS)
    except MemoryError:
        return SourceError("there was not enough memory to prepare the image", worth_retrying=True)
    except Exception:
        # Pillow's decoders raise many kinds of error on bad data.
        return SourceError(DAMAGED if header else "it is not a PNG, JPEG, GIF, WebP, TIFF or BMP image")


def _pictures(data: bytes, header: Header | None, max_bytes: int, max_strips: int) -> list[Picture]:
    from PIL import Image, ImageOps

    with Image.open(io.BytesIO(data), formats=_FORMATS) as unchecked:
        if unchecked.width * unchecked.height > (limit := _pixel_limit(unchecked)):
            raise _too_many_pixels(limit)
        unchecked.verify()
    source = Image.open(io.BytesIO(data), formats=_FORMATS)
    is_photo = source.format in ("JPEG", "MPO")
    has_more_frames = getattr(source, "is_animated", False) and not is_photo
    strips, scale = _plan(source.size, max_strips)
    lacks_strips = scale < 0.8 * _plan(source.size, MAX_STRIPS)[1]
    size = max(round(source.width * scale), 1), max(round(source.height * scale), 1)
    # This lets a JPEG be decoded at a half, a quarter or an eighth of its size.
    source.draft(None, size)
    source.load()
    if header and (strips, scale) == (1, 1) and not has_more_frames and len(data) <= max_bytes:
        return [Picture(header.mime_type, data)]
    image = _shrunk(source, size)
    image.getexif()[_ORIENTATION] = source.getexif().get(_ORIENTATION, 1)
    first_of = "first page" if source.format == "TIFF" else "first frame"
    source.close()
    ImageOps.exif_transpose(image, in_place=True)
    pictures = []
    for number, strip in enumerate(_strips(image, strips), 1):
        note = f"part {number} of {strips}" if strips > 1 else first_of if has_more_frames else ""
        pictures.append(Picture(*_encoded(strip, max_bytes, is_photo), note, lacks_strips))
    return pictures


def _pixel_limit(image: "Image") -> int:
    """How many pixels of this kind can be decoded in the memory that MAX_PIXELS ordinary ones take."""
    if image.format in ("JPEG", "MPO"):
        if not image.info.get("progressive"):
            return MAX_PIXELS * 3
        # Its decoder holds 2 bytes for each sample of the whole image, and colour may have fewer samples.
        samples: list[int] = [across * down for _, across, down, _ in getattr(image, "layer", ())]
        return MAX_PIXELS * 2 * max(samples) // sum(samples)
    return MAX_PIXELS // {"WEBP": 4, "TIFF": 2}.get(image.format or "", 1)


def _too_many_pixels(limit: int) -> SourceError:
    return SourceError(f"the image has more than {limit:,} pixels")


def _plan(size: tuple[int, int], max_strips: int) -> tuple[int, float]:
    """How many strips an image of this size is cut into, and its scale."""
    short, long = sorted(size)
    if max_strips == 1 or long <= max(_LONG_RATIO * short, MAX_SIDE):
        return 1, min(MAX_SIDE / long, 1)
    room = (MAX_SIDE - _STRIP_OVERLAP) * max_strips
    scale = min(MAX_SIDE / short, room / long, math.sqrt(_MAX_PIXELS_IN_STRIPS / (short * long)), 1)
    return min(math.ceil(long * scale / _READABLE_SIDE), max_strips), scale


def _shrunk(source: "Image", size: tuple[int, int]) -> "Image":
    """In RGB, and made a band of rows at a time, since each step of Pillow's copies what it is given."""
    from PIL import Image

    # JPEG has no transparency, and dark text on a clear ground would turn black on black.
    result = Image.new("RGB", size, "white")
    ratio = source.height / result.height
    rows = max(int(_PIXELS_IN_A_BAND / source.width / ratio), 1)
    for top in range(0, result.height, rows):
        bottom = min(top + rows, result.height)
        band = source.crop((0, round(top * ratio), source.width, round(bottom * ratio)))
        if band.mode.startswith("I"):
            # Converting 16 bits to 8 would clip every tone but the darkest to white.
            band = band.convert("I").point(lambda tone: tone / 257)
        band = band.convert("RGBA" if band.has_transparency_data else "RGB")
        band = band.resize((result.width, bottom - top), Image.Resampling.LANCZOS, reducing_gap=1.5)
        result.paste(band, (0, top), band if band.mode == "RGBA" else None)
    return result


def _strips(image: "Image", count: int) -> "Iterator[Image]":
    """They overlap a little, so that no line of text is only ever seen cut in half."""
    width, height = image.size
    long = max(width, height)
    for number in range(count):
        start, end = long * number // count, min(long * (number + 1) // count + _STRIP_OVERLAP, long)
        yield image.crop((0, start, width, end) if height > width else (start, 0, end, height))


def _encoded(image: "Image", max_bytes: int, is_photo: bool) -> tuple[str, bytes]:
    """As PNG, which keeps text sharp. A photo, or a PNG that is too large, as JPEG at ever smaller sizes."""
    from PIL import Image

    side, kind = max(image.size), "jpeg" if is_photo else "png"
    while side > 0:
        image.thumbnail((side, side), Image.Resampling.LANCZOS)
        image.save(buffer := io.BytesIO(), kind, quality=85, compress_level=3)
        if buffer.tell() <= max_bytes:
            return f"image/{kind}", buffer.getvalue()
        side, kind = side if kind == "png" else side * 3 // 4, "jpeg"
    raise too_large(max_bytes)
