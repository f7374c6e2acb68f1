"""Where the graft keeps its files, and how it writes them."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any, TypeVar

from ...payload import mapping

K = TypeVar("K")
V = TypeVar("V")


def state_folder(home: Path) -> Path:
    return home / "slack-context"


def read_json(path: Path) -> dict[str, Any]:
    """Empty for a file that is missing or damaged."""
    try:
        return mapping(json.loads(path.read_bytes()))
    except (OSError, ValueError, RecursionError):
        return {}


def replace_file(path: Path, content: bytes, mode: int = 0o600) -> None:
    """All or nothing. A symlink stays one, and an existing file keeps its permissions and owner."""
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


def remember(recent: dict[K, V], key: K, value: V, limit: int = 256) -> None:
    """Store `value` as the newest entry, and forget the oldest if there are more than `limit`."""
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > limit:
        del recent[next(iter(recent))]
