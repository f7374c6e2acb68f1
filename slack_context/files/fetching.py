"""Fetches one read's files, after checking access. One that fails keeps its reason, and costs no other."""

import asyncio
import contextlib
import logging
import os
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from ..access import GuardedSource
from ..model.files import Media
from ..payload import Node, items, mapping, parse_ts, string
from ..render.canvas import pictures_in
from ..render.files import email_attachments, file_kind
from ..select.fingerprint import fingerprint
from ..settings import Settings
from ..slack.base import ByteAllowance, SourceError
from ..slack.live import SlackSource
from .cache import FileCache
from .documents import Converter, default_converter
from .images import MAX_STRIPS
from .opening import Opened, Opener, may_pass
from .saving import Save, path_from
from .wanted import FileOutcome, WantedFile, apply_limits

log = logging.getLogger("slack_context")

# Each has a line in the text, which must fit the budget.
_ROOM_FOR_A_PICTURE = 500
_UNSAFE_IN_NAME = re.compile(r"[^\w.-]+")


class FileFetcher:
    def __init__(
        self,
        source: SlackSource,
        guarded: GuardedSource,
        settings: Settings,
        save: Save | None,
        cache: FileCache,
        allowance: ByteAllowance,
        deadline: float,
        converter: Converter | None = None,
    ) -> None:
        self._source, self._guarded, self._settings = source, guarded, settings
        self._save, self._cache, self._allowance, self._deadline = save, cache, allowance, deadline
        self._opener = Opener(
            source.downloader,
            settings,
            converter or default_converter(),
            lambda ids: guarded.names(ids, deadline),
            allowance,
            deadline,
        )

    async def fetch(self, files: Sequence[WantedFile]) -> list[FileOutcome]:
        """`files` are within the limits. What is left of those goes to the attachments that come to light."""
        try:
            outcomes = await self._outcomes(files)
            found = [file for outcome in outcomes for file in outcome.attachments]
            allowed, refused = apply_limits([*files, *found], (), self._settings)
            outcomes += await self._outcomes(allowed[len(files) :])
            return _with_unique_labels(outcomes + refused)
        finally:
            self._cache.trim()

    async def _outcomes(self, files: Sequence[WantedFile]) -> list[FileOutcome]:
        pictures = min(MAX_STRIPS, self._settings.max_chars // _ROOM_FOR_A_PICTURE)
        max_strips = max(pictures // max(sum(file.is_image for file in files), 1), 1)
        return await asyncio.gather(*(self._outcome(file, max_strips) for file in files))

    async def _outcome(self, wanted: WantedFile, max_strips: int) -> FileOutcome:
        name = wanted.name
        try:
            file = await self._with_full_record(wanted)
            # A file that was known by its id alone has no name until now.
            name = file.name if name == wanted.id else name
            opened = await self._opened(file, max_strips)
            media = [await self._saved(item, opened) for item in _media(opened, file, name, wanted.id)]
        except SourceError as error:
            failure = error
        except MemoryError:
            failure = SourceError("there was not enough memory to open it", worth_retrying=True)
        except Exception as error:
            # Its message could hold some of the file.
            failure = SourceError(f"opening it failed ({type(error).__name__})")
        else:
            text = opened.text
            return FileOutcome(
                wanted,
                name,
                tuple(media),
                text.content,
                caveat=text.caveat,
                is_fetchable=text.is_fetchable,
                attachments=replace(file, needs_access_check=False).attachments(),
            )
        log.warning("File %s was not attached: %s", wanted.key, failure)
        return FileOutcome(
            wanted,
            name,
            problem=str(failure),
            worth_retrying=failure.worth_retrying,
            is_fetchable=may_pass(failure),
        )

    async def _with_full_record(self, file: WantedFile) -> WantedFile:
        """The poster wrote a named file's record, so its address is taken from Slack's own."""
        if file.is_graph or (file.address and not file.needs_access_check):
            return file
        file_id, _, part = file.id.partition("/")
        if not file_id:
            raise SourceError("it is not hosted by Slack")
        if file.needs_access_check:
            named_by = None if file.is_asked_for else file.message
            record = await self._guarded.file_record(file_id, self._deadline, named_by)
        else:
            # Slack Connect uploads come as an id alone.
            record = await self._source.file_record(file_id, self._deadline)
        whole = replace(file, record=record)
        if not part:
            return whole
        if part.startswith("F"):
            return replace(file, record=await self._picture_of_canvas(whole, part))
        for attachment in email_attachments(record):
            if attachment["id"] == file.id:
                return replace(file, record=attachment)
        raise SourceError("that file has no such attachment")

    async def _picture_of_canvas(self, canvas: WantedFile, picture_id: str) -> Node:
        """A pasted picture is shared in no conversation, so it is read on the strength of its canvas.

        The canvas must show it, and one of its authors must own it. Any other file is checked by itself.
        """
        # An uploader can choose a file's type, but not its mode.
        if file_kind({"mode": canvas.record.get("mode")}) == "canvas":
            page = (await self._opener.download(canvas)).decode(errors="replace")
            if picture_id in await asyncio.to_thread(pictures_in, page):
                with contextlib.suppress(SourceError):
                    picture = await self._source.file_record(picture_id, self._deadline)
                    if _belongs_to(canvas.record, picture):
                        return picture
        return await self._guarded.file_record(picture_id, self._deadline, None)

    async def _opened(self, file: WantedFile, max_strips: int) -> Opened:
        key = _version(file)
        opened = self._cache.get(key) if key else None
        if (
            opened
            and len(opened.pictures) <= max_strips
            and not (opened.text.is_fetchable and file.is_for_tool)
        ):
            self._allowance.left -= opened.downloaded
            return opened
        opened = await self._opener.open(file, max_strips)
        if key:
            self._cache.put(key, opened)
        return opened

    async def _saved(self, media: Media, opened: Opened) -> Media:
        """A file that is still where it was saved keeps its path, so that the text stays the same."""
        if not self._save:
            return media
        key = (media.message_ts, media.name, len(media.data))
        try:
            if key not in opened.paths or not os.path.isfile(opened.paths[key]):  # noqa: PTH113
                opened.paths[key] = await path_from(self._save, media)
            return replace(media, path=opened.paths[key])
        except Exception as error:
            raise SourceError(
                f"it could not be saved ({type(error).__name__})", worth_retrying=True
            ) from None


def _belongs_to(canvas: Node, picture: Node) -> bool:
    """True for an image of one of the canvas's authors that is shared nowhere else."""
    shares = [channel for group in mapping(picture.get("shares")).values() for channel in mapping(group)]
    shares += [channel for key in ("channels", "groups", "ims") for channel in items(picture.get(key))]
    # A canvas's comments are in a conversation whose id is the canvas's own, with a C for its F.
    is_unshared = all(channel == "C" + string(canvas.get("id"))[1:] for channel in shares)
    owner = string(picture.get("user"))
    is_by_author = bool(owner) and owner in [canvas.get("user"), *items(canvas.get("editors"))]
    return is_unshared and is_by_author and file_kind(picture) == "image"


def _media(opened: Opened, file: WantedFile, label: str, file_id: str) -> Iterator[Media]:
    """Its pictures, and last the file itself, which its text follows."""
    name = _UNSAFE_IN_NAME.sub("_", string(file.record.get("name")) or label)[-60:].strip("._") or "file"
    whole = Media(name, opened.mime_type, b"", string(file.message.get("ts")), label=label, file_id=file_id)
    for picture in opened.pictures:
        media = replace(whole, mime_type=picture.mime_type, data=picture.data)
        if note := picture.note:
            media = replace(media, name=f"{note.replace(' ', '-')}-{name}", label=f"{label} ({note})")
        yield media
    if opened.data is None:
        return
    if file.is_clip:
        whole = replace(whole, name=f"{name}.txt", label=f"{label} (transcript)")
    yield replace(
        whole,
        data=opened.data,
        is_text=opened.text.content is not None,
        pages=opened.pages.count,
        problem=opened.pages.problem,
    )


def _version(file: WantedFile) -> Hashable:
    """A key that changes when the file's content does. None if nothing would show a change."""
    if file.is_graph:
        # An alert redraws its graph at one address, for each new post and each edit.
        return file.key, fingerprint(file.message), string(mapping(file.message.get("edited")).get("ts"))
    # A canvas's text also depends on which names its reader may see.
    if file_kind(file.record) in ("canvas", "list"):
        return None
    return file.key, file.address, *(string(file.record.get(key)) for key in ("size", "updated", "preview"))


def _with_unique_labels(outcomes: Sequence[FileOutcome]) -> list[FileOutcome]:
    """Oldest first. The second `image.png` becomes `image.png #2`."""
    uses: Counter[str] = Counter()

    def labelled(media: Media) -> Media:
        uses[media.label] += 1
        return replace(media, label=f"{media.label} #{uses[media.label]}") if uses[media.label] > 1 else media

    in_order = sorted(outcomes, key=lambda outcome: parse_ts(outcome.wanted.message.get("ts")))
    return [replace(outcome, media=tuple(map(labelled, outcome.media))) for outcome in in_order]
