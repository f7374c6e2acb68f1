"""Finds the files at a path: one file, or all in a folder or a zip. Nothing is unpacked to disk."""

import contextlib
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from os.path import split
from pathlib import Path
from typing import IO, Literal

from .json_stream import MAX_BYTES, TOO_LARGE, Opener, Unreadable

# Real exports unpack to 10 or 20 times their size, and a zip bomb to 1,000.
MAX_ZIP_RATIO = 200

USER_LISTS = ("org_users.json", "users.json")
CHANNEL_LISTS = ("channels.json", "groups.json", "dms.json", "mpims.json")
_WITHOUT_MESSAGES = (
    "canvases.json content_flags.json file_conversations.json huddle_transcripts.json integration_logs.json "
    "lists.json".split()
)
_ENDINGS = (".json", ".jsonl", ".ndjson")
_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json", re.IGNORECASE)
_NAME_IS_UTF_8 = 0x800

Role = Literal["payload", "day", "list", "extra", "skipped", "refused"]


@dataclass(frozen=True, slots=True)
class InputFile:
    """One file. If it cannot be read, opening it raises an error that says why."""

    name: str
    open: Opener
    role: Role = "payload"
    """In an export: a "day" of a channel, a "list" of users or channels, or an "extra" that we don't know."""
    size: int = 0

    @property
    def folder(self) -> str:
        return split(self.name)[0]

    @property
    def file_name(self) -> str:
        return split(self.name)[1]


@contextlib.contextmanager
def opened(path: Path) -> Iterator[list[InputFile]]:
    """Every file at `path`. Raises OSError or Unreadable if the path as a whole cannot be read."""
    with contextlib.ExitStack() as archives:
        if path.is_dir():
            sources = _with_roles(_in_folder(path, archives))
        elif path.is_file() and (path.suffix.lower() == ".zip" or _starts_as_zip(path)):
            sources = _with_roles(_in_zip(path, archives))
        else:
            sources = [_file(path, "day" if _DAY.fullmatch(path.name) else "payload")]
        if all(source.role in ("list", "skipped") for source in sources):
            raise Unreadable("it holds no JSON file of messages")
        yield sources


def refused(name: str, reason: object) -> InputFile:
    def refuse() -> IO[bytes]:
        raise Unreadable(getattr(reason, "strerror", None) or str(reason))

    return InputFile(name, refuse, "refused")


def _skipped(name: str) -> InputFile:
    return replace(refused(name, "skipped"), role="skipped")


def _starts_as_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def _file(path: Path, role: Role = "payload") -> InputFile:
    size = path.stat().st_size
    if size > MAX_BYTES:
        return refused(str(path), TOO_LARGE)
    return InputFile(str(path), lambda: path.open("rb"), role, size)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX")) and name != ".."


def _in_folder(folder: Path, archives: contextlib.ExitStack) -> Iterator[InputFile]:
    for path in sorted(folder.iterdir()):
        try:
            if _is_hidden(path.name) or (path.is_dir() and path.is_symlink()):
                yield _skipped(str(path))
            elif path.is_dir():
                yield from _in_folder(path, archives)
            elif path.suffix.lower() == ".zip" and path.is_file():
                yield from _in_zip(path, archives)
            elif path.suffix.lower() in _ENDINGS and (path.is_file() or not path.exists()):
                yield _file(path)
            else:
                yield _skipped(str(path))
        except (OSError, Unreadable) as error:
            yield refused(str(path), error)


def _in_zip(path: Path, archives: contextlib.ExitStack) -> list[InputFile]:
    try:
        archive = archives.enter_context(zipfile.ZipFile(path))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise Unreadable(f"not a readable zip archive ({error})") from None
    sources = [_member(archive, member, path) for member in archive.infolist() if not member.is_dir()]
    # A header that understates a size gains nothing: zipfile stops at the stated size.
    size, limit = sum(source.size for source in sources), max(MAX_BYTES, MAX_ZIP_RATIO * path.stat().st_size)
    if size > limit:
        raise Unreadable(
            f"it unpacks to {size // 2**20:,} MiB, past the limit of {limit // 2**20:,} MiB for a zip of its "
            "size. If you trust it, unpack it and pass the folder"
        )
    return sorted(sources, key=lambda source: source.name) or [refused(str(path), "an empty zip archive")]


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> InputFile:
    inner = member.filename
    if not member.flag_bits & _NAME_IS_UTF_8:
        # Slack writes names in UTF-8 without saying so.
        with contextlib.suppress(UnicodeError):
            inner = inner.encode("cp437").decode()
    parts = [part for part in inner.replace("\\", "/").split("/") if part not in ("", ".")]
    name = "/".join([str(path), *parts])
    if any(map(_is_hidden, parts)) or not name.lower().endswith((*_ENDINGS, ".zip")):
        return _skipped(name)
    if name.lower().endswith(".zip"):
        return refused(name, "a zip inside a zip; unpack the outer one")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile cannot limit how much the other methods unpack at once.
        return refused(name, "compressed by another method than deflate; unpack the zip")
    if member.file_size > MAX_BYTES:
        return replace(refused(name, TOO_LARGE), size=member.file_size)
    return InputFile(name, partial(archive.open, member), size=member.file_size)


def _with_roles(found: Iterable[InputFile]) -> list[InputFile]:
    """Each file with its role. A folder at any depth is an export if it has a list of users or channels."""
    sources = list(found)
    lists = (*USER_LISTS, *CHANNEL_LISTS)
    tops = {source.folder for source in sources if source.file_name in lists}
    for index, source in enumerate(sources):
        folder, name = split(source.name)
        if source.role != "payload":
            continue
        if name in lists:
            sources[index] = replace(source, role="list")
        elif folder in tops:
            sources[index] = replace(source, role="skipped" if name in _WITHOUT_MESSAGES else "extra")
        elif split(folder)[0] in tops or _DAY.fullmatch(name):
            sources[index] = replace(source, role="day")
    return sources
