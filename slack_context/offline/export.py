"""The public way to read a workspace export."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..formats.quoting import label
from ..model import LeftOut, ThreadMessage
from ..payload import string
from ..select.authors import Roster
from ..settings import Settings
from .export_files import Lists, Omissions, entries_of_day
from .framing import Framer
from .inputs import InputFile, opened
from .json_stream import Unreadable
from .spool import Spool

log = logging.getLogger("slack_context")


@dataclass(frozen=True)
class ExportedThread:
    """A thread of an export, or a message that has no replies."""

    channel: str
    """The channel's id, or its folder's name if the export does not list it."""
    channel_name: str
    ts: str
    """That of the root."""
    text: str
    messages: tuple[ThreadMessage, ...] = field(repr=False)
    left_out: tuple[LeftOut, ...] = ()


class Export(Iterator[ExportedThread]):
    """An export that has been read. Iterating frames its threads, one at a time."""

    def __init__(self, sources: Sequence[InputFile], settings: Settings | None) -> None:
        self.problems: list[tuple[str, str]] = []
        """Each file that could not be read whole, and why."""
        omissions, spool = Omissions(self._note_problem), Spool()
        lists = Lists(sources, omissions)
        for source in sources:
            if source.role in ("day", "refused"):
                spool.add(entries_of_day(source, lists.channel_of(source), omissions))
            elif source.role != "list":
                omissions.files.append(source.name)
            if source.role in ("payload", "extra"):
                log.warning("%s was skipped, as it is in no channel's folder", label(source.name, 1_000))
        self.skipped_events: Mapping[str, int] = dict(omissions.events)
        """How many entries of each type are not messages."""
        self.skipped_files: Sequence[str] = omissions.files
        self.names: Mapping[str, str] = spool.names.with_listed(lists.names)
        for note in omissions.notes():
            log.info("%s", label(note, 1_000))
        self._framer = Framer(Roster(names=self.names, people=lists.people), settings)
        self._threads = spool.threads(omissions.merged)

    def _note_problem(self, file: str, cause: str) -> None:
        self.problems.append((file, cause))
        log.warning("%s was not read whole: %s", label(file, 1_000), label(cause, 1_000))

    def __next__(self) -> ExportedThread:
        channel, messages = next(self._threads)
        ts = string(messages[0].get("thread_ts") or messages[0].get("ts"))
        return ExportedThread(channel.id, channel.name, ts, *self._framer.frame(channel.id, messages))


def read_export(path: str | os.PathLike[str], *, settings: Settings | None = None) -> Export:
    """Each thread and lone message of an export's zip or folder, oldest first. Does blocking I/O.

    Without `settings`, nothing is cut. A damaged file is logged and listed in `problems`, and the rest is
    still read. Raises OSError or ValueError if the export as a whole cannot be read.
    """
    try:
        with opened(Path(path)) as sources:
            if not any(source.role in ("day", "refused") for source in sources):
                raise Unreadable("not a Slack export, which has a folder of days for each channel")
            return Export(sources, settings)
    except Unreadable as error:
        raise ValueError(f"{path}: {error}") from None
