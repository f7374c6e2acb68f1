"""Keeps a reader's recent downloads, and what was made of them. It is asked only after the access check."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from ..formats.excerpts import Excerptable
from ..recent import Recent
from .images import Picture

_MAX_FILES = 1_000


@dataclass
class Download:
    data: bytes
    prepared: dict[int, list[Picture]] = field(default_factory=dict)
    """The image as it is sent, by the most strips that were allowed."""
    document: tuple[Excerptable | None, int] | None = None
    """Its text, and its pages if it is a PDF."""
    paths: dict[Hashable, str] = field(default_factory=dict)
    """Where `save` has put it."""

    @property
    def size(self) -> int:
        copies = [p.data for pictures in list(self.prepared.values()) for p in pictures]
        text = self.document[0].text if self.document and self.document[0] else ""
        return len(self.data) + sum(len(copy) for copy in copies if copy is not self.data) + len(text)


class FileCache:
    """Past `max_bytes`, it forgets the file that was used longest ago."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._downloads: Recent[Hashable, Download] = Recent(_MAX_FILES)

    def get(self, key: Hashable) -> Download | None:
        return self._downloads.use(key)

    def put(self, key: Hashable, download: Download) -> None:
        self._downloads[key] = download

    def trim(self) -> None:
        size = 0
        for key, download in reversed(self._downloads.copy().items()):
            size += download.size
            if size > self._max_bytes:
                del self._downloads[key]
