"""Which files to fetch, and what became of each."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace

from ..formats.excerpts import Excerptable
from ..formats.quoting import label
from ..model.files import Media, ThreadFile
from ..model.refs import Ref
from ..payload import Node, digest, nodes, string
from ..render.files import CLIPS, email_attachments, email_body, file_kind, file_label, transcript_preview
from ..settings import Settings

_DECODABLE = frozenset("png jpeg jpg gif webp tif tiff bmp x-ms-bmp *".split())
_ENDING_OF_TYPE = {"application/pdf": "pdf", "image/svg+xml": "svg"}
_ADDRESS_KEYS = ("list_csv_download_url", "url_private_download", "url_private")
# Beyond its name and path, a file's line takes about this much.
_FILE_LINE = 60


@dataclass(frozen=True)
class WantedFile:
    record: Node
    message: Node
    needs_access_check: bool = False
    """True unless it was uploaded with the message. A poster can name any file, so access must be checked."""
    skip_download: bool = False
    """True if the agent is only told how to fetch it."""
    skips_limit: bool = False
    is_asked_for: bool = False
    """True if a link or the tool named it, and no post."""

    @classmethod
    def asked_for(cls, file_id: str, message_ts: str = "") -> "WantedFile":
        return cls({"id": file_id}, {"ts": message_ts}, needs_access_check=True, is_asked_for=True)

    @property
    def is_for_tool(self) -> bool:
        """True if the tool was asked for this file alone."""
        return self.is_asked_for and not self.message.get("ts")

    @property
    def id(self) -> str:
        linked = Ref.parse(string(self.record.get("url_private"))) or Ref()
        return label(string(self.record.get("id")), 40) or linked.file

    @property
    def key(self) -> str:
        # Alerts redraw their graph at one address, so each message's copy is a file of its own.
        address = self.record.get("image_url") or self.record.get("url_private")
        return self.id or digest(f"{self.message.get('ts')}{address}")

    @property
    def name(self) -> str:
        return label(file_label(self.record))

    @property
    def is_graph(self) -> bool:
        return "image_url" in self.record and "id" not in self.record

    @property
    def is_clip(self) -> bool:
        return file_kind(self.record) in CLIPS

    @property
    def address(self) -> str:
        """Where it is downloaded from. Of audio and video, only the transcript ever is."""
        keys = ("image_url",) if self.is_graph else ("vtt",) if self.is_clip else _ADDRESS_KEYS
        return next(filter(None, (string(self.record.get(key)) for key in keys)), "")

    @property
    def ending(self) -> str:
        """Such as "pdf": that of its name, or else that of the type which Slack gave it."""
        _, has_ending, ending = string(self.record.get("name")).lower().rpartition(".")
        by_type = _ENDING_OF_TYPE.get(string(self.record.get("mimetype")))
        return by_type or (ending if has_ending else string(self.record.get("filetype")))

    @property
    def is_decodable(self) -> bool:
        """True for an image that Pillow reads. Mail and upload scripts often give one no telling type."""
        family, _, subtype = string(self.record.get("mimetype")).partition("/")
        if subtype == "octet-stream":
            return self.ending in _DECODABLE
        return self.is_graph or (family == "image" and subtype in _DECODABLE)

    @property
    def is_drawing(self) -> bool:
        """True for an SVG of which Slack has made a picture."""
        return self.ending == "svg" and bool(self.thumbnail)

    @property
    def thumbnail(self) -> str:
        sizes = (1024, 960, 800, 720, 480, 360)
        return next(filter(None, (string(self.record.get(f"thumb_{size}")) for size in sizes)), "")

    @property
    def is_image(self) -> bool:
        return self.is_decodable or (bool(self.thumbnail) and self._is_called_image)

    @property
    def _is_called_image(self) -> bool:
        return file_kind(self.record) == "image" or self.ending in ("heic", "heif", "svg")

    @property
    def says_all(self) -> bool:
        """True if its message's text already holds all that could be downloaded."""
        if self.is_clip:
            start, has_more = transcript_preview(self.record)
            return not has_more and bool(start or not self.address)
        return file_kind(self.record) == "email" and bool(email_body(self.record))

    def attachments(self) -> "list[WantedFile]":
        """Those of an email. They may be read on the same terms as the email."""
        return [replace(self, record=record) for record in email_attachments(self.record)]


@dataclass(frozen=True)
class FileOutcome:
    wanted: WantedFile
    name: str
    media: tuple[Media, ...] = ()
    content: Excerptable | None = None
    problem: str = ""
    worth_retrying: bool = False
    """True if the next read should try again by itself."""
    caveat: str = ""
    is_fetchable: bool = False
    attachments: Sequence[WantedFile] = ()
    """Those of an email, which came to light with its record."""

    @property
    def size(self) -> int:
        """About how much room its lines take, without its content."""
        paths = sum(len(media.path or "") + len(media.label) for media in self.media)
        note = self.problem or self.caveat
        return _FILE_LINE + paths + (len(self.name) + len(note) if note else 0)

    def shown(self, limit: int) -> ThreadFile:
        """With its content cut to `limit`."""
        text, cut = self.content.within(limit) if self.content else ("", 0)
        return ThreadFile(
            self.wanted.id, self.name, self.media, text, cut, self.problem, self.caveat, self.is_fetchable
        )


def attached_ids(outcomes: Iterable[FileOutcome]) -> set[str]:
    """The files that get a line of their own, and so need no preview in their message's text."""
    # An old Slack post downloads in a private format, so its preview is the only text that it has.
    listed = (outcome.wanted for outcome in outcomes if outcome.media or outcome.wanted.is_image)
    return {file.id for file in listed if file_kind(file.record) != "post"}


def files_of(message: Node, records: Sequence[Node], settings: Settings) -> list[WantedFile]:
    """The files to fetch, of the `records` that rendering `message` came upon."""
    uploaded = {id(record) for record in nodes(message.get("files") or [message.get("file")])}
    files = [WantedFile(record, message, id(record) not in uploaded) for record in records]
    files = [file for named in files for file in (named.attachments() if named.says_all else [named])]
    return [file for file in files if not file.says_all and (settings.alert_graphs or not file.is_graph)]


def apply_limits(
    files: Iterable[WantedFile], already_delivered: Container[str], settings: Settings
) -> tuple[list[WantedFile], list[FileOutcome]]:
    """The files to fetch, each once, and the outcome of those that are over a limit."""
    unique: dict[str, WantedFile] = {}
    for file in files:
        if file.key not in already_delivered:
            unique.setdefault(file.key, file)
    limits = {"images": settings.max_images, "files": settings.max_files}
    room, allowed, refused = dict(limits), [], []
    for file in unique.values():
        if file.skip_download:
            refused.append(FileOutcome(file, file.name, problem="not fetched", is_fetchable=True))
            continue
        kind = "images" if file.is_image else "files"
        room[kind] -= 1
        if room[kind] >= 0 or file.skips_limit:
            allowed.append(file)
        else:
            problem = f"over the limit of {limits[kind]} {kind}"
            refused.append(FileOutcome(file, file.name, problem=problem, is_fetchable=limits[kind] > 0))
    return allowed, refused
