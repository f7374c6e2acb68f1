"""Fetches one read's files. One that fails keeps its reason, and costs no other."""

import asyncio
import logging
import os
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

from charset_normalizer import from_bytes

from ..access import GuardedSource
from ..formats.excerpts import Excerptable
from ..formats.quoting import clean
from ..model import Media
from ..payload import Node, mapping, parse_ts, string
from ..render.canvas import canvas_text
from ..render.files import file_kind
from ..select.fingerprint import fingerprint
from ..settings import Settings
from ..slack.base import SIGN_IN, ByteAllowance, Source, SourceError, too_large
from . import images
from .cache import Download, FileCache
from .documents import Converter, default_converter
from .pdfs import page_count
from .saving import Save, path_from
from .wanted import FileOutcome, WantedFile

log = logging.getLogger("slack_context")

# Past 20 images in a request, providers refuse the larger ones.
_MAX_PICTURES = 16
# Each has a line in the text, which must fit the budget.
_ROOM_FOR_A_PICTURE = 500
_TEXT_TYPES = ("text/", "application/json", "application/xml", "application/x-yaml", "application/x-ndjson")
_TEXT_ENDINGS = (".log", ".txt", ".md", ".json", ".yaml", ".yml", ".csv", ".diff", ".patch")
_WEB_PAGE = re.compile(rb"\s*<(?:!doctype html|html)", re.IGNORECASE)
_SIGN_IN_FORM = re.compile(rb"signin_form|data-qa=\"signin|<title>[^<]{0,80}(?:sign|log) ?in", re.IGNORECASE)
_UNSAFE_IN_NAME = re.compile(r"[^\w.-]+")


class FileFetcher:
    def __init__(
        self,
        source: Source,
        guarded: GuardedSource,
        settings: Settings,
        save: Save | None,
        cache: FileCache,
        allowance: ByteAllowance,
        deadline: float,
        converter: Converter | None = None,
    ) -> None:
        self._converter = converter or default_converter()
        self._source, self._guarded, self._settings = source, guarded, settings
        self._save, self._cache, self._allowance, self._deadline = save, cache, allowance, deadline

    async def fetch(self, files: Sequence[WantedFile]) -> list[FileOutcome]:
        pictures = min(_MAX_PICTURES, self._settings.max_chars // _ROOM_FOR_A_PICTURE)
        max_strips = max(pictures // max(sum(file.is_image for file in files), 1), 1)
        try:
            return _with_unique_labels(await asyncio.gather(*(self._outcome(f, max_strips) for f in files)))
        finally:
            self._cache.trim()

    async def _outcome(self, wanted: WantedFile, max_strips: int) -> FileOutcome:
        try:
            file = await self._with_full_record(wanted)
            # A file that was asked for by its id alone has no name until now.
            name = file.name if wanted.name == wanted.id else wanted.name
            if file.is_image:
                download, pictures = await self._pictures(file, max_strips)
                content, media = None, [_media(picture, file, name) for picture in pictures]
            else:
                download = await self._download(file, _address(file), file.record.get("size"))
                download.document = download.document or await asyncio.to_thread(
                    lambda: (_content(file.record, download.data), page_count(download.data))
                )
                content, pages = download.document
                mime_type = "application/pdf" if pages else _document_type(file.record)
                item = _media(images.Picture(mime_type, download.data), file, name)
                media = [replace(item, is_text=content is not None, pages=pages)]
            return FileOutcome(wanted, name, tuple([await self._saved(m, download) for m in media]), content)
        except SourceError as error:
            log.warning("File %s was not attached: %s", wanted.key, error)
            return FileOutcome(wanted, wanted.name, problem=str(error), worth_retrying=error.worth_retrying)

    async def _with_full_record(self, file: WantedFile) -> WantedFile:
        """The poster wrote a named file's record, so its address is taken from Slack's own."""
        if file.is_graph or (_address(file) and not file.needs_access_check):
            return file
        if not file.id:
            raise SourceError("it is not hosted by Slack")
        if file.needs_access_check:
            record = await self._guarded.file_record(
                file.id, self._deadline, None if file.is_asked_for else file.message
            )
        else:
            # Slack Connect uploads come as an id alone.
            record = await self._source.file_record(file.id, self._deadline)
        return replace(file, record=record)

    async def _pictures(self, file: WantedFile, max_strips: int) -> tuple[Download, list[images.Picture]]:
        async def from_address(url: str, size: object) -> tuple[Download, list[images.Picture]]:
            download = await self._download(file, url, size)
            if max_strips not in download.prepared:
                download.prepared[max_strips] = await asyncio.to_thread(
                    images.prepare, download.data, self._settings.max_image_bytes, max_strips
                )
            return download, download.prepared[max_strips]

        if file.is_graph or file.has_vision_type:
            try:
                return await from_address(_address(file), file.record.get("size"))
            except SourceError as error:
                if error.worth_retrying or not file.thumbnail:
                    raise
        download, pictures = await from_address(file.thumbnail, None)
        return download, [picture._replace(note="thumbnail") for picture in pictures]

    async def _download(self, file: WantedFile, url: str, size: object) -> Download:
        limit = self._settings.max_file_bytes
        if isinstance(size, int) and size > limit:
            raise too_large(limit)
        if not url:
            raise SourceError("Slack gives no address for it")
        version = _version(file)
        if version and (download := self._cache.get((url, version))):
            self._allowance.left -= len(download.data)
            return download
        data = await self._source.download(
            url, private=not file.is_graph, limit=limit, allowance=self._allowance, deadline=self._deadline
        )
        if not file.is_graph and _is_sign_in_page(file.record, data):
            raise SourceError(SIGN_IN, worth_retrying=True)
        download = Download(data)
        if version:
            self._cache.put((url, version), download)
        return download

    async def _saved(self, media: Media, download: Download) -> Media:
        """A file that is still where it was saved keeps its path, so that the text stays the same."""
        if not self._save:
            return media
        key = (media.message_ts, media.name, len(media.data))
        try:
            if key not in download.paths or not os.path.isfile(download.paths[key]):  # noqa: PTH113
                download.paths[key] = await path_from(self._save, media)
            return replace(media, path=download.paths[key])
        except Exception as error:
            raise SourceError(
                f"it could not be saved ({type(error).__name__})", worth_retrying=True
            ) from None


def _media(picture: images.Picture, file: WantedFile, label: str) -> Media:
    name = _UNSAFE_IN_NAME.sub("_", string(file.record.get("name")) or label)[-60:].strip("._") or "file"
    if picture.note:
        label = f"{label} ({picture.note})"
        name = f"{picture.note.replace(' ', '-')}-{name}"
    return Media(name, picture.mime_type, picture.data, string(file.message.get("ts")), label=label)


def _version(file: WantedFile) -> Hashable:
    """What changes when the content at a file's address does. None if nothing would show it."""
    if file.is_graph:
        # An alert redraws its graph at one address, for each new post and each edit.
        return file.key, fingerprint(file.message), string(mapping(file.message.get("edited")).get("ts"))
    if file_kind(file.record) in ("canvas", "list"):
        return None
    return file.key, *(string(file.record.get(key)) for key in ("size", "updated", "preview"))


def _with_unique_labels(outcomes: Sequence[FileOutcome]) -> list[FileOutcome]:
    """Oldest first. The second `image.png` becomes `image.png #2`."""
    uses: Counter[str] = Counter()

    def labelled(media: Media) -> Media:
        uses[media.label] += 1
        return replace(media, label=f"{media.label} #{uses[media.label]}") if uses[media.label] > 1 else media

    in_order = sorted(outcomes, key=lambda outcome: parse_ts(outcome.wanted.message.get("ts")))
    return [replace(outcome, media=tuple(map(labelled, outcome.media))) for outcome in in_order]


def _address(file: WantedFile) -> str:
    keys = (
        ("image_url",) if file.is_graph else ("list_csv_download_url", "url_private_download", "url_private")
    )
    return next(filter(None, (string(file.record.get(key)) for key in keys)), "")


def _document_type(record: Node) -> str:
    """Only what was checked as an image may pass for one."""
    declared = string(record.get("mimetype"))
    return declared if "/" in declared and "image/" not in declared else "application/octet-stream"


def _content(record: Node, data: bytes) -> Excerptable | None:
    """The text of a snippet, log or canvas."""
    kind, name = file_kind(record), string(record.get("name")).lower()
    is_text = string(record.get("mimetype")).startswith(_TEXT_TYPES) or name.endswith(_TEXT_ENDINGS)
    if kind == "post" or not (is_text or kind in ("snippet", "canvas", "list")):
        return None
    text = _decode(data)
    text = clean(canvas_text(text) if kind == "canvas" else text).strip("\n")
    return Excerptable.of_log(text) if text else None


def _decode(data: bytes) -> str:
    """charset-normalizer alone takes UTF-8 for Cyrillic if it has many symbols, or one stray byte."""
    text = data.decode(errors="replace")
    bad = text.count("\ufffd")
    good = len(text) - len(text.encode("ascii", "ignore")) - bad
    return text if bad <= max(good, len(text) // 1000) else str(from_bytes(data).best() or "")


def _is_sign_in_page(record: Node, data: bytes) -> bool:
    """Without access, Slack answers 200 with a web page in place of the file."""
    if not _WEB_PAGE.match(data):
        return False
    mime_type = string(record.get("mimetype"))
    if mime_type == "text/html" or file_kind(record) == "canvas":
        return record.get("size") != len(data) and bool(_SIGN_IN_FORM.search(data))
    # A log may well hold an error page, and is then as long as its record says.
    return not (mime_type.startswith("text/") and record.get("size") == len(data))
