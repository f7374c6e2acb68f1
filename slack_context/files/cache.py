"""Keeps a reader's recent downloads, and what was made of them. It is asked only after the access check."""

import threading
from collections.abc import Hashable
from dataclasses import dataclass, field

from ..formats.excerpts import Excerptable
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
        self._downloads: dict[Hashable, Download] = {}
        # One reader may serve several threads, each with its own event loop.
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Download | None:
        with self._lock:
            if download := self._downloads.pop(key, None):
                self._downloads[key] = download
            return download

    def put(self, key: Hashable, download: Download) -> None:
        with self._lock:
            self._downloads[key] = download

    def trim(self) -> None:
        with self._lock:
            size = sum(download.size for download in self._downloads.values())
            while size > self._max_bytes or len(self._downloads) > _MAX_FILES:
                size -= self._downloads.pop(next(iter(self._downloads))).size
