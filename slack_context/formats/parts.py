"""Messages and content parts in the shapes of the model providers' APIs."""

import base64
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ..model.files import Media

P = TypeVar("P")
Part = dict[str, Any]
Content = Sequence[str | Media]

# Anthropic's limits on one request, which are the lowest. It refuses requests over 32 MB, to which base64
# swells 24 MB. One chat or result takes at most 20 images, so that a tool's results can follow it.
MAX_IMAGES = 20
MAX_IMAGES_WITH_TOOL = 100
MAX_PAGES = 100
MAX_BYTES = 22_000_000


@dataclass
class Room:
    """Counts the files of one request against the providers' limits."""

    max_images: int = MAX_IMAGES
    images: int = 0
    pages: int = 0
    size: int = 0

    def take(self, file: Media) -> str:
        """Count an image or a PDF. Returns why it does not fit, or ""."""
        if self.images + file.is_image > self.max_images:
            return f"a request can hold {self.max_images} images"
        if self.pages + file.pages > MAX_PAGES:
            in_all = "" if file.pages > MAX_PAGES else " in all"
            return f"it has {file.pages:,} pages, and a request can hold {MAX_PAGES}{in_all}"
        if self.size + len(file.data) > MAX_BYTES:
            return f"a request can hold {MAX_BYTES // 1_000_000} MB of files"
        self.images += file.is_image
        self.pages += file.pages
        self.size += len(file.data)
        return ""


@dataclass(frozen=True)
class Provider(Generic[P]):
    """How one API or framework writes each kind of part. None is for a kind that it cannot carry."""

    text: Callable[[str], P]
    image: Callable[[Media], P] | None = None
    pdf: Callable[[Media], P] | None = None

    def parts(self, contents: Sequence[Content], room: Room | None = None) -> list[list[P]]:
        """The parts of each message in one request. For a file that cannot be sent, a line says so."""
        room = room or Room()
        # The last files claim room first, as they are the newest.
        backwards = [[list(self._write(item, room)) for item in content[::-1]] for content in contents[::-1]]
        return [[part for parts in content[::-1] for part in parts] for content in backwards[::-1]]

    def _write(self, item: str | Media, room: Room) -> Iterator[P]:
        if isinstance(item, str):
            yield from [self.text(item)] if item else []
            return
        name, write = item.label or item.name, self.image if item.is_image else self.pdf
        if not (item.is_image or item.pages):
            problem = "" if item.is_text else item.problem or "only images and PDFs can be"
        elif write is None:
            problem = "this tool's results cannot hold such a file"
        elif not (problem := room.take(item)):
            yield self.text(f"[{'image' if item.is_image else 'PDF'}: {name}]")
            yield write(item)
        if problem:
            fate = "was sent to you only as text" if item.is_text else "could not be sent to you"
            yield self.text(f"[{name} {fate}: {problem}]")


def encoded(media: Media) -> str:
    return base64.b64encode(media.data).decode()


def data_url(media: Media) -> str:
    return f"data:{media.mime_type};base64,{encoded(media)}"


def pdf_name(media: Media) -> str:
    """The name with the ending that OpenAI goes by."""
    return media.name if media.name.endswith(".pdf") else f"{media.name}.pdf"


def text_part(text: str) -> Part:
    return {"type": "text", "text": text}


def _source(media: Media) -> Part:
    return {"type": "base64", "media_type": media.mime_type, "data": encoded(media)}


def _file(media: Media) -> Part:
    return {"filename": pdf_name(media), "file_data": data_url(media)}


ANTHROPIC = Provider[Part](
    text=text_part,
    image=lambda media: {"type": "image", "source": _source(media)},
    pdf=lambda media: {"type": "document", "source": _source(media)},
)
CHAT_COMPLETIONS = Provider[Part](
    text=text_part,
    image=lambda media: {"type": "image_url", "image_url": {"url": data_url(media)}},
    pdf=lambda media: {"type": "file", "file": _file(media)},
)
RESPONSES = Provider[Part](
    text=lambda text: {"type": "input_text", "text": text},
    image=lambda media: {"type": "input_image", "image_url": data_url(media), "detail": "auto"},
    pdf=lambda media: {"type": "input_file", **_file(media)},
)
