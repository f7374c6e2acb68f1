"""Where the graft keeps its files, and how it writes them."""

import json
import os
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...payload import mapping
from ...recent import Recent

_PRUNE_EVERY = 250


def state_folder(home: Path) -> Path:
    return home / "slack-context"


def index_folder(home: Path) -> Path:
    return state_folder(home) / "index"


def read_json(path: Path) -> dict[str, Any]:
    """The JSON object in a file. It is empty if the file is missing or damaged."""
    try:
        return mapping(json.loads(path.read_bytes()))
    except (OSError, ValueError, RecursionError):
        return {}


def replace_file(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Write a file whole or not at all. A symlink stays one, and a file keeps its mode and owner."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
        draft.chmod(mode)
        if path.exists():
            status = path.stat()
            draft.chmod(status.st_mode)
            if (status.st_uid, status.st_gid) != (draft.stat().st_uid, draft.stat().st_gid) and _is_root():
                os.chown(draft, status.st_uid, status.st_gid)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


def keep_newest(folder: Path, count: int) -> None:
    with os.scandir(folder) as entries:
        by_age = sorted(
            (entry.stat().st_mtime, entry.path) for entry in entries if entry.name.endswith(".json")
        )
    for _, path in by_age[:-count]:
        Path(path).unlink(missing_ok=True)


class JsonFolder:
    """A folder of small JSON files, of which the newest `limit` are kept. Every method does blocking I/O.

    What cannot be written is kept in memory, and `on_unwritable` is told why.
    """

    def __init__(
        self, path: Path, limit: int, on_unwritable: Callable[[OSError], None] = lambda error: None
    ) -> None:
        self.path, self._limit, self._on_unwritable = path, limit, on_unwritable
        self._unwritten = Recent[str, str](limit)
        self._lock = threading.Lock()
        self._writes = 0

    def load(self, key: str) -> dict[str, Any]:
        unwritten = self._unwritten.get(key)
        return mapping(json.loads(unwritten)) if unwritten else read_json(self._file(key))

    def update(self, key: str, change: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        with self._lock:
            content = json.dumps(change(self.load(key)), default=vars)
            try:
                replace_file(self._file(key), content.encode())
                if self._writes % _PRUNE_EVERY == 0:
                    keep_newest(self.path, self._limit)
                self._writes += 1
            except OSError as error:
                self._unwritten[key] = content
                self._on_unwritable(error)
            else:
                self._unwritten.pop(key, None)

    def _file(self, key: str) -> Path:
        return self.path / f"{quote(key, safe='')}.json"
