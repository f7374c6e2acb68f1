"""Which files to fetch, and what became of each."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

from ..formats.excerpts import Excerptable
from ..formats.quoting import label
from ..model.files import Media, ThreadFile
from ..model.refs import Ref
from ..payload import Node, digest, nodes, string
from ..render.files import file_kind, file_label
from ..settings import Settings

_VISION_TYPES = {"image/png", "image/jpeg", "image/gif", "image/webp", "image/jpg", "image/*"}
_NOT_FETCHED = ("audio", "video", "voice clip")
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
    def has_vision_type(self) -> bool:
        return string(self.record.get("mimetype")) in _VISION_TYPES

    @property
    def thumbnail(self) -> str:
        sizes = (1024, 960, 800, 720, 480, 360)
        return next(filter(None, (string(self.record.get(f"thumb_{size}")) for size in sizes)), "")

    @property
    def is_image(self) -> bool:
        return (
            self.is_graph
            or self.has_vision_type
            or (file_kind(self.record) == "image" and bool(self.thumbnail))
        )


@dataclass(frozen=True)
class FileOutcome:
    wanted: WantedFile
    name: str
    media: tuple[Media, ...] = ()
    content: Excerptable | None = None
    problem: str = ""
    worth_retrying: bool = False

    @property
    def size(self) -> int:
        """About how much room its lines take, without its content."""
        paths = sum(len(media.path or "") + len(media.label) for media in self.media)
        return _FILE_LINE + (paths or len(self.name) + len(self.problem))

    def shown(self, limit: int) -> ThreadFile:
        """With its content cut to `limit`."""
        text, cut = self.content.within(limit) if self.content else ("", 0)
        return ThreadFile(self.wanted.id, self.name, self.media, text, cut, self.problem, is_fetchable=True)


def attached_ids(outcomes: Iterable[FileOutcome]) -> set[str]:
    """The files that get a line of their own, and so need no preview in their message's text."""
    # An old Slack post downloads in a private format, so its preview is the only text that it has.
    listed = (outcome.wanted for outcome in outcomes if outcome.media or outcome.wanted.is_image)
    return {file.id for file in listed if file_kind(file.record) != "post"}


def files_of(message: Node, records: Sequence[Node], settings: Settings) -> list[WantedFile]:
    """The files to fetch, of the `records` that rendering `message` came upon."""
    uploaded = {id(record) for record in nodes(message.get("files") or [message.get("file")])}
    files = [WantedFile(record, message, id(record) not in uploaded) for record in records]
    return [
        file
        for file in files
        if file_kind(file.record) not in _NOT_FETCHED and (settings.alert_graphs or not file.is_graph)
    ]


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
            refused.append(FileOutcome(file, file.name, problem="not fetched"))
            continue
        kind = "images" if file.is_image else "files"
        room[kind] -= 1
        if room[kind] >= 0 or file.skips_limit:
            allowed.append(file)
        else:
            refused.append(FileOutcome(file, file.name, problem=f"over the limit of {limits[kind]} {kind}"))
    return allowed, refused
