"""Keeps what a reader made of its recent downloads. It is asked only after the access check."""

from collections.abc import Hashable

from ..recent import Recent
from .opening import Opened

_MAX_FILES = 1_000


class FileCache:
    """Past `max_bytes`, it forgets the file that was used longest ago."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._files: Recent[Hashable, Opened] = Recent(_MAX_FILES)

    def get(self, key: Hashable) -> Opened | None:
        return self._files.use(key)

    def put(self, key: Hashable, opened: Opened) -> None:
        self._files[key] = opened

    def trim(self) -> None:
        size = 0
        for key, opened in reversed(self._files.copy().items()):
            size += opened.size
            if size > self._max_bytes:
                del self._files[key]
