"""Downloads a file, and makes of it what a model can use: pictures, text, or both."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace

from ..formats.mentions import with_id
from ..payload import Node, string
from ..render.canvas import canvas_text, mentions_in
from ..render.files import email_body, email_text, file_kind, transcript_preview
from ..settings import Settings
from ..slack.base import SIGN_IN, ByteAllowance, SourceError, too_large
from ..slack.downloads import Downloader, OverAllowance
from . import documents
from .documents import Converter, Document
from .images import Picture, pictures_of
from .pdfs import Pages, pages_of
from .text import Text, decoded, spoken_words
from .wanted import WantedFile
from .workers import Seats

_WEB_PAGE = re.compile(rb"\s*<(?:!doctype html|html)", re.IGNORECASE)
_SIGN_IN_FORM = re.compile(rb"signin_form|data-qa=\"signin|<title>[^<]{0,80}(?:sign|log) ?in", re.IGNORECASE)
# A control byte near the start, unless the file is marked as UTF-16 or UTF-32.
_BINARY = re.compile(rb"(?!\xff\xfe|\xfe\xff|\0\0\xfe\xff)[^\0-\x08]{0,1000}+[\0-\x08]")
# A turn waits this long for one file. The tool, asked for that file alone, waits until its deadline.
_SECONDS_BEFORE_THUMBNAIL, _SECONDS_TO_CONVERT = 4, 5
_MAX_HTML_AS_TABLE = 1_000_000
_LARGE_IMAGE_BYTES = 2_000_000
# A large image is held in memory from its download until its turn to be decoded.
_LARGE_IMAGES = Seats(3)


@dataclass(frozen=True)
class Opened:
    """What was made of one file."""

    pictures: Sequence[Picture] = ()
    data: bytes | None = None
    """The file itself or its transcript. None for an image, of which only the pictures are kept."""
    mime_type: str = ""
    text: Text = field(default_factory=Text)
    pages: Pages = field(default_factory=Pages)
    downloaded: int = 0
    """How many bytes it took."""
    paths: dict[Hashable, str] = field(default_factory=dict)
    """Where `save` has put it."""

    @property
    def size(self) -> int:
        text = self.text.content.text if self.text.content else ""
        return len(self.data or b"") + sum(len(picture.data) for picture in self.pictures) + len(text)


def may_pass(error: SourceError) -> bool:
    """True if asking for the file alone may succeed."""
    return error.worth_retrying or isinstance(error, OverAllowance)


@dataclass(frozen=True)
class Opener:
    """Opens files whose records are whole, and have passed the access check. Raises SourceError."""

    downloader: Downloader
    settings: Settings
    converter: Converter
    names: Callable[[list[str]], Awaitable[dict[str, str]]]
    allowance: ByteAllowance
    deadline: float

    async def open(self, file: WantedFile, max_strips: int) -> Opened:
        kind = file_kind(file.record)
        if file.is_clip:
            return await self._transcript(file)
        if kind == "email":
            return await self._email(file)
        if kind == "canvas":
            return await self._canvas(file)
        if file.is_drawing:
            return await self._drawing(file)
        return await (self._image(file, max_strips) if file.is_image else self._document(file))

    async def download(self, file: WantedFile) -> bytes:
        return await self._get(file, file.address, file.record.get("size"), self.deadline)

    async def _get(self, file: WantedFile, url: str, size: object, deadline: float) -> bytes:
        limit = self.settings.max_file_bytes
        if isinstance(size, int) and size > limit:
            raise too_large(limit)
        if not url:
            raise SourceError("Slack gives no address for it")
        data = await self.downloader.get(
            url, private=not file.is_graph, limit=limit, allowance=self.allowance, deadline=deadline
        )
        if not file.is_graph and len(data) != size and _is_sign_in_page(file.record, data):
            raise SourceError(SIGN_IN, worth_retrying=True)
        return data

    def _sooner(self, file: WantedFile, seconds: float) -> float:
        now = asyncio.get_running_loop().time()
        return self.deadline if file.is_for_tool else min(self.deadline, now + seconds)

    async def _image(self, file: WantedFile, max_strips: int) -> Opened:
        if not file.thumbnail:
            return await self._original(file, max_strips, self.deadline)
        if not file.is_decodable:
            return await self._thumbnail(file)
        try:
            # The thumbnail needs some of the time too.
            deadline = min(
                self._sooner(file, _SECONDS_BEFORE_THUMBNAIL), self.deadline - self.settings.timeout / 8
            )
            return await self._original(file, max_strips, deadline)
        except SourceError as error:
            caveat = Text(None, f"only its thumbnail is attached: {error}", is_fetchable=may_pass(error))
        return replace(await self._thumbnail(file), text=caveat)

    async def _original(self, file: WantedFile, max_strips: int, deadline: float) -> Opened:
        size = file.record.get("size")
        is_large = isinstance(size, int) and _LARGE_IMAGE_BYTES < size <= self.settings.max_file_bytes
        async with _LARGE_IMAGES.taken(deadline, is_needed=is_large):
            data = await self._get(file, file.address, size, deadline)
            try:
                pictures = await pictures_of(data, self.settings.max_image_bytes, max_strips, deadline)
            finally:
                # An error's traceback would keep the bytes alive.
                downloaded, data = len(data), b""
        is_shrunk = pictures[0].lacks_strips
        caveat = Text(None, "it was shrunk, to leave room for other images", True) if is_shrunk else Text()
        return Opened(pictures, text=caveat, downloaded=downloaded)

    async def _thumbnail(self, file: WantedFile) -> Opened:
        data = await self._get(file, file.thumbnail, None, self.deadline)
        pictures = await pictures_of(data, self.settings.max_image_bytes, 1, self.deadline)
        return Opened([picture._replace(note="thumbnail") for picture in pictures], downloaded=len(data))

    async def _drawing(self, file: WantedFile) -> Opened:
        """An SVG's source, and Slack's picture of it. Either will do alone."""
        source, picture = await asyncio.gather(
            self._document(file), self._thumbnail(file), return_exceptions=True
        )
        if isinstance(source, Opened):
            return replace(source, pictures=picture.pictures) if isinstance(picture, Opened) else source
        if isinstance(source, SourceError) and isinstance(picture, Opened):
            return replace(picture, text=Text.unread(str(source), is_fetchable=may_pass(source)))
        raise source

    async def _document(self, file: WantedFile) -> Opened:
        data = await self.download(file)
        opened = Opened((), data, _type_of_document(file.record), downloaded=len(data))
        if file_kind(file.record) == "post":
            return opened
        document = await asyncio.to_thread(Document.of, data, file.ending)
        if document is None:
            pages = Pages(problem="it is damaged, or is no PDF") if file.ending == "pdf" else Pages()
            return replace(opened, text=await asyncio.to_thread(_plain_text, file, data), pages=pages)
        converting = document.text(self.converter, self._sooner(file, _SECONDS_TO_CONVERT))
        if document.ending != "pdf":
            return replace(opened, text=await converting)
        text, pages = await asyncio.gather(converting, pages_of(data, self.deadline))
        return replace(opened, mime_type="application/pdf", text=text, pages=pages)

    async def _canvas(self, file: WantedFile) -> Opened:
        data = await self.download(file)
        page = data.decode(errors="replace")
        names = await self.names(mentions_in(page))

        def mention(sigil: str, slack_id: str) -> str:
            return with_id(sigil, slack_id, names.get(slack_id, slack_id))

        text = await asyncio.to_thread(lambda: Text.of(canvas_text(page, mention, file.id)))
        return Opened((), data, _type_of_document(file.record), text, downloaded=len(data))

    async def _email(self, file: WantedFile) -> Opened:
        record, data = file.record, b""
        if not email_body(record):
            data = await self.download(file)
            record = record | {"simplified_html": data.decode(errors="replace")}
        return _as_text(await asyncio.to_thread(lambda: Text.of(email_text(record))), len(data))

    async def _transcript(self, file: WantedFile) -> Opened:
        start, has_more = transcript_preview(file.record)
        if start and not has_more and not file.address:
            return _as_text(Text.of(start), 0)
        try:
            if not file.address:
                missing = "Slack gives no more" if start else "Slack has no transcript of it"
                raise SourceError(f"{missing}, and audio and video are not downloaded")
            data = await self._get(file, file.address, None, self.deadline)
            text = await asyncio.to_thread(lambda: Text.of(spoken_words(data.decode(errors="replace"))))
            if not text.content:
                raise SourceError("its transcript holds no words")
            return _as_text(text, len(data))
        except SourceError as error:
            if not start:
                raise
            caveat = f"this is only the start of its transcript: {error}" if has_more else ""
            return _as_text(Text.of(start, caveat, is_fetchable=may_pass(error)), 0)


def _as_text(text: Text, downloaded: int) -> Opened:
    data = text.content.text.encode() if text.content else b""
    return Opened((), data, "text/plain", text, downloaded=downloaded)


def _plain_text(file: WantedFile, data: bytes) -> Text:
    is_called_text = string(file.record.get("mimetype")).startswith("text/") or file.ending in ("log", "txt")
    looks_binary = bool(_BINARY.match(data))
    text = decoded(data) if is_called_text or not looks_binary else Text()
    if not text.content:
        return _why_no_text(file, data, is_text=is_called_text and not looks_binary)
    # Many programs save a report as a table in HTML, and name it .xls.
    is_report = file.ending in documents.ENDINGS and len(data) < _MAX_HTML_AS_TABLE
    if is_report and re.search("<table", text.content.text, re.IGNORECASE):
        return Text.of(canvas_text(text.content.text) or text.content.text, text.caveat)
    return text


def _why_no_text(file: WantedFile, data: bytes, *, is_text: bool) -> Text:
    """A note, unless nobody would expect to read this file, as with a zip."""
    if not data.strip():
        return Text(None, "it is empty")
    if file.ending in documents.ENDINGS:
        return Text.unread(documents.WRONG_TYPE)
    if file_kind(file.record) == "image":
        return Text(None, "models do not take this type of image, and Slack has made no thumbnail of it")
    return Text.unread("its encoding was not recognised") if is_text else Text()


def _type_of_document(record: Node) -> str:
    """Only what was checked as an image may pass for one."""
    declared = string(record.get("mimetype"))
    return declared if "/" in declared and "image/" not in declared else "application/octet-stream"


def _is_sign_in_page(record: Node, data: bytes) -> bool:
    """Without access, Slack answers 200 with a web page. Ask only if `data` is not of the stated size."""
    may_be_a_page = record.get("mimetype") == "text/html" or file_kind(record) in ("canvas", "email")
    return bool(_WEB_PAGE.match(data) and (not may_be_a_page or _SIGN_IN_FORM.search(data)))
